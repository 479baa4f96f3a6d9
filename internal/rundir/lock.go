package rundir

import (
	"context"
	"errors"
	"fmt"

	"github.com/robotsieve/robotsieve/storage"
)

// Lock keeps other jobs out of the folder until unlock. The folder that it returns changes nothing once the lock
// is lost.
func (d Dir) Lock(ctx context.Context, holder storage.Holder) (held Dir, unlock func(), err error) {
	lock, err := d.Store.Hold(ctx, d.Join(LocksDir), holder)
	if errors.Is(err, storage.ErrLocked) {
		return d, nil, fmt.Errorf("%s: %w. Wait for it to end, stop it, or choose another --out", d, err)
	}
	if err != nil {
		return d, nil, err
	}
	unlock = func() {
		lock.Release(ctx)
		d.Store.RemoveEmpty(ctx, d.Join(WorkDir))
	}
	return Dir{Store: lock.Store(), Path: d.Path}, unlock, nil
}
