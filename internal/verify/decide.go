package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/allowance"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// A reverifier decides a run's rows again, as far as the index and the inputs at hand allow.
type reverifier struct {
	verifier *verifier
	manifest *rundir.Manifest
	policy   *policy.Policy
	decider  *origincache.Decider
	inputs   *rundir.InputFinder

	// These are guarded by the verifier's mu.
	counts    audit.Counts // of the inputs that were replayed
	recounted int          // inputs whose counts are all in counts
	absent    []error      // inputs that were wanted and not at hand, each with the cause
	undecided int          // inputs of which no row could be decided
}

// checkData holds the data files against the summary, and with an index against the verdicts that it gives.
func (v *verifier) checkData(ctx context.Context) error {
	if !v.hasIndex() {
		return v.checkRows(ctx)
	}
	p, err := v.loadPolicy(ctx)
	if err != nil && v.onlyByDefault() && !errs.OfStorage(err) {
		v.warn("No row was decided again: %v.", err)
		return v.checkRows(ctx)
	}
	if err != nil {
		return err
	}
	inputs, err := rundir.NewInputFinder(ctx, v.dir.Store, v.options.Inputs)
	if err != nil {
		return err
	}
	dir := cmp.Or(v.options.Index, v.dir.Join(rundir.EvidenceDir))
	index, err := robotsindex.Folder{Store: v.dir.Store, Dir: dir}.Open(ctx)
	if err != nil {
		return err
	}
	defer index.Close()
	if err := index.Fetch(); err != nil {
		return err
	}
	v.result.OtherIndex = !v.manifest.IsOwnIndex(index)
	v.result.WithIndex = true

	r := &reverifier{
		verifier: v,
		manifest: v.manifest,
		policy:   p,
		decider:  origincache.New(p, index),
		inputs:   inputs.Of(v.dir, v.manifest),
	}
	r.decider.SetMemory(allowance.ForOrigins(v.options.Workers, 0))
	return r.decideAll(ctx)
}

// decideAll reads the outputs only where it cannot make the very same bytes again.
func (r *reverifier) decideAll(ctx context.Context) error {
	v := r.verifier
	rest, err := r.reproduceAll(ctx)
	if err != nil {
		return err
	}
	if r.recounted < len(r.manifest.Inputs) {
		if err := v.checkRows(ctx); err != nil || len(v.result.Problems) > 0 {
			return err
		}
	}

	size := func(i int) int64 { return rest[i].Size }
	err = ordered.EachFile(ctx, len(rest), v.options.Workers, size, func(ctx context.Context, i int) error {
		return r.decideInput(ctx, rest[i])
	})
	if err != nil {
		return err
	}
	return r.conclude()
}

// onlyByDefault reports whether no option asks for rows to be decided again. What that lacks is then only a warning.
func (v *verifier) onlyByDefault() bool {
	return v.options.Index == "" && v.options.Policy == "" && len(v.options.Inputs) == 0
}

func (v *verifier) loadPolicy(ctx context.Context) (*policy.Policy, error) {
	name := v.options.Policy
	if name == "" {
		p, err := v.dir.StoredPolicy(ctx, v.manifest.Policy)
		if err != nil {
			return nil, fmt.Errorf("%w: name the policy's file with --policy, and any lists as the run did", err)
		}
		return p, nil
	}
	p, err := resolve.Policy(ctx, v.dir.Store, name)
	if err != nil {
		return nil, err
	}
	p, err = resolve.WithLists(ctx, v.dir.Store, p, v.options.DropLists, v.options.KeepLists)
	if err == nil && p.Hash() != v.manifest.Policy.SHA256 {
		return nil, errs.Checkf("%s is not the policy of this run, or the run had other lists", name)
	}
	return p, err
}

// decideInput takes the most thorough way that is open.
func (r *reverifier) decideInput(ctx context.Context, in *audit.Input) error {
	settings := &r.manifest.Settings
	hasRows := settings.Writes(sinks.Kept) || settings.Writes(sinks.Annotated)
	var file *sources.File
	if !r.verifier.result.OtherIndex || !hasRows {
		file = r.findInput(ctx, in)
	}
	switch {
	case file != nil && !r.verifier.result.OtherIndex:
		return r.compareRows(ctx, in, file)
	case settings.Writes(sinks.Kept):
		return r.decideOutput(ctx, in, sinks.Kept)
	case settings.Writes(sinks.Annotated):
		return r.decideOutput(ctx, in, sinks.Annotated)
	case file != nil && settings.Writes(sinks.Verdicts):
		return r.decideKept(ctx, in, file, sinks.Verdicts)
	case file != nil && settings.Writes(sinks.Attributes):
		return r.decideKept(ctx, in, file, sinks.Attributes)
	}
	r.verifier.mu.Lock()
	defer r.verifier.mu.Unlock()
	r.undecided++
	return nil
}

// findInput returns nil for an input that is not at hand, and notes why.
func (r *reverifier) findInput(ctx context.Context, in *audit.Input) *sources.File {
	file, err := r.inputs.Find(ctx, in)
	if err != nil {
		r.verifier.mu.Lock()
		defer r.verifier.mu.Unlock()
		r.absent = append(r.absent, fmt.Errorf("%s (%w)", in.Path, err))
	}
	return file
}

func (r *reverifier) decideOutput(ctx context.Context, in *audit.Input, kind sinks.Kind) error {
	if r.manifest.Settings.Skips(in, kind) {
		return nil
	}
	file, err := r.verifier.dir.TableAt(ctx, rundir.OutputPath(in, kind))
	if err != nil {
		return err
	}
	return r.decideKept(ctx, in, file, kind)
}

// keptRows counts the rows that a run kept, by what they come to now.
type keptRows struct {
	decided, unknown, dropped int64
	example                   string // of the dropped
}

func (k *keptRows) add(pages *sources.Pages, row int) {
	ruling := &pages.Rulings[pages.Index[row]]
	k.decided++
	if ruling.Evidence == policy.NoEvidence {
		k.unknown++
	}
	if !ruling.Keep {
		k.dropped++
		k.example = cmp.Or(k.example, humanize.Cut(pages.URLs[row], 200))
	}
}

func (r *reverifier) addKept(kept *keptRows) {
	r.verifier.mu.Lock()
	defer r.verifier.mu.Unlock()
	r.verifier.result.Redecided += kept.decided
	r.verifier.result.Unknown += kept.unknown
}

// decideKept decides the rows of file that the output of this kind gives as kept.
func (r *reverifier) decideKept(ctx context.Context, in *audit.Input, file *sources.File, kind sinks.Kind) error {
	wasKept := func() (bool, error) { return true, nil }
	column, keeps := r.verifier.keepMarks(kind)
	if column != "" {
		marks, err := r.verifier.dir.ReadOutput(ctx, in, kind, r.manifest.Settings.CSVEscape, column)
		if err != nil {
			return err
		}
		defer marks.Close()
		wasKept = func() (bool, error) {
			if err := marks.Next(); err != nil {
				return false, fmt.Errorf("its verdicts break off after row %d: %s", marks.Row, err.Error())
			}
			return keeps(marks.Text(0)), nil
		}
	}
	if rundir.RowsOf(in, kind) == 0 {
		return nil
	}

	kept, err := r.scanKept(ctx, in, file, wasKept)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Rel, err)
	}
	if kept.dropped > 0 {
		r.verifier.problem("%s keeps %s that the policy would drop, such as %q",
			rundir.OutputPath(in, kind), humanize.Count(kept.dropped, "row"), kept.example)
	}
	r.addKept(kept)
	return nil
}

