package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback is a hint: Commit's sync reports any failure.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// hold locks f until it is closed, and reports whether that worked.
func hold(f *os.File) bool { return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }
