package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/plain"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// VerifyOptions apply to Verify.
type VerifyOptions struct {
	// Index, if set, is used to decide the kept rows again.
	Index string
	// Policy stands in for the copy of the policy's overrides, if .work is gone. It must be the same policy.
	Policy  string
	Workers int
}

// Verification is what Verify found.
type Verification struct {
	Files int `json:"files"`
	// Redecided counts the kept rows that were decided again, and OtherIndex is set if the run used another index.
	Redecided  int64    `json:"rows_decided_again"`
	OtherIndex bool     `json:"other_index"`
	Problems   []string `json:"problems"`
}

type verifier struct {
	folder
	manifest *Manifest
	mu       sync.Mutex
	Verification
}

func (v *verifier) problem(format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Problems = append(v.Problems, fmt.Sprintf(format, args...))
}

func (f folder) manifest(ctx context.Context) (*Manifest, error) {
	m, _, err := read[Manifest](ctx, f, manifestPath)
	switch {
	case errors.Is(err, errUnreadable):
		return nil, checkf("%w", err)
	case err == nil && m == nil:
		return nil, checkf("%s is missing, so the run is not whole: run the job again, or filter report for a sharded one", f.at(manifestPath))
	}
	return m, err
}

// Verify checks every checksum and count of a run. If it finds problems it returns them, along with ErrCheck.
func Verify(ctx context.Context, out string, options VerifyOptions) (*Verification, error) {
	m, err := folder(out).manifest(ctx)
	if err != nil {
		return nil, err
	}
	v := &verifier{folder: folder(out), manifest: m, Verification: Verification{Files: len(m.Outputs), Problems: []string{}}}
	options.Workers = workersOr(options.Workers)
	// Each step relies on what the one before has checked.
	for _, step := range []func(context.Context, VerifyOptions) error{v.checkFiles, v.checkSummary, v.checkRows, v.decideAgain} {
		if err := step(ctx, options); err != nil {
			return nil, err
		}
		if slices.Sort(v.Problems); len(v.Problems) > 0 {
			return &v.Verification, checkf("%s does not verify: %s", out, plain.List(v.Problems, 20))
		}
	}
	return &v.Verification, nil
}

func (v *verifier) checkFiles(ctx context.Context, options VerifyOptions) error {
	files, err := v.list(ctx)
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, output := range v.manifest.Outputs {
		listed[output.Path] = true
	}
	for _, rel := range files.strays(func(rel string) bool { return listed[rel] }) {
		v.problem("%s is unlisted", rel)
	}
	return ordered.Each(ctx, len(v.manifest.Outputs), 2*options.Workers, func(ctx context.Context, i int) error {
		output := &v.manifest.Outputs[i]
		if !files.has(output.Path) {
			v.problem("%s is missing", output.Path)
			return nil
		}
		sum, err := storage.Copy(ctx, io.Discard, v.at(output.Path))
		if err == nil && sum != output.Sum {
			v.problem("%s has changed", output.Path)
		}
		return err
	})
}

// checkSummary holds the manifest against the report, which has a checksum.
func (v *verifier) checkSummary(ctx context.Context, _ VerifyOptions) error {
	s, _, err := read[audit.Summary](ctx, v.folder, summaryPath)
	if errors.Is(err, errUnreadable) || err == nil && s == nil {
		v.problem("%s is missing or cannot be read", summaryPath)
		return nil
	} else if err != nil {
		return err
	}
	m, p := v.manifest, &s.Provenance
	data := slices.DeleteFunc(slices.Clone(m.Outputs), func(o audit.Output) bool { return path.Dir(o.Path) == reportDir })
	var rows audit.Rows
	for _, in := range m.Inputs {
		rows = audit.Rows{Read: rows.Read + in.Rows.Read, Kept: rows.Kept + in.Rows.Kept, Dropped: rows.Dropped + in.Rows.Dropped,
			Rejected: rows.Rejected + in.Rows.Rejected, AssumedTime: rows.AssumedTime + in.Rows.AssumedTime}
	}
	for what, agrees := range map[string]bool{
		"job":     m.Job == p.Job && m.Job == (&jobRecord{Settings: m.Settings, Inputs: m.Inputs}).id(),
		"policy":  reflect.DeepEqual(m.Policy, p.Policy) && m.Settings.Policy == storage.SumOf([]byte(m.Policy.Text)).SHA256,
		"rows":    m.Rows == s.Rows && rows == s.Rows && rows.Read == rows.Kept+rows.Dropped+rows.Rejected,
		"inputs":  slices.Equal(m.Inputs, p.Inputs),
		"outputs": slices.EqualFunc(data, p.Outputs, func(a, b audit.Output) bool { return reflect.DeepEqual(a, b) }),
	} {
		if !agrees {
			v.problem("%s and %s disagree on the %s", manifestPath, summaryPath, what)
		}
	}
	for _, name := range s.Unbalanced() {
		v.problem("%s: the table %s does not add up", summaryPath, name)
	}
	return nil
}

