package verify

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// checkFiles holds what is in the folder against the manifest, and the manifest against what its job writes.
func (v *verifier) checkFiles(ctx context.Context) error {
	entries, err := v.listFiles(ctx)
	if err != nil {
		return err
	}
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Rel] = true
	}
	v.checkUnlisted(entries)
	v.checkListed()
	if err := v.checkState(ctx); err != nil {
		return err
	}

	outputs := slices.DeleteFunc(slices.Clone(v.manifest.Outputs), func(o audit.Output) bool {
		return v.options.ReportOnly && !inReport(o.Path)
	})
	v.result.Files = len(outputs)
	v.hintAtReportOnly(outputs, present)
	size := func(i int) int64 { return outputs[i].Size }
	return ordered.EachFile(ctx, len(outputs), 2*v.options.Workers, size, func(ctx context.Context, i int) error {
		output := &outputs[i]
		if !present[output.Path] {
			v.problem("%s is missing", output.Path)
			return nil
		}
		sum, err := v.dir.Store.Copy(ctx, io.Discard, v.dir.Join(output.Path))
		if err == nil && sum != output.Sum {
			v.problem("%s has changed", output.Path)
		}
		return err
	})
}

// listFiles gives the files that are to be checked, each by its place in the run's folder.
func (v *verifier) listFiles(ctx context.Context) ([]storage.Entry, error) {
	if !v.options.ReportOnly {
		return v.dir.Store.List(ctx, v.dir.Path)
	}
	entries, err := v.dir.Store.List(ctx, v.dir.Join(rundir.ReportDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for i := range entries {
		entries[i].Rel = rundir.ReportDir + "/" + entries[i].Rel
	}
	return entries, err
}

func (v *verifier) hintAtReportOnly(outputs []audit.Output, present map[string]bool) {
	data := slices.DeleteFunc(slices.Clone(outputs), func(o audit.Output) bool { return inReport(o.Path) })
	if len(data) > 0 && !slices.ContainsFunc(data, func(o audit.Output) bool { return present[o.Path] }) {
		v.warn("The folder has none of the run's data files. To check a report alone, give --report-only.")
	}
}

func (v *verifier) checkState(ctx context.Context) error {
	if v.options.ReportOnly {
		return nil
	}
	return v.dir.FindDamaged(ctx, v.manifest, func(rel string) { v.problem("%s is damaged", rel) })
}

func (v *verifier) checkUnlisted(entries []storage.Entry) {
	foreign, unfinished := v.manifest.Unlisted(entries)
	for _, rel := range foreign {
		v.problem("%s is unlisted", rel)
	}
	if len(unfinished) > 0 {
		v.warn("An interrupted attempt left files that were not checked, and may hold dropped rows. "+
			"Remove them before you hand the folder over: %s.", humanize.List(unfinished, 5))
	}
}

// checkListed makes sure that listing a file is not enough to make it the run's, nor leaving one out to lose it.
func (v *verifier) checkListed() {
	written := map[string]bool{rundir.ChangesPath: true}
	for _, name := range audit.ReportNames() {
		written[rundir.ReportDir+"/"+name] = true
	}
	for i := range v.manifest.Inputs {
		in := &v.manifest.Inputs[i]
		kinds := v.kindsOf(in)
		if in.Rows.Rejected > 0 {
			kinds = append(kinds, sinks.Rejected)
		}
		for _, kind := range kinds {
			written[rundir.OutputPath(in, kind)] = true
			v.checkListing(in, kind)
		}
	}
	v.checkCarried(written)
	for rel := range v.listed {
		isEvidence := v.manifest.Evidence != "" && rundir.IsEvidence(rel)
		if !written[rel] && !isEvidence {
			v.problem("%s lists %s, which this job does not write", rundir.ManifestPath, rel)
		}
	}
}

// kindsOf returns the kinds that the job asks for, less one that it skips for this input.
func (v *verifier) kindsOf(in *audit.Input) []sinks.Kind {
	return slices.DeleteFunc(slices.Clone(v.target.Kinds), func(kind sinks.Kind) bool {
		return v.manifest.Settings.Skips(in, kind)
	})
}

func (v *verifier) checkListing(in *audit.Input, kind sinks.Kind) {
	rel := rundir.OutputPath(in, kind)
	switch output := v.listed[rel]; {
	case output == nil:
		v.problem("%s leaves out %s, which this job writes", rundir.ManifestPath, rel)
	case output.Rows == nil || *output.Rows != rundir.RowsOf(in, kind):
		v.problem("%s and its input disagree on the rows in %s", rel, rundir.ManifestPath)
	}
}

// checkCarried makes the cards again. Another release may word them otherwise, so then only their presence counts.
func (v *verifier) checkCarried(written map[string]bool) {
	texts, err := v.manifest.CardTexts()
	if err != nil {
		v.problem("%s: %v", rundir.ManifestPath, err)
	}
	for rel, text := range texts {
		written[rel] = true
		switch output := v.listed[rel]; {
		case output == nil:
			v.problem("%s leaves out %s, which this job writes", rundir.ManifestPath, rel)
		case v.manifest.SameRelease() && output.Sum != storage.SumOf([]byte(text)):
			v.problem("%s is not the file that this job carries over", rel)
		}
	}
}
