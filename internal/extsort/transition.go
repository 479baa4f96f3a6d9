package extsort

import (
	"context"
	"io"

	"github.com/robotsieve/robotsieve/internal/storage"
)

func storeOr(ctx context.Context, store *storage.Store) *storage.Store { return storage.Or(ctx, store) }

// NewFile is FileIn for the Store of the context that reads it.
func NewFile(name string, size int64) *File { return FileIn(nil, name, size) }

// Save is Folder.Save for the Store of ctx.
func Save(ctx context.Context, dir string, durable bool, fill func(io.Writer) error) (*File, error) {
	return Folder{storage.Released(ctx), dir}.Save(ctx, durable, fill)
}

// Narrow is Folder.Narrow for the Store of ctx.
func Narrow(ctx context.Context, runs []Run, fanIn, workers int, dir string, combine Combiner) ([]Run, error) {
	return Folder{storage.Released(ctx), dir}.Narrow(ctx, runs, fanIn, workers, combine)
}
