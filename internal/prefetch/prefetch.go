//go:build (amd64 || arm64) && !purego

// Package prefetch asks the processor for memory that will soon be read.
package prefetch

import "unsafe"

// Line returns at once, even for nil. It is a hint, and changes no result.
func Line[T any](p *T) { line(unsafe.Pointer(p)) }

// Lines is Line for so many cache lines from p on, which may reach past its allocation.
func Lines[T any](p *T, n int) {
	for i := range uintptr(n) {
		address(uintptr(unsafe.Pointer(p)) + 64*i)
	}
}

func address(p uintptr)

//go:noescape
func line(p unsafe.Pointer)
