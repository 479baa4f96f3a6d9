package buffers

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

// isReused reports whether a slice that giveBack returns to its pool is the next that Get hands out. A sync.Pool may
// drop any item, so it tries many times.
func isReused(size int, giveBack func() []byte) bool {
	for range 100 {
		old := giveBack()
		if unsafe.SliceData(Get(size)) == unsafe.SliceData(old) {
			return true
		}
	}
	return false
}

func fill(b []byte, value byte) []byte {
	for i := range b {
		b[i] = value
	}
	return b
}

// Get takes a pooled pointer for a slice of its class's size, so two sizes in one class would overrun memory.
func TestEachClassHasOneSizeThatFits(t *testing.T) {
	sizes := map[int]int{}
	for step := 1; step <= largest/8; step *= 2 {
		for i := range 8 * 3 {
			n := min((i/3+1)*step+i%3-1, largest)
			index, size := class(n)
			if size < n || n > smallest && size-n > size/5 || index >= len(pools) {
				t.Fatalf("%d bytes get class %d of size %d", n, index, size)
			}
			if other, seen := sizes[index]; seen && other != size {
				t.Fatalf("class %d has sizes %d and %d", index, size, other)
			}
			sizes[index] = size
		}
	}
}

func TestPutRecyclesOnlySlicesOfAClassSize(t *testing.T) {
	for capacity, want := range map[int]bool{5120: true, 5000: false, 0: false} {
		reused := isReused(capacity, func() []byte {
			b := make([]byte, 0, capacity)
			Put(b)
			return b
		})
		if reused != want {
			t.Errorf("capacity %d: reused is %v", capacity, reused)
		}
	}
}

func TestGrowKeepsTheBytesAndRecyclesOnlyWhatItLeaves(t *testing.T) {
	for room, moves := range map[int]bool{smallest - 100: false, smallest - 99: true, 1 << 16: true} {
		reused := isReused(smallest, func() []byte {
			old := fill(Get(100), 7)
			grown := Grow(old, room)
			if cap(grown)-len(grown) < room || !bytes.Equal(grown, bytes.Repeat([]byte{7}, 100)) {
				t.Fatalf("room for %d: got capacity %d and bytes %v", room, cap(grown), grown)
			}
			return old
		})
		if reused != moves {
			t.Errorf("room for %d: reused is %v", room, reused)
		}
	}
}

// Two batches that shared memory would write each other's rows.
func TestSlicesInUseNeverShareMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var arenas [3]Arena
	var inUse [len(arenas)][][]byte
	for range 3000 {
		owner := random.IntN(len(arenas))
		arena := &arenas[owner]
		if len(inUse[owner]) < 40 {
			b := arena.Get(random.IntN(2 << random.IntN(16)))
			// Filling the capacity shows what an append would overwrite.
			inUse[owner] = append(inUse[owner], fill(b[:cap(b)], byte(40*owner+len(inUse[owner]))))
			continue
		}

		for i, b := range inUse[owner] {
			if bytes.Count(b, []byte{byte(40*owner + i)}) != len(b) {
				t.Fatalf("slice %d of arena %d was overwritten", i, owner)
			}
		}
		inUse[owner] = nil
		arena.Release()
		arena.Release()
	}
}

func TestReleaseRecyclesWhatWasHandedOutOrAdopted(t *testing.T) {
	const size = 64 << 10
	for name, take := range map[string]func(*Arena) []byte{
		"small": func(a *Arena) []byte { return a.Get(1) },
		"large": func(a *Arena) []byte { return a.Get(size) },
		"adopted": func(a *Arena) []byte {
			b := Get(size)
			a.Adopt(b)
			return b
		},
	} {
		reused := isReused(size, func() []byte {
			var a Arena
			defer a.Release()
			return take(&a)
		})
		if !reused {
			t.Errorf("a %s slice is not reused", name)
		}
	}
}

func TestKeepCopies(t *testing.T) {
	for _, a := range []*Arena{nil, {}} {
		original := []byte("text")
		kept := a.Keep(original)
		clear(original)
		if string(kept) != "text" {
			t.Errorf("kept %q", kept)
		}
	}
}

func TestANilArenaServesEveryCall(t *testing.T) {
	var a *Arena
	a.Adopt(Get(1))
	if len(a.Get(5)) != 5 || len(Numbers[int64](a, 3)) != 3 {
		t.Error("a slice has the wrong length")
	}
	a.Release()
}

func TestNumbersAreAlignedAndApart(t *testing.T) {
	var a Arena
	a.Get(3)
	numbers := Numbers[uint64](&a, 5)
	clear(numbers)
	fill(a.Get(64), 1)
	if uintptr(unsafe.Pointer(&numbers[0]))%8 != 0 || !slices.Equal(numbers, make([]uint64, 5)) {
		t.Errorf("got %v at %p", numbers, numbers)
	}
}

func TestZerosClearsRecycledMemory(t *testing.T) {
	for range 100 {
		Put(fill(Get(smallest), 1))
		if slices.Max(Zeros[uint32](smallest/4)) != 0 {
			t.Fatal("a number is not zero")
		}
	}
}
