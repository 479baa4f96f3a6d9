package arrowipc

import (
	"context"

	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
)

// Open is NewReader with the context's store.
func Open(ctx context.Context, file storage.Info) (*Reader, error) {
	return NewReader(ctx, table.Source{Store: storage.Released(ctx), File: file})
}