// scanKept calls wasKept once for each row, in order.
func (r *reverifier) scanKept(
	ctx context.Context, in *audit.Input, file *sources.File, wasKept func() (bool, error),
) (*keptRows, error) {
	request := sources.Request{Layout: r.manifest.Settings.Layout, Like: rundir.SourceInput(in)}
	corpus, err := sources.Open(ctx, file, request)
	if err != nil {
		return nil, err
	}
	defer corpus.Close()

	kept := &keptRows{}
	return kept, corpus.Scan(ctx, func(pages *sources.Pages) (bool, error) {
		if err := r.decider.DecideRows(ctx, &pages.Rows); err != nil {
			return false, err
		}
		for row := range pages.URLs {
			was, err := wasKept()
			if err != nil {
				return false, err
			}
			if was {
				kept.add(pages, row)
			}
		}
		return true, nil
	})
}

// conclude checks the summary if every input was counted again, and says what was left unchecked.
func (r *reverifier) conclude() error {
	inputs := len(r.manifest.Inputs)
	slices.SortFunc(r.absent, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	if r.undecided > 0 && r.undecided == inputs && !r.verifier.onlyByDefault() {
		return r.nothingDecided()
	}
	if r.recounted == inputs {
		for _, name := range r.verifier.summary.Unfounded(&r.counts) {
			r.verifier.problem("%s: %s does not follow from the inputs", rundir.SummaryPath, name)
		}
	} else if !r.verifier.result.OtherIndex {
		r.verifier.warn("The summary's bytes, tokens, months and groups were not counted again: " +
			"that takes every input, and with --time-from-crawl each at its first place.")
	}

	if r.verifier.result.OtherIndex {
		r.verifier.warn("This is not the index that the run used. " +
			"Only kept rows were decided again, and no verdict compared.")
	}
	if len(r.absent) > 0 {
		r.verifier.warn("The outputs of %d of %s were not compared with the corpus: %v. If it has moved, give --input.",
			len(r.absent), humanize.Count(inputs, "input"), errs.List(r.absent, 5))
	}
	if r.undecided > 0 {
		r.verifier.warn("No row of %s was decided again.", humanize.Count(r.undecided, "input"))
	}
	r.warnOfRelease()
	r.warnOfUnknown()
	return nil
}

// warnOfUnknown is stricter with another index, since the run has warned of its own.
func (r *reverifier) warnOfUnknown() {
	share := humanize.Share(r.verifier.result.Unknown, r.verifier.result.Redecided)
	switch {
	case 2*r.verifier.result.Unknown > r.verifier.result.Redecided:
		r.verifier.warn("Most kept rows are unknown to this index (%s), so it says little about them.", share)
	case r.verifier.result.OtherIndex && 20*r.verifier.result.Unknown > r.verifier.result.Redecided:
		r.verifier.warn("Some kept rows are unknown to this index (%s), so it says little about them.", share)
	}
}

func (r *reverifier) nothingDecided() error {
	if len(r.absent) > 0 {
		return errs.Usagef("this run wrote neither kept nor annotated, so --index needs its inputs: %v. "+
			"Say where they are with --input, or leave --index out", errs.List(r.absent, 5))
	}
	return errs.Usagef("this run did not write which rows it kept: give the index that it used, or leave --index out")
}

func (r *reverifier) warnOfRelease() {
	switch rules := r.manifest.Settings.Rules; {
	case rules < rundir.RulesVersion:
		r.verifier.warn("The run was made under version %d of the rules, and this release has version %d. "+
			"A difference may be a correction: run the job again to get today's verdicts.", rules, rundir.RulesVersion)
	case rules > rundir.RulesVersion:
		r.verifier.warn("The run was made under version %d of the rules, and this release has version %d: "+
			"verify it with a newer release.", rules, rundir.RulesVersion)
	}
	if r.verifier.result.Compared > 0 && !r.manifest.SameRelease() {
		r.verifier.warn("Another release wrote the run, so its files were compared by their URLs and verdicts, " +
			"not byte for byte.")
	}
}
