package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/pq"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// DiffOptions apply to Diff.
type DiffOptions struct {
	// Inputs say where the corpus is, if it has moved.
	Inputs []string
	// Write names a Parquet file for the rows that changed.
	Write   string
	Workers int
}

// Change counts the rows that the second run decided otherwise than the first.
type Change struct {
	NowDropped int64 `json:"now_dropped"`
	NowKept    int64 `json:"now_kept"`
}

func (c Change) plus(o Change) Change {
	return Change{c.NowDropped + o.NowDropped, c.NowKept + o.NowKept}
}

// Difference is how two runs on the same input differ.
type Difference struct {
	Rows int64 `json:"rows"`
	Change
	// Reasons is keyed by "before -> after". Each side is robots_reason, with robots_decided_by in brackets.
	Reasons map[string]Change `json:"by_reason"`
	// Domains has the 1,000 with the most changes, of DomainCount.
	Domains     map[string]Change `json:"by_domain"`
	DomainCount int               `json:"domains"`
}

const maxDiffDomains = 1000

var changeFields = []table.Field{
	{Name: "file", Type: table.Text}, {Name: "row", Type: table.Int64}, {Name: "url", Type: table.Text, Nullable: true},
	{Name: "id", Type: table.Text, Nullable: true}, {Name: "change", Type: table.Text}, {Name: "before", Type: table.Text}, {Name: "after", Type: table.Text},
}

type differ struct {
	folders   [2]folder
	manifests [2]*Manifest
	moved     map[string]*sources.File // nil if the inputs have not moved
	writer    *pq.Writer
}

// Diff compares the verdicts of two runs on the same input.
func Diff(ctx context.Context, first, second string, options DiffOptions) (*Difference, error) {
	d := &differ{folders: [2]folder{folder(first), folder(second)}}
	if err := d.prepare(ctx, options.Inputs); err != nil {
		return nil, err
	}
	total := &Difference{Reasons: map[string]Change{}, Domains: map[string]Change{}}
	compare := func(w io.Writer) error {
		d.writer = pq.NewWriter(w, changeFields, pq.WriterOptions{})
		if err := d.compareAll(ctx, workersOr(options.Workers), total); err != nil {
			return err
		}
		return d.writer.Close()
	}
	var err error
	if options.Write == "" {
		err = compare(io.Discard)
	} else if storage.Contains(first, options.Write) || storage.Contains(second, options.Write) {
		err = usagef("%s is inside a run's folder, which would then not verify: write it elsewhere", options.Write)
	} else {
		err = storage.Write(ctx, options.Write, "", compare)
	}
	if err != nil {
		return nil, err
	}
	total.DomainCount = len(total.Domains)
	for _, domain := range MostChanged(total.Domains)[min(total.DomainCount, maxDiffDomains):] {
		delete(total.Domains, domain)
	}
	return total, nil
}

// MostChanged returns the keys, those with the most rows first.
func MostChanged(changes map[string]Change) []string {
	return slices.SortedFunc(maps.Keys(changes), func(a, b string) int {
		return cmp.Or(cmp.Compare(changes[b].NowDropped+changes[b].NowKept, changes[a].NowDropped+changes[a].NowKept), strings.Compare(a, b))
	})
}

// sameFile can compare fingerprints only if they are of one kind: a copy in S3 has another.
func sameFile(a, b *audit.Input) bool {
	kindA, _, _ := strings.Cut(a.Fingerprint, ":")
	return a.Path == b.Path && a.Size == b.Size && (a.Fingerprint == b.Fingerprint || !strings.HasPrefix(b.Fingerprint, kindA))
}

