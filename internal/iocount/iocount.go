// Package iocount counts the bytes that pass through a writer.
package iocount

import "io"

// Writer counts what is written through it.
type Writer struct {
	W    io.Writer
	Size int64
}

func (c *Writer) Write(p []byte) (int, error) {
	n, err := c.W.Write(p)
	c.Size += int64(n)
	return n, err
}
