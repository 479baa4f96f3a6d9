package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/robotsieve/robotsieve/storage"
)

// lock keeps other jobs out of the folder until unlock. The folder that it returns changes nothing once the lock
// is lost.
func (f folder) lock(ctx context.Context, holder storage.Holder) (held folder, unlock func(), err error) {
	lock, err := f.store.Hold(ctx, f.at(locksDir), holder)
	if errors.Is(err, storage.ErrLocked) {
		return f, nil, fmt.Errorf("%s: %w. Wait for it to end, stop it, or choose another --out", f, err)
	}
	if err != nil {
		return f, nil, err
	}
	unlock = func() {
		lock.Release(ctx)
		f.store.RemoveEmpty(ctx, f.at(workDir))
	}
	return folder{store: lock.Store(), dir: f.dir}, unlock, nil
}

// lockFolder takes the lock, and has all of the plan's writing go through it.
func (p *plan) lockFolder(ctx context.Context) (unlock func(), err error) {
	p.out, unlock, err = p.out.lock(ctx, p.holder())
	if err != nil {
		return nil, err
	}
	p.job.Store = p.out.store
	p.target.Store = p.out.store
	return unlock, nil
}

// holder lets shards share the folder, even two attempts at one shard, since those write the same bytes.
func (p *plan) holder() storage.Holder {
	h := storage.Holder{Job: p.record.id(), Role: "run", Description: "a run under the policy " + p.record.Policy.Name}
	switch {
	case p.job.Overwrite:
		h.Job += " overwrite" // it removes what the same job's other processes have written
	case p.job.Shards > 0:
		h.Role = ""
		h.Description = fmt.Sprintf("shard %d/%d of %s", p.job.Shard, p.job.Shards, h.Description)
	}
	return h
}
