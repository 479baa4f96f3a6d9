// Package prefetch asks the processor for memory that will soon be read. Every call is a hint, and changes no result.
package prefetch

import "unsafe"

const lineSize = 64

// Line returns at once, even for nil.
func Line[T any](p *T) { line(unsafe.Pointer(p)) }

// A List gathers addresses, to ask for them one right after another. A processor looks up many scattered pages of
// memory at once only if next to nothing lies between the requests, and is then five times as fast as with Line.
type List struct{ addresses []uintptr }

// Add takes the cache line that a value starts in.
func Add[T any](l *List, p *T) { l.addresses = append(l.addresses, uintptr(unsafe.Pointer(p))) }

// AddRange takes the cache lines of so many bytes from p on, which may reach past its allocation.
func AddRange[T any](l *List, p *T, bytes int) {
	start := uintptr(unsafe.Pointer(p))
	for at := start &^ (lineSize - 1); at < start+uintptr(bytes); at += lineSize {
		l.addresses = append(l.addresses, at)
	}
}

// Flush asks for the lines, and empties the list.
func (l *List) Flush() {
	lines(l.addresses)
	l.addresses = l.addresses[:0]
}
