package yamlfile

import (
	"context"

	"github.com/robotsieve/robotsieve/internal/storage"
)

// Read is ReadIn for the Store of ctx.
func Read(ctx context.Context, name string) ([]Setting, error) {
	return ReadIn(ctx, storage.Released(ctx), name)
}
