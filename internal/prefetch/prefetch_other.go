//go:build (!amd64 && !arm64) || purego

package prefetch

import "unsafe"

// line does nothing on this processor.
func line(unsafe.Pointer) {}
