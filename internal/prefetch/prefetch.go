//go:build (amd64 || arm64) && !purego

// Package prefetch asks the processor for memory that will soon be read.
package prefetch

// Line returns at once. It is a hint, and changes no result.
//
//go:noescape
func Line(p *byte)