// output finds one output of an input.
func (f folder) output(ctx context.Context, in *audit.Input, kind sinks.Kind) (*sources.File, error) {
	rel := sources.NewFile(storage.Info{}, in.Path).Path(kind)
	if !filepath.IsLocal(rel) {
		return nil, fmt.Errorf("%s names a file outside the folder: %s", f.at(manifestPath), rel)
	}
	info, err := storage.Stat(ctx, f.at(rel))
	return new(sources.NewFile(info, rel)), err
}

func (v *verifier) checkRows(ctx context.Context, options VerifyOptions) error {
	kinds := v.manifest.Settings.Write
	return ordered.Each(ctx, len(v.manifest.Inputs)*len(kinds), options.Workers, func(ctx context.Context, i int) error {
		in, kind := &v.manifest.Inputs[i/len(kinds)], kinds[i%len(kinds)]
		file, err := v.output(ctx, in, kind)
		if err != nil {
			return err
		}
		want := map[sinks.Kind][2]int64{sinks.Kept: {in.Rows.Kept}, sinks.Dropped: {in.Rows.Dropped}}[kind]
		column := in.URL
		if kind == sinks.Annotated || kind == sinks.Verdicts {
			column, want = v.manifest.Settings.ColumnPrefix+"keep", [2]int64{in.Rows.Kept + in.Rows.Dropped, in.Rows.Kept}
		}
		got, err := countRows(ctx, file, column, want[1] > 0)
		if err == nil && got != want {
			v.problem("%s has %d rows, %d of them marked as kept, where the manifest gives %d and %d", file.Rel, got[0], got[1], want[0], want[1])
		}
		return err
	})
}

// countRows returns the rows, and those in which the column is true if marks is set.
func countRows(ctx context.Context, file *sources.File, column string, marks bool) (counts [2]int64, err error) {
	rows, err := sources.NewCursor(ctx, file, column)
	if err == nil {
		defer rows.Close()
	}
	for err == nil {
		if err = rows.Next(); err == nil {
			if counts[0]++; marks && isTrue(rows.Text(0)) {
				counts[1]++
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return counts, nil
	}
	return counts, fmt.Errorf("%s: %w", file.Rel, err)
}

func isTrue(text string) bool { return text == "1" || text == "true" }

func (v *verifier) decideAgain(ctx context.Context, options VerifyOptions) error {
	if options.Index == "" {
		return nil
	}
	settings, kind := &v.manifest.Settings, sinks.Kept
	if !slices.Contains(settings.Write, kind) {
		if kind = sinks.Annotated; !slices.Contains(settings.Write, kind) {
			return usagef("--index decides the kept rows again, and this run wrote neither kept nor annotated: leave --index out, or compare two runs with filter diff")
		}
	}
	p, err := v.policy(ctx, options.Policy)
	if err != nil {
		return err
	}
	index, err := robotsindex.Open(ctx, options.Index)
	if err != nil {
		return err
	}
	defer index.Close()
	if err := index.Fetch(); err != nil {
		return err
	}
	v.OtherIndex = index.Info().Identity != settings.Index
	decider := policy.NewDecider(p, index)
	return ordered.Each(ctx, len(v.manifest.Inputs), options.Workers, func(ctx context.Context, i int) error {
		return v.decideFile(ctx, decider, &v.manifest.Inputs[i], kind)
	})
}

func (v *verifier) policy(ctx context.Context, name string) (*policy.Policy, error) {
	if name == "" {
		p, err := v.storedPolicy(ctx, v.manifest.Policy)
		if err != nil {
			return nil, fmt.Errorf("%w: name the policy's file with --policy", err)
		}
		return p, nil
	}
	p, err := LoadPolicy(ctx, name)
	if err == nil && p.Hash() != v.manifest.Policy.SHA256 {
		return nil, checkf("%s is not the policy of this run", name)
	}
	return p, err
}

func (v *verifier) decideFile(ctx context.Context, decider *policy.Decider, in *audit.Input, kind sinks.Kind) error {
	file, err := v.output(ctx, in, kind)
	if err != nil {
		return err
	}
	request := sources.Request{Layout: v.manifest.Settings.Layout, Like: in}
	if kind == sinks.Annotated {
		request.Extra = []string{v.manifest.Settings.ColumnPrefix + "keep"}
	}
	corpus, err := sources.Open(ctx, file, request)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Rel, err)
	}
	defer corpus.Close()
	var decided, wrong int64
	var example string
	err = corpus.Scan(ctx, func(pages *sources.Pages) (bool, error) {
		err := decider.DecideRows(ctx, &pages.Rows)
		for row := 0; row < len(pages.URLs) && err == nil; row++ {
			if kind == sinks.Annotated && pages.Extra[0] != nil && !isTrue(pages.Extra[0][row]) {
				continue
			}
			if decided++; !pages.Rulings[pages.Index[row]].Keep {
				wrong, example = wrong+1, cmp.Or(example, plain.Cut(pages.URLs[row], 200))
			}
		}
		return true, err
	})
	if wrong > 0 {
		v.problem("%s keeps %s that the policy would drop, such as %q", file.Rel, plain.Count(wrong, "row"), example)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Redecided += decided
	return err
}
