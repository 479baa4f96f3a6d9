package pipeline

import (
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// checkFiles holds what is in the folder against the manifest, and the manifest against what its job writes.
func (v *verifier) checkFiles(ctx context.Context) error {
	entries, err := v.dir.store.List(ctx, v.dir.dir)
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

	return ordered.Each(ctx, len(v.manifest.Outputs), 2*v.options.Workers, func(ctx context.Context, i int) error {
		output := &v.manifest.Outputs[i]
		if !present[output.Path] {
			v.problem("%s is missing", output.Path)
			return nil
		}
		sum, err := v.dir.store.Copy(ctx, io.Discard, v.dir.at(output.Path))
		if err == nil && sum != output.Sum {
			v.problem("%s has changed", output.Path)
		}
		return err
	})
}

func (v *verifier) checkState(ctx context.Context) error {
	return v.dir.findDamaged(ctx, v.manifest, func(rel string) { v.problem("%s is damaged", rel) })
}

// findDamaged reads the records in .work, which need not be there. It may call damaged from several goroutines.
func (f folder) findDamaged(ctx context.Context, m *Manifest, damaged func(rel string)) error {
	if err := checkRecord[jobRecord](ctx, f, jobPath, damaged); err != nil {
		return err
	}
	if err := checkRecord[shardsRecord](ctx, f, shardsPath, damaged); err != nil {
		return err
	}
	return storage.Each(ctx, len(m.Inputs), func(ctx context.Context, i int) error {
		return checkRecord[receipt](ctx, f, checkpointPath(&m.Inputs[i]), damaged)
	})
}

func checkRecord[T document](ctx context.Context, f folder, rel string, damaged func(rel string)) error {
	_, _, err := read[T](ctx, f, rel)
	if errors.Is(err, errUnreadable) {
		damaged(rel)
	}
	if absentOrDamaged(err) {
		return nil
	}
	return err
}

var (
	// stateFile matches what failedPath and originsPath give for any input, such as one that was mended.
	stateFile = regexp.MustCompile(`^(\.work/files/[0-9a-f]{32})\.(failed|origins)$`)
	// changesPart matches the changed rows of one input, and its partRecord.
	changesPart = regexp.MustCompile(`^\.work/update/[0-9a-f]{32}/[0-9a-f]{32}\.parquet(\.json)?$`)
	// scratchFile matches a file in a folder that ScratchDir named.
	scratchFile = regexp.MustCompile(`^\.work/tmp/[A-Z2-7]{26}/`)
)

// unlisted returns the files of a whole run's folder that are not the run's,
// and apart from them those that an interrupted attempt left.
func (m *Manifest) unlisted(entries []storage.Entry) (foreign, unfinished []string) {
	own := (&jobRecord{Inputs: m.Inputs}).stateFiles()
	for _, rel := range []string{manifestPath, jobPath, overridesPath} {
		own[rel] = true
	}
	for _, output := range m.Outputs {
		own[output.Path] = true
	}
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Rel] = true
	}

	for _, entry := range entries {
		rel := entry.Rel
		state := stateFile.FindStringSubmatch(rel)
		temporary := strings.HasPrefix(rel, workDir+"/") && storage.IsTemporary(rel)
		switch {
		case own[rel]:
		case changesPart.MatchString(rel):
		case state != nil && present[state[1]+".failed"]:
		case temporary && entry.Size == 0:
		case temporary || scratchFile.MatchString(rel):
			unfinished = append(unfinished, rel)
		default:
			foreign = append(foreign, rel)
		}
	}
	return foreign, unfinished
}

func (v *verifier) checkUnlisted(entries []storage.Entry) {
	foreign, unfinished := v.manifest.unlisted(entries)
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
	written := map[string]bool{changesPath: true}
	for _, name := range audit.ReportNames() {
		written[reportDir+"/"+name] = true
	}
	for i := range v.manifest.Inputs {
		in := &v.manifest.Inputs[i]
		kinds := v.kindsOf(in)
		if in.Rows.Rejected > 0 {
			kinds = append(kinds, sinks.Rejected)
		}
		for _, kind := range kinds {
			written[outputPath(in, kind)] = true
			v.checkListing(in, kind)
		}
	}
	v.checkCarried(written)
	for rel := range v.listed {
		if !written[rel] {
			v.problem("%s lists %s, which this job does not write", manifestPath, rel)
		}
	}
}

// kindsOf returns the kinds that the job asks for, less one that it skips for this input.
func (v *verifier) kindsOf(in *audit.Input) []sinks.Kind {
	return slices.DeleteFunc(slices.Clone(v.target.Kinds), func(kind sinks.Kind) bool {
		return v.manifest.Settings.skips(in, kind)
	})
}

func (v *verifier) checkListing(in *audit.Input, kind sinks.Kind) {
	rel := outputPath(in, kind)
	switch output := v.listed[rel]; {
	case output == nil:
		v.problem("%s leaves out %s, which this job writes", manifestPath, rel)
	case output.Rows == nil || *output.Rows != rowsOf(in, kind):
		v.problem("%s and its input disagree on the rows in %s", rel, manifestPath)
	}
}

// rowsOf is how many rows an output of the input should have.
func rowsOf(in *audit.Input, kind sinks.Kind) int64 {
	switch kind {
	case sinks.Kept:
		return in.Rows.Kept
	case sinks.Dropped:
		return in.Rows.Dropped
	case sinks.Rejected:
		return in.Rows.Rejected
	default:
		return in.Rows.Kept + in.Rows.Dropped
	}
}
