// Package diff finds the rows that two runs decided differently.
package diff

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rowfile"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// Options apply to Run.
type Options struct {
	// Inputs say where the corpus is, if it has moved.
	Inputs []string
	// Write names a file for the rows that changed. Its ending gives the format: .parquet,
	// or .csv, .tsv or .jsonl, which may be followed by .gz, .zst, .xz or .bz2.
	Write   string
	Workers int
	// IDColumn is the corpus's column that is written as id. The default is id, where there is one.
	IDColumn string
	// Store, if set, is how files are reached.
	Store *storage.Store
}

// Change counts the rows that the second run decided otherwise than the first.
type Change struct {
	NowDropped int64 `json:"now_dropped"`
	NowKept    int64 `json:"now_kept"`
}

func (c Change) plus(o Change) Change {
	return Change{c.NowDropped + o.NowDropped, c.NowKept + o.NowKept}
}

func (c Change) rows() int64 { return c.NowDropped + c.NowKept }

// Difference is how two runs differ. Its rows are those of the files that both have.
type Difference struct {
	Rows int64 `json:"rows"`
	Change
	// Reasons is keyed by "before -> after". Each side is robots_reason, with robots_decided_by in brackets.
	Reasons map[string]Change `json:"by_reason"`
	// Causes is keyed by words for a reader, such as "kept, now dropped by GPTBot".
	Causes map[string]Change `json:"-"`
	// Domains has the 1,000 with the most changes, of DomainCount.
	Domains     map[string]Change `json:"by_domain"`
	DomainCount int               `json:"domains"`
	Pairing
}

func newDifference() *Difference {
	return &Difference{Reasons: map[string]Change{}, Causes: map[string]Change{}, Domains: map[string]Change{}}
}

func (d *Difference) add(c *comparison) {
	d.Rows += c.rows
	for kind, count := range c.kinds {
		reason := count.before + " -> " + count.after
		cause := describeChange(kind.nowKept, kind.before.decidedBy, kind.after.decidedBy)
		d.Change = d.plus(count.Change)
		d.Reasons[reason] = d.Reasons[reason].plus(count.Change)
		d.Causes[cause] = d.Causes[cause].plus(count.Change)
	}
}

type differ struct {
	options   Options
	folders   [2]rundir.Dir
	manifests [2]*rundir.Manifest
	outputs   [2]map[string]storage.Sum // of each manifest, by path
	inputs    *rundir.InputFinder
	domains   *domainCounter
	changes   table.Writer // nil if the rows are not wanted
	total     *Difference
}

// Run compares the verdicts of two runs on the files that both have, and counts the others.
func Run(ctx context.Context, first, second string, options Options) (*Difference, error) {
	options.Store = cmp.Or(options.Store, storage.Default)
	d := &differ{
		options: options,
		folders: [2]rundir.Dir{{Store: options.Store, Path: first}, {Store: options.Store, Path: second}},
		total:   newDifference(),
	}
	compare := d.compareAll
	if options.Write != "" {
		if err := rowfile.CheckFormat(options.Write, "the changed rows"); err != nil {
			return nil, err
		}
		compare = d.compareAndWrite
	}
	if err := d.prepare(ctx); err != nil {
		return nil, err
	}

	scratch, err := os.MkdirTemp("", "robotsieve-diff-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	d.domains = newDomainCounter(extsort.Folder{Store: options.Store, Dir: scratch})
	if err := compare(ctx); err != nil {
		return nil, err
	}
	if err := d.domains.describe(ctx, d.total, resolve.Workers(options.Workers)); err != nil {
		return nil, err
	}
	return d.total, nil
}

type keyedChange struct {
	key string
	Change
}

func mostChangedFirst(a, b keyedChange) int {
	return cmp.Or(cmp.Compare(b.rows(), a.rows()), strings.Compare(a.key, b.key))
}

// MostChanged returns the keys, those with the most rows first.
func MostChanged(changes map[string]Change) []string {
	return slices.SortedFunc(maps.Keys(changes), func(a, b string) int {
		return mostChangedFirst(keyedChange{a, changes[a]}, keyedChange{b, changes[b]})
	})
}

func (d *differ) side(n int, in *audit.Input) Side {
	return Side{Dir: d.folders[n], Settings: &d.manifests[n].Settings, Input: in, Sums: d.outputs[n]}
}

func (d *differ) prepare(ctx context.Context) (err error) {
	for i, f := range d.folders {
		d.manifests[i], err = f.ReadManifest(ctx)
		if err != nil {
			return errs.Unmarked(err) // here it is a plain failure, not a check's result
		}
		if !d.manifests[i].Settings.Writes(sinks.Verdicts) {
			return fmt.Errorf("%s has no verdicts: run its job again with verdicts in --write", f)
		}
		d.outputs[i] = rundir.SumsByPath(d.manifests[i].Outputs)
	}
	d.inputs, err = rundir.NewInputFinder(ctx, d.options.Store, d.options.Inputs)
	if err != nil {
		return err
	}
	if err := d.checkTarget(ctx); err != nil {
		return err
	}
	return d.pairInputs(ctx)
}

func (d *differ) checkTarget(ctx context.Context) error {
	if d.options.Write == "" {
		return nil
	}
	places := d.inputs.Places(slices.Concat(d.manifests[0].Inputs, d.manifests[1].Inputs))
	places = append(places, d.folders[0].Path, d.folders[1].Path)
	return rundir.CheckDestination(ctx, d.options.Store, d.options.Write, places)
}

func (d *differ) compareAndWrite(ctx context.Context) error {
	create, _ := format.WriterFor(d.options.Write)
	return d.options.Store.Write(ctx, d.options.Write, "", func(w io.Writer) error {
		d.changes = create(w, Fields)
		if err := d.compareAll(ctx); err != nil {
			return err
		}
		return d.changes.Close()
	})
}

func (d *differ) compareAll(ctx context.Context) error {
	var writers []table.Writer
	if d.changes != nil {
		writers = append(writers, d.changes)
	}

	inputs := d.manifests[1].Inputs
	finder := d.inputs.Of(d.folders[1], d.manifests[1])
	start := func(n int, rows *rowfile.Queue) rowfile.Searcher {
		f := &fileDiff{differ: d, in: &inputs[n]}
		f.path = f.in.Path
		f.input = inputRows{
			in:       f.in,
			find:     finder.FindSame,
			settings: [2]*rundir.Settings{&d.manifests[0].Settings, &d.manifests[1].Settings},
			idColumn: d.options.IDColumn,
		}
		if d.changes != nil {
			f.out = rows
		}
		return f
	}
	return rowfile.SearchInOrder(ctx, inputs, d.options.Workers, writers, start)
}
