package rundir

import (
	"context"
	"errors"
	"fmt"

	"github.com/robotsieve/robotsieve/storage"
)

// Lock keeps other jobs out of the folder until unlock. The folder that it returns changes nothing once the lock
// is lost.
func (f Dir) Lock(ctx context.Context, holder storage.Holder) (held Dir, unlock func(), err error) {
	lock, err := f.Store.Hold(ctx, f.Join(LocksDir), holder)
	if errors.Is(err, storage.ErrLocked) {
		return f, nil, fmt.Errorf("%s: %w. Wait for it to end, stop it, or choose another --out", f, err)
	}
	if err != nil {
		return f, nil, err
	}
	unlock = func() {
		lock.Release(ctx)
		f.Store.RemoveEmpty(ctx, f.Join(WorkDir))
	}
	return Dir{Store: lock.Store(), Path: f.Path}, unlock, nil
}