func (d *differ) prepare(ctx context.Context, inputs []string) (err error) {
	for i, f := range d.folders {
		if d.manifests[i], err = f.manifest(ctx); err != nil {
			return errors.New(err.Error()) // here it is a plain failure, not a check's result
		}
		if !slices.Contains(d.manifests[i].Settings.Write, sinks.Verdicts) {
			return fmt.Errorf("%s has no verdicts: run its job again with verdicts in --write", f)
		}
	}
	a, b := d.manifests[0].Inputs, d.manifests[1].Inputs
	for i := range max(len(a), len(b)) {
		if i >= len(a) || i >= len(b) || !sameFile(&a[i], &b[i]) {
			return fmt.Errorf("the two runs had different inputs, from %s on: only runs on the same files can be compared", slices.Concat(a[min(i, len(a)):], b[min(i, len(b)):])[0].Path)
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	files, err := sources.FindCorpus(ctx, inputs)
	d.moved = map[string]*sources.File{}
	for i := range files {
		d.moved[files[i].Rel] = &files[i]
	}
	return err
}

func (d *differ) compareAll(ctx context.Context, workers int, total *Difference) error {
	next := 0
	return ordered.Run(ctx, ordered.NewBudget(workers+1, 1), func() (ordered.Task, error) {
		if next == len(d.manifests[1].Inputs) {
			return ordered.Task{}, io.EOF
		}
		f := &fileDiff{differ: d, n: next, Difference: Difference{Reasons: map[string]Change{}, Domains: map[string]Change{}}, columns: table.NewColumns(changeFields)}
		next++
		return ordered.Task{Weight: 1, Work: f.compare, Commit: func() error {
			total.Rows, total.Change = total.Rows+f.Rows, total.plus(f.Change)
			for reason, change := range f.Reasons {
				total.Reasons[reason] = total.Reasons[reason].plus(change)
			}
			for domain, change := range f.Domains {
				total.Domains[domain] = total.Domains[domain].plus(change)
			}
			for _, group := range f.groups {
				if err := d.writer.Write(group); err != nil {
					return err
				}
			}
			return nil
		}}, nil
	})
}

// A fileDiff compares the verdicts on one input, which it opens only if a row has changed.
type fileDiff struct {
	*differ
	Difference
	n       int
	input   *sources.Cursor
	hasID   bool
	columns []table.Column
	groups  []*pq.Group
}

func (f *fileDiff) compare(ctx context.Context) error {
	var verdicts [2]*sources.Cursor
	for side, m := range f.manifests {
		file, err := f.folders[side].output(ctx, &m.Inputs[f.n], sinks.Verdicts)
		if err != nil {
			return err
		}
		prefix := m.Settings.ColumnPrefix
		if verdicts[side], err = sources.NewCursor(ctx, file, prefix+"keep", prefix+"reason", prefix+"decided_by"); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		defer verdicts[side].Close()
	}
	defer func() {
		if f.input != nil {
			f.input.Close()
		}
	}()
	for in := &f.manifests[1].Inputs[f.n]; ; f.Rows++ {
		errA, errB := verdicts[0].Next(), verdicts[1].Next()
		if errors.Is(errA, io.EOF) && errors.Is(errB, io.EOF) && f.Rows == in.Rows.Kept+in.Rows.Dropped {
			return f.encode()
		} else if err := cmp.Or(errA, errB); err != nil {
			return fmt.Errorf("the verdicts on %s break off at row %d (%s): check both runs with filter verify", in.Path, f.Rows, err.Error())
		}
		if verdicts[0].Text(0) != verdicts[1].Text(0) {
			if err := f.note(ctx, in, verdicts); err != nil {
				return fmt.Errorf("reading the URLs of %s: %s; if the corpus has moved, give --input", in.Path, err.Error())
			}
		}
	}
}

func (f *fileDiff) openInput(ctx context.Context, in *audit.Input) error {
	file := f.moved[in.Path]
	if f.moved == nil {
		info, err := storage.Stat(ctx, in.Source)
		if err != nil {
			return err
		}
		file = new(sources.NewFile(info, in.Path))
	} else if file == nil {
		return errors.New("it is not among the files given")
	}
	fingerprint, err := file.Fingerprint(ctx)
	if err != nil {
		return err
	}
	if !sameFile(in, &audit.Input{Path: in.Path, Size: file.Size, Fingerprint: fingerprint}) {
		return errors.New("it has changed since the run")
	}
	id, err := file.Column(ctx, "id", in.URL)
	if f.hasID = id != ""; err == nil {
		f.input, err = sources.NewCursor(ctx, file, in.URL, cmp.Or(id, in.URL))
	}
	return err
}

func (f *fileDiff) note(ctx context.Context, in *audit.Input, verdicts [2]*sources.Cursor) (err error) {
	if f.input == nil {
		err = f.openInput(ctx, in)
	}
	for err == nil && f.input.Row < f.Rows {
		err = f.input.Next()
	}
	if err != nil {
		return err
	}
	var sides [2]string
	for i, v := range verdicts {
		if sides[i] = strings.Clone(v.Text(1)); v.Text(2) != "" {
			sides[i] += " (" + v.Text(2) + ")"
		}
	}
	url, id, domain, change, name := strings.ToValidUTF8(strings.Clone(f.input.Text(0)), "\uFFFD"), "", "(invalid URL)", Change{NowDropped: 1}, "now_dropped"
	if isTrue(verdicts[1].Text(0)) {
		change, name = Change{NowKept: 1}, "now_kept"
	}
	if origin, _, ok := weburl.Split(url); ok {
		domain, _ = weburl.Domains(weburl.Host(origin))
	}
	if f.hasID {
		id = strings.ToValidUTF8(strings.Clone(f.input.Text(1)), "\uFFFD")
	}
	reason := sides[0] + " -> " + sides[1]
	f.Change, f.Reasons[reason], f.Domains[strings.Clone(domain)] = f.plus(change), f.Reasons[reason].plus(change), f.Domains[domain].plus(change)
	for i, text := range []string{in.Path, "", url, id, name, sides[0], sides[1]} {
		if f.columns[i].IsText() {
			f.columns[i].AddText(text)
		} else {
			f.columns[i].AddInt(f.Rows, true)
		}
	}
	if f.columns[0].Len() < 1<<16 {
		return nil
	}
	return f.encode()
}

func (f *fileDiff) encode() error {
	group, err := f.writer.Encode(f.columns)
	f.groups, f.columns = append(f.groups, group), table.NewColumns(changeFields)
	return err
}
