package table

import (
	"bytes"
	"context"
	"errors"
)

// ErrLFSPointer is the error for the few lines of text that Git keeps in place of a large file.
var ErrLFSPointer = errors.New("it is a Git LFS pointer, not the data: run git lfs pull in its repository")

const (
	lfsVersion = "version https://git-lfs.github.com/spec/"
	// A pointer has three lines, of which only the size's digits and the line ends vary.
	minLFSPointer = 120
	maxLFSPointer = 200
)

// StartsLFSPointer reports whether a file that starts with these bytes is a Git LFS pointer.
func StartsLFSPointer(start []byte) bool { return bytes.HasPrefix(start, []byte(lfsVersion)) }

// RefuseLFSPointer returns ErrLFSPointer for such a file. It reads only from a file that has a pointer's size.
func RefuseLFSPointer(ctx context.Context, source Source) error {
	if source.File.Size < minLFSPointer || source.File.Size > maxLFSPointer {
		return nil
	}
	start := make([]byte, len(lfsVersion))
	if err := source.Store.ReadAt(ctx, source.File, start, 0); err != nil {
		return err
	}
	if StartsLFSPointer(start) {
		return ErrLFSPointer
	}
	return nil
}
