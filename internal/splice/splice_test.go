package splice

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// prose is words of which a few are common, as in text.
func prose(random *rand.Rand, size int) []byte {
	words := make([][]byte, 5000)
	for i := range words {
		for range 2 + random.IntN(8) {
			words[i] = append(words[i], byte('a'+random.IntN(26)))
		}
	}
	zipf := rand.NewZipf(random, 1.1, 2, uint64(len(words)-1))
	var text []byte
	for len(text) < size {
		text = append(append(text, words[zipf.Uint64()]...), ' ')
	}
	return text[:size]
}

// inBlocks compresses each 64 KiB by itself, as the reference library does.
func inBlocks(plain []byte) []byte {
	packed := binary.AppendUvarint(nil, uint64(len(plain)))
	for part := range slices.Chunk(plain, 64<<10) {
		block := s2.EncodeSnappy(nil, part)
		_, n := binary.Uvarint(block)
		packed = append(packed, block[n:]...)
	}
	return packed
}

// anyElements makes a valid block of what no compressor writes too: copies of one byte, offsets and lengths in wider
// forms than they need, and copies from anywhere.
func anyElements(random *rand.Rand, size int) []byte {
	var elements []byte
	made := 0
	for made < size {
		length := 1 + random.IntN(1<<random.IntN(7))
		offset := 1 + random.IntN(max(1, min(made, 1<<random.IntN(20))))
		switch kind := random.IntN(20); {
		case made == 0 || kind == 0:
			length = 1 + random.IntN(1<<random.IntN(14))
			elements = append(le.AppendUint32(append(elements, 63<<2), uint32(length-1)), noise(random, length)...)
		case kind < 6:
			elements = appendLiteral(elements, noise(random, length))
		case kind < 8:
			elements = le.AppendUint32(append(elements, byte((length-1)<<2|copy4)), uint32(offset))
		default:
			elements = appendCopy(elements, offset, length)
		}
		made += length
	}
	return append(binary.AppendUvarint(nil, uint64(made)), elements...)
}

func noise(random *rand.Rand, size int) []byte {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(random.IntN(4))
	}
	return b
}

// someRanges may be empty, and may touch.
func someRanges(random *rand.Rand, size, longestRange, longestGap int) (ranges []Range) {
	for at := random.IntN(2) * random.IntN(longestGap); at < size; {
		end := min(size, at+random.IntN(longestRange+1))
		ranges = append(ranges, Range{at, end})
		at = end + random.IntN(longestGap+1)
	}
	return ranges
}

func joined(prefix, plain []byte, ranges []Range) []byte {
	out := slices.Clone(prefix)
	for _, r := range ranges {
		out = append(out, plain[r.From:r.To]...)
	}
	return out
}

func decoded(t testing.TB, packed []byte) *Block {
	want := Must(snappy.DecodeStrict(nil, packed))
	b := Must(Decode(bytes.Repeat([]byte{0xee}, len(want)), packed))
	Equal(t, "decoded as by the library", bytes.Equal(b.plain, want), true)
	return b
}

// checkKeep compares with decoding and dropping. A block that decodes to just the kept bytes has no room for others,
// since every byte of a literal is part of the result.
func checkKeep(t *testing.T, b *Block, random *rand.Rand) {
	ranges := someRanges(random, len(b.plain), 1<<random.IntN(18), 1<<random.IntN(17))
	prefix := noise(random, random.IntN(3)*random.IntN(200))
	packed, ok := b.keep(nil, prefix, ranges, math.MaxInt32)
	if !ok {
		return // nothing to speak of is kept
	}
	got, err := snappy.DecodeStrict(nil, packed)
	if err != nil || !bytes.Equal(got, joined(prefix, b.plain, ranges)) {
		t.Fatalf("%d ranges of %d bytes come out wrong: %v", len(ranges), len(b.plain), err)
	}
}

func TestKeepAgreesWithDecodingAndDropping(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			size := random.IntN(1 << (8 + seed%11))
			text := prose(random, size)
			blocks := [][]byte{inBlocks(text), s2.EncodeSnappyBetter(nil, text), anyElements(random, size)}
			for _, packed := range blocks {
				b := decoded(t, packed)
				for range 8 {
					checkKeep(t, b, random)
				}
			}
		})
	}
}

func TestGrowthIsBounded(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	b := decoded(t, inBlocks(prose(random, 1<<20)))
	for gap, want := range map[int]bool{600: true, 4000: true, 30000: false} {
		ranges := someRanges(random, len(b.plain), 60000, gap)
		packed, ok := b.Keep(nil, nil, ranges)
		Equal(t, fmt.Sprint("suits, with gaps up to ", gap), Suits(ranges), want)
		Equal(t, fmt.Sprint("spliced, with gaps up to ", gap), ok, want)
		anew := inBlocks(joined(nil, b.plain, ranges))
		Equal(t, "within 3% of compressing anew", len(packed)*100 <= len(anew)*103, true)
		Equal(t, "within MaxSize", len(packed) <= b.MaxSize(0), true)
	}
}

