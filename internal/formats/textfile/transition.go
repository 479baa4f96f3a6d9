package textfile

import (
	"context"

	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
)

// Open is New with the context's store.
func Open(ctx context.Context, file storage.Info, codec squeeze.Codec) *File {
	return New(ctx, table.Source{Store: storage.Released(ctx), File: file, Codec: codec})
}
