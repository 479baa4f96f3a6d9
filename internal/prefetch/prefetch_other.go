//go:build (!amd64 && !arm64) || purego

package prefetch

// Line does nothing on this processor.
func Line[T any](*T) {}

// Lines does nothing on this processor.
func Lines[T any](*T, int) {}