// An editor is used again, and what it saw before must not show in the bytes.
func TestKeepDependsOnItsInputAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	b := decoded(t, inBlocks(prose(random, 200000)))
	ranges := someRanges(random, len(b.plain), 30000, 2000)
	first, _ := b.keep(nil, nil, ranges, 100)
	checkKeep(t, b, random)
	second, _ := b.keep(nil, nil, ranges, 100)
	Equal(t, "the same bytes", len(first) > 0 && bytes.Equal(first, second), true)
}

// Outputs must be the same on every processor.
func TestBothFormsOfTheLoopsAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	b := decoded(t, anyElements(random, 200000))
	e := new(editor)
	e.reset(b, someRanges(random, len(b.plain), 3000, 500))
	for at := b.first; at.plain < len(b.plain); at = at.after(readElement(b.packed[at.packed:])) {
		stop := position{min(at.packed+500, len(b.packed)-margin), min(at.plain+500, len(b.plain)-margin)}
		if random.IntN(20) > 0 {
			continue
		}

		ours := decoder{packed: b.packed, plain: slices.Clone(b.plain), at: at, reach: at.plain, stop: stop}
		portable := ours
		portable.plain = slices.Clone(b.plain)
		decodeRun(&ours)
		decodeRunGo(&portable)
		Equal(t, "end", ours.at, portable.at)
		Equal(t, "reach", ours.reach, portable.reach)
		Equal(t, "decoded", bytes.Equal(ours.plain[:ours.at.plain], portable.plain[:ours.at.plain]), true)

		shifted := func(run func(*shifter)) string {
			s := shifter{packed: b.packed, removed: e.removed, here: 77, at: at, stop: stop, doubts: &e.doubts}
			s.patched = make([]byte, 500+margin)
			run(&s)
			return fmt.Sprint(s.at, string(s.patched), s.doubts[:s.doubted])
		}
		Equal(t, "shifted", shifted(shiftRun), shifted(shiftRunGo))
	}
}

// checkAnyBytes wants the library's verdict, and no write outside the given bytes.
func checkAnyBytes(t *testing.T, packed []byte, random *rand.Rand) {
	size, n := binary.Uvarint(packed)
	if n <= 0 || size > 1<<20 {
		return
	}
	const fence = 100
	memory := make([]byte, fence+size+fence)
	b, err := Decode(memory[fence:][:size], packed)
	Equal(t, "around the result", slices.Concat(memory[:fence], memory[fence+size:]), make([]byte, 2*fence))

	want, wantErr := snappy.DecodeStrict(nil, packed)
	if (err == nil) != (wantErr == nil) {
		t.Fatalf("our error is %v, and the library's %v", err, wantErr)
	}
	if err == nil {
		Equal(t, "decoded as by the library", bytes.Equal(b.plain, want), true)
		checkKeep(t, b, random)
	}
}

func TestDamageIsJudgedAsByTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for _, packed := range [][]byte{inBlocks(prose(random, 1500)), anyElements(random, 1500)} {
		checkAnyBytes(t, append(slices.Clone(packed), 0), random)
		for i := range min(len(packed), 1500) {
			damaged := slices.Clone(packed)
			damaged[i] ^= 1 << random.IntN(8)
			checkAnyBytes(t, damaged, random)
			checkAnyBytes(t, packed[:i], random)
		}
	}

	_, err := Decode(make([]byte, 5), inBlocks([]byte("four")))
	Fails(t, err, "size")
	_, err = Decode(nil, nil)
	Fails(t, err, "corrupt")
}

func FuzzKeep(f *testing.F) {
	random := rand.New(rand.NewPCG(6, 6))
	f.Add(inBlocks(prose(random, 600)), uint64(1))
	f.Add(anyElements(random, 600), uint64(2))
	f.Add(inBlocks(bytes.Repeat(prose(random, 150), 600)), uint64(3))
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		checkAnyBytes(t, data, random)
		checkKeep(t, decoded(t, s2.EncodeSnappyBetter(nil, data)), random)
		checkKeep(t, decoded(t, anyElements(random, int(seed%20000))), random)
	})
}

func BenchmarkDecode(b *testing.B) {
	block := decoded(b, inBlocks(prose(rand.New(rand.NewPCG(7, 7)), 3<<20)))
	b.SetBytes(int64(len(block.plain)))
	for b.Loop() {
		Must(Decode(block.plain, block.packed))
	}
}

func BenchmarkKeep(b *testing.B) {
	random := rand.New(rand.NewPCG(7, 7))
	block := decoded(b, inBlocks(prose(random, 3<<20)))
	dst := make([]byte, block.MaxSize(0))
	for _, percent := range []int{1, 8} {
		ranges := someRanges(random, len(block.plain), 6000*(100-percent)/percent, 6000)
		b.Run(fmt.Sprint(percent, "% dropped"), func(b *testing.B) {
			b.SetBytes(int64(len(block.plain)))
			for b.Loop() {
				block.keep(dst, nil, ranges, 100)
			}
		})
	}
}
