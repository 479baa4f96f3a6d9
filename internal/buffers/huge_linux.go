package buffers

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages is a hint. It saves most page faults, and most misses in the address cache.
func preferHugePages(b []byte) {
	if len(b) >= 1<<20 {
		skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(b)))) & (os.Getpagesize() - 1)
		_ = unix.Madvise(b[skip:], unix.MADV_HUGEPAGE)
	}
}
