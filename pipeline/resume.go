package pipeline

// A job's id covers only the fingerprints of its inputs, which can miss an edit in the middle of a file.
// So finished work counts only once its input is known to be the same, and its outputs to be as they were written.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// A review is what became of the finished work on one input.
type review struct {
	changed bool // the input is known to be another
	redo    bool
	// outputs were found intact.
	outputs []audit.Output
	// renewed is the checkpoint with today's stamps, if it had others.
	renewed *rundir.Checkpoint
}

// forgetModified takes out of the folder, and out of its listing, the checkpoints of this process's inputs that
// have to be run again. It adds up the others. An input that has changed makes this another job.
func (p *plan) forgetModified(ctx context.Context, files rundir.Listing) error {
	var whole *rundir.Manifest // stays nil unless the folder has one that can be read
	if files.Has(rundir.ManifestPath) {
		m, _, err := rundir.Read[rundir.Manifest](ctx, p.out, rundir.ManifestPath)
		if err != nil && !rundir.AbsentOrDamaged(err) {
			return err
		}
		whole = m
	}
	reviews, err := p.reviewInputs(ctx, files, whole)
	if err != nil {
		return err
	}
	if err := p.takeUpChanges(ctx, files, reviews); err != nil {
		return err
	}

	good := !slices.ContainsFunc(reviews, func(r review) bool { return r.redo })
	if good && whole != nil && !listsEvidence(whole, files) { // a fetch has added to it
		good = false
	}
	if good && whole != nil {
		good, err = p.restIsIntact(ctx, whole, reviews)
		if good || err != nil {
			return err
		}
	}
	if !good {
		if err := p.out.Reopen(ctx, files, &p.record); err != nil {
			return err
		}
	}
	return p.storeReviews(ctx, files, reviews)
}

// reviewInputs returns a review for each input, which is empty for those of other shards.
func (p *plan) reviewInputs(ctx context.Context, files rundir.Listing, whole *rundir.Manifest) ([]review, error) {
	var listed map[string]*audit.Input
	if whole != nil {
		listed = rundir.InputsByPath(whole.Inputs)
	}
	mine := p.mine()
	reviews := make([]review, len(p.files))
	err := ordered.EachIO(ctx, len(mine), func(ctx context.Context, n int) error {
		i := mine[n]
		r, err := p.out.CheckpointOf(ctx, files, &p.record, &p.record.Inputs[i])
		if errors.Is(err, rundir.ErrNoCheckpoint) {
			reviews[i], err = p.reviewListed(ctx, files, i, listed[p.record.Inputs[i].Path])
			return err
		}
		if err != nil {
			return err
		}
		reviews[i], err = p.reviewCheckpoint(ctx, i, r)
		return err
	})
	return reviews, err
}

// reviewCheckpoint adds up a checkpoint that still holds, which saves reading it twice.
func (p *plan) reviewCheckpoint(ctx context.Context, i int, r *rundir.Checkpoint) (review, error) {
	found := p.found[i]
	state, now, err := p.out.Validate(ctx, found, r.Past(&p.record.Inputs[i]), r.Outputs, r.OutputStamps)
	if err != nil || state != rundir.Valid {
		return review{changed: state == rundir.InputChanged, redo: true}, err
	}

	result := review{outputs: r.Outputs}
	if r.Stamp != found.Identity.Stamp || !maps.Equal(r.OutputStamps, now) {
		result.renewed = r
		r.Source = found.Identity.Source
		r.Version = found.Identity.Version
		r.Stamp = found.Identity.Stamp
		r.OutputStamps = now
	}
	return result, p.finished.add(i, r)
}

// reviewListed goes by the manifest's entry, which may be nil.
// The run stays whole without a checkpoint only if all of .work was removed.
func (p *plan) reviewListed(ctx context.Context, files rundir.Listing, i int, in *audit.Input) (review, error) {
	if in == nil {
		return review{}, nil
	}
	was, err := p.out.PastInput(ctx, &p.record.Settings, in)
	if err != nil {
		return review{}, err
	}
	like, err := p.found[i].Compare(ctx, was)
	return review{changed: like == rundir.Different, redo: like != rundir.SameBytes || files.Has(rundir.JobPath)}, err
}

// restIsIntact checks those outputs of a whole run that no checkpoint vouches for, such as the report.
func (p *plan) restIsIntact(ctx context.Context, whole *rundir.Manifest, reviews []review) (bool, error) {
	if p.job.Shards > 0 { // the others are not this shard's to read
		return true, nil
	}
	checked := map[string]storage.Sum{}
	for _, r := range reviews {
		maps.Copy(checked, rundir.SumsByPath(r.outputs))
	}
	isChecked := func(o audit.Output) bool { return checked[o.Path] == o.Sum }
	rest := slices.DeleteFunc(slices.Clone(whole.Outputs), isChecked)
	intact, _, err := p.out.Intact(ctx, rest, nil)
	return intact, err
}

// takeUpChanges begins an update if some input has changed, or refuses the job if it may not.
func (p *plan) takeUpChanges(ctx context.Context, files rundir.Listing, reviews []review) (err error) {
	var changed []error
	for i := range reviews {
		if reviews[i].changed {
			changed = append(changed, fmt.Errorf("the input %s (changed)", p.files[i].Rel))
		}
	}
	if len(changed) == 0 {
		return nil
	}
	if !p.job.Update {
		return p.errOtherJob(changed)
	}

	p.record.Update, err = p.planUpdate(ctx, files, &p.record)
	if err != nil {
		return err
	}
	p.record.Reopened = nil // it is the base now
	p.record.StartedAt = startTime()
	for i, found := range p.found {
		p.record.Inputs[i].Source = found.Identity.Source
		p.finished.inputs[i].Source = found.Identity.Source
	}
	if err := p.out.Write(ctx, rundir.JobPath, rundir.Marshal(&p.record)); err != nil {
		return err
	}
	return p.leaveBase(ctx, files)
}

// storeReviews removes the checkpoints that no longer hold. It renews the others, so that a corpus
// that was copied or touched is read for that only once.
func (p *plan) storeReviews(ctx context.Context, files rundir.Listing, reviews []review) error {
	if err := p.forgetInputs(ctx, files, func(i int) bool { return reviews[i].redo }); err != nil {
		return err
	}
	return ordered.EachIO(ctx, len(reviews), func(ctx context.Context, i int) error {
		if reviews[i].renewed == nil {
			return nil
		}
		return p.out.Write(ctx, rundir.CheckpointPath(&p.record.Inputs[i]), rundir.Marshal(reviews[i].renewed))
	})
}

// forgetInputs removes what must go before some inputs are run again: their checkpoints, and then their bad lines,
// of which new contents may have none. Their other outputs are replaced.
func (p *plan) forgetInputs(ctx context.Context, files rundir.Listing, isStale func(i int) bool) error {
	var checkpoints, rejected []string
	for i := range p.files {
		if isStale(i) {
			checkpoints = append(checkpoints, rundir.CheckpointPath(&p.record.Inputs[i]))
			rejected = append(rejected, sinks.Rejected.Path(p.files[i].Names))
		}
	}
	if err := p.out.RemoveListed(ctx, files, checkpoints); err != nil {
		return err
	}
	return p.out.RemoveListed(ctx, files, rejected)
}
