package storage

import (
	"fmt"
	"io/fs"
	"syscall"
)

func inodeOf(fi fs.FileInfo) string {
	stat, ok := fi.Sys().(*syscall.Stat_t)
	if !ok {
		return ""
	}
	return fmt.Sprintf("%d %d", stat.Ino, stat.Ctimespec.Nano())
}
