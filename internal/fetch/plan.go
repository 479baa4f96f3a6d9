package fetch

// This file makes the plan, and keeps it so that a fetch that goes on does not read the corpus again.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/fetch/demand"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	// planFormat changes with the encoding or the meaning of a kept plan.
	planFormat = 1
	// planRecordName is written after the ranking that it names.
	planRecordName = "plan.json"
)

var errOtherPlan = errors.New("the plan that was kept is of another job")

// A planRecord says what a kept plan was made from.
type planRecord struct {
	// Settings is a hash of all that the plan depends on, besides the inputs.
	Settings string
	Inputs   []planInput
	Plan     demand.Saved
}

// A planInput has the parts of an identity that its JSON leaves out.
type planInput struct {
	Identity    rundir.Identity
	Size        int64
	Fingerprint string
	Partition   string
}

func (in planInput) identity() rundir.Identity {
	identity := in.Identity
	identity.Size = in.Size
	identity.Fingerprint = in.Fingerprint
	return identity
}

func sameInput(a, b planInput) bool {
	return a.Partition == b.Partition && rundir.CompareInputs(a.identity(), b.identity()) == rundir.SameBytes
}

// makePlan makes the plan that serves all the services, or takes up the one that an earlier attempt kept.
func (d *driver) makePlan(ctx context.Context, runs []*sourceRun) (*demand.Plan, error) {
	options, err := d.planOptions(ctx, runs)
	if err != nil {
		return nil, err
	}
	if d.job.DryRun || d.job.Sample != nil {
		return readCorpus(ctx, options)
	}

	record, err := d.describePlan(ctx, options.Cuts)
	if err != nil {
		return nil, err
	}
	plan, err := loadPlan(ctx, options, record)
	if err == nil {
		return plan, nil
	}

	// Whatever is wrong with a kept plan, the corpus gives a new one.
	plan, err = readCorpus(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := savePlan(ctx, plan, options, record); err != nil {
		return nil, errors.Join(err, plan.Close())
	}
	return plan, nil
}

func (d *driver) planOptions(ctx context.Context, runs []*sourceRun) (demand.Options, error) {
	var cuts []int64
	for _, r := range runs {
		own, err := r.service.Cuts(ctx)
		if err != nil {
			return demand.Options{}, fmt.Errorf("%s: %w", r.source.name, err)
		}
		cuts = append(cuts, own...)
	}

	return demand.Options{
		Store:      d.job.Store,
		Files:      d.job.Files,
		Sample:     d.job.Sample,
		Request:    sources.Request{Layout: d.job.Layout, NeedsTime: d.job.Policies.NeedsTime()},
		SkipBad:    d.job.SkipBad,
		Workers:    d.job.Workers,
		Progress:   d.job.OnRead,
		Policy:     d.job.Policies,
		AllHistory: d.job.ignoresHorizon(),
		Cuts:       cuts,
		Top:        d.job.Top,
		Shard:      d.job.Shard,
		Shards:     d.job.Shards,
		Scratch:    filepath.Join(d.workDir, "plan"),
	}, nil
}

// describePlan comes before the reading, so that a file that changes meanwhile is read again the next time.
func (d *driver) describePlan(ctx context.Context, cuts []int64) (*planRecord, error) {
	job := &d.job
	settings := struct {
		Format              int
		Version             string
		Policies            []string
		Layout              sources.Layout
		SkipBad, AllHistory bool
		Top                 int64
		Cuts                []int64
	}{
		Format:     planFormat,
		Version:    job.Version,
		Layout:     job.Layout,
		SkipBad:    job.SkipBad,
		AllHistory: job.ignoresHorizon(),
		Top:        job.Top,
		Cuts:       cuts,
	}
	for _, p := range job.Policies {
		settings.Policies = append(settings.Policies, p.Hash())
	}

	text, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}

	record := &planRecord{
		Settings: storage.SumOf(text).SHA256,
		Inputs:   make([]planInput, len(job.Files)),
	}
	return record, ordered.EachIO(ctx, len(job.Files), func(ctx context.Context, i int) error {
		file := &job.Files[i]
		now, err := rundir.Identify(ctx, file)
		record.Inputs[i] = planInput{
			Identity:    now,
			Size:        now.Size,
			Fingerprint: now.Fingerprint,
			Partition:   file.PartitionFingerprint(&job.Layout),
		}
		return err
	})
}

func readCorpus(ctx context.Context, options demand.Options) (*demand.Plan, error) {
	if err := os.RemoveAll(options.Scratch); err != nil {
		return nil, err
	}
	return demand.Read(ctx, options)
}

func loadPlan(ctx context.Context, options demand.Options, want *planRecord) (*demand.Plan, error) {
	text, err := options.Store.ReadFile(ctx, filepath.Join(options.Scratch, planRecordName))
	if err != nil {
		return nil, err
	}
	var kept planRecord
	if err := json.Unmarshal(text, &kept); err != nil {
		return nil, err
	}
	if kept.Settings != want.Settings || !slices.EqualFunc(kept.Inputs, want.Inputs, sameInput) {
		return nil, errOtherPlan
	}
	return demand.Load(ctx, options, extsort.Folder{Store: options.Store, Dir: options.Scratch}, kept.Plan)
}

func savePlan(ctx context.Context, plan *demand.Plan, options demand.Options, record *planRecord) (err error) {
	record.Plan, err = plan.Save(ctx, extsort.Folder{Store: options.Store, Dir: options.Scratch})
	if err != nil {
		return err
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return options.Store.WriteFile(ctx, filepath.Join(options.Scratch, planRecordName), "", text)
}
