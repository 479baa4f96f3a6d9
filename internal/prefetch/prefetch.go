//go:build (amd64 || arm64) && !purego

// Package prefetch asks the processor for memory that will soon be read.
package prefetch

import "unsafe"

// Line returns at once, even for nil. It is a hint, and changes no result.
func Line[T any](p *T) { line(unsafe.Pointer(p)) }

//go:noescape
func line(p unsafe.Pointer)
