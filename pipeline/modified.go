package pipeline

import (
	"context"
	"slices"

	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/sinks"
)

// A fingerprint misses an edit in the middle of a file that leaves its size alone. So an input counts
// as finished only while its time of change, or its server's validator, is the one that was read.

// forgetModified takes out of the folder, and out of its listing, the receipts of this process's
// inputs that may have changed since they were read.
func (p *plan) forgetModified(ctx context.Context, files listing) error {
	modified, err := p.findModified(ctx, files)
	if err != nil || len(modified) == 0 {
		return err
	}
	if err := p.out.reopen(ctx, files, &p.record); err != nil {
		return err
	}
	for _, i := range modified {
		// The other outputs are replaced, but the new content may have no bad lines.
		stale := []string{statePath(&p.record.Inputs[i], ".json"), p.files[i].Path(sinks.Rejected)}
		for _, rel := range stale {
			if err := p.out.remove(ctx, files, rel); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *plan) findModified(ctx context.Context, files listing) ([]int, error) {
	mine := p.mine()
	modified := make([]bool, len(p.files))
	err := storage.Each(ctx, len(mine), func(ctx context.Context, n int) (err error) {
		modified[mine[n]], err = p.isModified(ctx, files, mine[n])
		return err
	})
	return slices.DeleteFunc(mine, func(i int) bool { return !modified[i] }), err
}

// isModified gathers the receipt of an input that is not, which saves reading it twice.
func (p *plan) isModified(ctx context.Context, files listing, i int) (bool, error) {
	file := &p.files[i].Info
	in := &p.record.Inputs[i]
	if pinned(file, in) {
		return false, nil
	}
	r, err := p.out.receiptOf(ctx, files, &p.record, in)
	if err != nil {
		return false, err
	}
	if r == nil { // nothing says what a finished run read
		return files.has(manifestPath), nil
	}
	if !r.describes(file, in) {
		return true, nil
	}
	return false, p.finished.add(i, r)
}

// remove deletes a file if the listing has it.
func (f folder) remove(ctx context.Context, files listing, rel string) error {
	if !files.has(rel) {
		return nil
	}
	delete(files, rel)
	return f.store.Remove(ctx, f.at(rel))
}
