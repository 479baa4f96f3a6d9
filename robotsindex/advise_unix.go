//go:build unix

package robotsindex

import (
	"os"

	"golang.org/x/sys/unix"
)

// adviseRandom keeps the system from reading ahead in a mapping. Like adviseWanted it is only a hint.
func adviseRandom(data []byte) { _ = unix.Madvise(data, unix.MADV_RANDOM) }

// adviseWanted starts to read a part of a mapping from the disk, and does not wait for it.
func adviseWanted(data []byte, start, end uint64) {
	start &^= uint64(os.Getpagesize() - 1)
	_ = unix.Madvise(data[start:end], unix.MADV_WILLNEED)
}
