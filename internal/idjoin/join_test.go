package idjoin

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/robotsieve/robotsieve/internal/extsort"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// With no memory each call spills, and there are more runs than one merge takes.
func TestJoinAgreesWithAMap(t *testing.T) {
	const calls, perCall, numbers = 200, 20, 3000
	for _, memory := range []int{0, 64 << 20} {
		random := rand.New(rand.NewPCG(1, 2))
		draw := func() (number int, text string) {
			number = random.IntN(numbers)
			return number, []string{"", "0", "00"}[random.IntN(3)] + strconv.Itoa(number)
		}
		join := New(extsort.Folder{Store: storage.New(storage.Options{}), Dir: t.TempDir()}, memory)

		same := map[string]Verdicts{}
		alike := map[int]Verdicts{}
		for range calls {
			ids, keep := []ID{Hash("")}, []bool{true}
			for range perCall {
				number, text := draw()
				verdict := Verdicts(1 + random.IntN(2))
				same[text] |= verdict
				alike[number] |= verdict
				ids = append(ids, Hash(text))
				keep = append(keep, verdict == Kept)
			}
			Check(t, join.AddVerdicts(t.Context(), ids, keep))
		}

		const first = 1 << 40
		want := map[Match]int{}
		for file := range calls {
			ids := []ID{Hash("")}
			want[Match{File: file, Row: first}]++
			for range perCall {
				number, text := draw()
				want[Match{File: file, Row: first + int64(len(ids)), Same: same[text], Alike: alike[number]}]++
				ids = append(ids, Hash(text))
			}
			Check(t, join.AddRows(t.Context(), file, first, ids))
		}

		got := map[Match]int{}
		Check(t, join.Resolve(t.Context(), func(m Match) { got[m]++ }))
		Equal(t, "matches", got, want)
	}
}

func TestSpellingsAreAlikeButNeverTheSame(t *testing.T) {
	families := [][]string{
		{"7", "007", "7.0", "+7", " 7 ", "7."},
		{"-7", "-07.00"},
		{"0", "-0", "0.0"},
		{"70"}, {"7.5"}, {"aB"}, {"Ab"}, {"9007199254740993"}, {"9007199254740992"},
		{
			"00112233-4455-6677-8899-aabbccddeeff",
			"00112233445566778899AABBCCDDEEFF",
			"\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff",
		},
	}
	exact := map[[16]byte]bool{}
	loose := map[uint64]bool{}
	for _, family := range families {
		usual := Hash(family[0]).loose
		Equal(t, family[0]+" is like another family", loose[usual], false)
		loose[usual] = true
		for _, text := range family {
			Equal(t, text+" is like its family", Hash(text).loose, usual)
			Equal(t, text+" is the same as another", exact[Hash(text).exact], false)
			exact[Hash(text).exact] = true
		}
	}
}
