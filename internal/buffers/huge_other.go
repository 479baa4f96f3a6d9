//go:build !linux

package buffers

func preferHugePages([]byte) {}
