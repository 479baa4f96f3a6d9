package ordered

import "context"

// ioWorkers is half of the requests that a storage.Store has under way at once.
const ioWorkers = 32

// EachIO is Each for calls that mostly wait for storage, of which many more than the cores can be under way.
func EachIO(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	return Each(ctx, n, ioWorkers, do)
}
