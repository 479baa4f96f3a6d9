// Package demand works out which origins a corpus needs evidence of, and at which times.
//
//	inputs ─► counter ─► site groups, by hash ─► ranking, by rows ─► twins, grades ─► provider.Request
//
// Read does the steps up to the ranking, once. The rest is done anew for each state of the index.
package demand

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// Options say what to plan.
type Options struct {
	Store *storage.Store
	Files []sources.File
	// Sample, if set, is read in place of the files.
	Sample *batch.Rows
	// Request is that of a run. Of the columns that it names, only those of URLs and times are read.
	Request sources.Request
	SkipBad bool
	// Workers defaults to the number of cores.
	Workers int
	// Progress, if set, is given what was done since its last call. Calls may overlap.
	Progress func(bytes, rows int64, files int)

	Policy Policy
	// AllHistory wants evidence from their own time for the rows before the policy's horizon too.
	AllHistory bool
	// Cuts part an origin's rows into spans, and may come in any order. A row at a cut is in the later span.
	Cuts []int64
	// Top, if not 0, keeps that many origins of the whole corpus, those with the most rows, and their twins.
	Top int64
	// Shard, from 0, is this process's part of the sites if Shards is over 1.
	Shard, Shards int

	// Scratch is a local folder, below which the plan makes its own.
	Scratch string
	// Memory is about how many bytes of counts are held before they go to the scratch folder.
	Memory int
}

const defaultMemory = 128 << 20

// Totals are those of the whole corpus, whatever the top and the shard.
type Totals struct {
	Rows int64
	// URLs and Invalid count the values of all URL columns: those that have an origin, and those that have none.
	URLs, Invalid int64
	// Untimed counts the rows without a time, if the policy asks for one.
	Untimed  int64
	BadLines int64
	Origins  int64
	// Old counts the URLs that need no evidence at all, since they are older than the horizon.
	Old int64
	// ShardURLs alone is of this shard: the URLs of its origins, among the top or not.
	ShardURLs int64
	// Largest tells of the largest 1,000, 10,000 and 100,000 origins.
	Largest []Share
}

// Share is how many rows the largest origins hold. A row counts once for each of its URLs.
type Share struct {
	// Origins may be more than the corpus has.
	Origins, Rows int64
}

// Plan is the origins of a corpus in the order in which they are wanted. It is safe for concurrent use.
type Plan struct {
	Totals

	needs   policy.Needs
	scratch string
	// ranking holds each site group once for each number of rows that any of its wants has.
	ranking []extsort.Run
}

// Read makes the plan, which the caller closes.
func Read(ctx context.Context, o Options) (*Plan, error) {
	if o.Sample != nil {
		return build(ctx, o, readSample)
	}
	return build(ctx, o, readCorpus)
}

// build makes a plan of the pages that fill gives to the counter.
func build(ctx context.Context, o Options, fill func(context.Context, *Options, *counter) error) (*Plan, error) {
	o.Store = cmp.Or(o.Store, storage.Default)
	o.Workers = cmp.Or(o.Workers, runtime.GOMAXPROCS(0))
	o.Memory = cmp.Or(o.Memory, defaultMemory)
	o.Cuts = slices.Compact(slices.Sorted(slices.Values(o.Cuts)))

	scratch, err := makeScratch(o.Scratch)
	if err != nil {
		return nil, err
	}
	o.Scratch = scratch
	plan := &Plan{
		needs:   o.needs(),
		scratch: scratch,
	}

	counts := newCounter(&o)
	defer counts.remove()
	if err := fill(ctx, &o, counts); err != nil {
		return nil, errors.Join(err, plan.Close())
	}
	if err := plan.rank(ctx, &o, counts); err != nil {
		return nil, errors.Join(err, plan.Close())
	}
	return plan, nil
}

func makeScratch(parent string) (string, error) {
	parent = cmp.Or(parent, os.TempDir())
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "demand-")
}

// Close removes the plan's files.
func (p *Plan) Close() error { return os.RemoveAll(p.scratch) }
