//go:build (!amd64 && !arm64) || purego

package prefetch

import "unsafe"

// These do nothing on this processor.

func line(unsafe.Pointer) {}
func lines([]uintptr)     {}
