// Package prefetch brings memory that will soon be read into the processor's cache. No call changes a result.
package prefetch

import "unsafe"

const lineSize = 64

// Line returns at once, even for nil. It suits memory that is read in order.
func Line[T any](p *T) { line(unsafe.Pointer(p)) }

// A List gathers scattered places, to read them one right after another. With next to nothing between the reads, a
// processor waits for many at once, which is several times as fast as Line. It would drop hints that came so fast.
type List struct {
	lines []*byte
	sum   byte // keeps the compiler from leaving the reads out
}

// Add takes a value, which must not be nil.
func Add[T any](l *List, p *T) {
	first := (*byte)(unsafe.Pointer(p))
	if uintptr(unsafe.Pointer(p))%lineSize+unsafe.Sizeof(*p) <= lineSize {
		l.lines = append(l.lines, first)
		return
	}
	l.AddBytes(unsafe.Slice(first, unsafe.Sizeof(*p)))
}

// AddBytes takes each cache line that the bytes lie in.
func (l *List) AddBytes(b []byte) {
	for at := 0; at < len(b); at += lineSize - int(uintptr(unsafe.Pointer(&b[at]))%lineSize) {
		l.lines = append(l.lines, &b[at])
	}
}

// Flush reads the places, and empties the list. Others may be writing to them, since the values are not used.
//
//go:norace
func (l *List) Flush() {
	lines := l.lines
	l.lines = lines[:0]
	var sum byte
	for _, p := range lines {
		sum += *p
	}
	l.sum = sum
}
