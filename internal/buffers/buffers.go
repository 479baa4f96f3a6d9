// Package buffers recycles large byte slices, which would otherwise be
// allocated and cleared for every page of a corpus.
package buffers

import (
	"io"
	"math/bits"
	"slices"
	"sync"
	"unsafe"
)

const (
	smallest = 4 << 10
	largest  = 1 << 28
)

// There are four sizes for each power of two, so at most a fifth is wasted.
var pools [4 * 32]sync.Pool

func class(n int) (index, size int) {
	n = max(n, smallest)
	shift := bits.Len(uint(n-1)) - 3
	steps := (n-1)>>shift + 1
	return 4*shift + steps - 5, steps << shift
}

// Get returns n bytes of any content.
func Get(n int) []byte {
	if n > largest {
		return make([]byte, n)
	}
	index, size := class(n)
	if p, ok := pools[index].Get().(*byte); ok {
		return unsafe.Slice(p, size)[:n]
	}
	b := make([]byte, size)
	preferHugePages(b)
	return b[:n]
}

// Put takes back a slice that nothing refers to any more. It must not be an Arena's, which would be taken back twice.
func Put(b []byte) {
	if index, size := class(cap(b)); size == cap(b) && size <= largest {
		pools[index].Put(unsafe.SliceData(b))
	}
}

// Grow makes room for n more bytes. If it moves b, it takes the old slice back as Put does.
func Grow(b []byte, n int) []byte {
	if cap(b)-len(b) >= n {
		return b
	}
	grown := append(Get(max(len(b)+n, 2*cap(b)))[:0], b...)
	Put(b)
	return grown
}

// Arena hands out slices that are all taken back together. It is for one
// goroutine. A nil Arena leaves its slices to the garbage collector.
type Arena struct {
	held [][]byte
	slab []byte
}

// Get returns n bytes of any content.
func (a *Arena) Get(n int) []byte {
	const slabSize = 64 << 10
	if a == nil {
		return make([]byte, n)
	}
	if n > slabSize/4 {
		a.held = append(a.held, Get(n))
		return a.held[len(a.held)-1][:n:n]
	}
	aligned := (n + 7) &^ 7
	if aligned > len(a.slab) || a.slab == nil {
		a.slab = a.Get(slabSize)
	}
	b := a.slab[:n:n]
	a.slab = a.slab[aligned:]
	return b
}

// Adopt makes a slice from Get the arena's to take back.
func (a *Arena) Adopt(b []byte) {
	if a != nil {
		a.held = append(a.held, b)
	}
}

// Keep copies b into the arena.
func (a *Arena) Keep(b []byte) []byte { return append(a.Get(len(b))[:0], b...) }

// Release takes back all that was handed out.
func (a *Arena) Release() {
	if a == nil {
		return
	}
	for _, b := range a.held {
		Put(b)
	}
	*a = Arena{}
}

// Numbers returns n numbers of any value from an arena.
func Numbers[T uint32 | int32 | uint64 | int64](a *Arena, n int) []T {
	if a == nil || n == 0 {
		return make([]T, n)
	}
	b := a.Get(n * int(unsafe.Sizeof(T(0))))
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

// Zeros returns n zero values of a type without pointers.
func Zeros[T any](n int) []T {
	b := Get(n * int(unsafe.Sizeof(*new(T))))
	clear(b)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

// Resize returns a slice of n items of any content, in s's memory if it fits.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Copy is io.Copy through a recycled buffer that fits in the processor's cache.
func Copy(to io.Writer, from io.Reader) error {
	buffer := Get(256 << 10)
	defer Put(buffer)
	_, err := io.CopyBuffer(to, from, buffer)
	return err
}

// Raw is a view of the bytes of some numbers.
func Raw[T ~byte | uint32 | uint64](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(T(0))))
}

// String is a view of b, which must not change while the string is in use.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes is a view of s, which must not be written to.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
