package ordered

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// ioWorkers is half of the requests that a storage.Store has under way at once.
const ioWorkers = 32

// EachIO is Each for calls that mostly wait for storage, of which many more than the cores can be under way.
func EachIO(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	return Each(ctx, n, ioWorkers, do)
}

// IsSmall reports whether work on a file of this size is mostly waiting for storage. A size of -1 is not known.
func IsSmall(size int64) bool { return 0 <= size && size < 4<<20 }

// EachFile is Each for work on files, of which limit large ones keep the cores busy. Small ones count for less.
func EachFile(
	ctx context.Context, n, limit int, size func(i int) int64, do func(ctx context.Context, i int) error,
) error {
	large := semaphore.NewWeighted(int64(limit))
	return Each(ctx, n, max(limit, ioWorkers), func(ctx context.Context, i int) error {
		if IsSmall(size(i)) {
			return do(ctx, i)
		}
		if err := large.Acquire(ctx, 1); err != nil {
			return err
		}
		defer large.Release(1)
		return do(ctx, i)
	})
}
