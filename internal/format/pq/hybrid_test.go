package pq

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// packedByHand returns n random values, and their bits with no byte to spare.
func packedByHand[T code](random *rand.Rand, n, width int) ([]T, []byte) {
	values := make([]T, n)
	packed := make([]byte, (n*width+7)/8)
	for bit := range n * width {
		if random.IntN(2) == 1 {
			values[bit/width] |= 1 << (bit % width)
			packed[bit/8] |= 1 << (bit % 8)
		}
	}
	return values, packed
}

func checkPacking[T code](t *testing.T, widest int) {
	random := rand.New(rand.NewPCG(1, 2))
	for width := 0; width <= widest; width++ {
		for _, n := range []int{1, 7, 8, 9, 31, 64, 127, 264, 1003} {
			what := fmt.Sprintf("%d values of %d bits", n, width)
			values, packed := packedByHand[T](random, n, width)

			followed := slices.Concat(packed, slices.Repeat([]byte{0xff}, 64))
			for _, src := range [][]byte{packed, followed} {
				got := slices.Repeat([]T{0xff}, n)
				unpack(got, src, width)
				Equal(t, what, got, values)
			}

			if 1 <= width && width <= 32 {
				size := (n + 7) / 8 * width
				used := slices.Repeat([]byte{0xff}, size+64)
				want := slices.Concat(packed, make([]byte, size-len(packed)))
				Equal(t, what+" packed", pack(used[:0], values, width, size), want)
			}
		}
	}
}

// The library takes the bulk of a run and our own code its end. The seam must not show at any width.
func TestPackingAtEveryWidth(t *testing.T) {
	checkPacking[byte](t, 8)
	checkPacking[uint32](t, 32)
	checkPacking[uint64](t, 64)
}
