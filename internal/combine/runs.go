package combine

import (
	"context"
	"fmt"
	"io"
	"path"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/storage"
)

// A run is a summary that was found to be the one that its manifest lists.
type run struct {
	audit.Run
	dir           rundir.Dir
	summarySHA256 string
}

func readRun(ctx context.Context, dir rundir.Dir, summaryPath string) (run, error) {
	m, manifestText, err := rundir.Read[rundir.Manifest](ctx, dir, rundir.ManifestPath)
	if err != nil {
		return run{}, err
	}
	summary, summaryText, err := rundir.Read[audit.Summary](ctx, dir, summaryPath)
	if err != nil {
		return run{}, err
	}
	sum := storage.SumOf(summaryText)
	if sum != rundir.SumsByPath(m.Outputs)[rundir.SummaryPath] {
		return run{}, errs.Checkf("%s is not the summary that the run's manifest lists", dir.Join(summaryPath))
	}

	r := run{dir: dir, summarySHA256: sum.SHA256}
	r.Summary = summary
	r.ManifestSHA256 = storage.SumOf(manifestText).SHA256
	return r, nil
}

// copyTo copies the manifest and the summary, as they were read.
func (r *run) copyTo(ctx context.Context, create creator) error {
	for _, file := range []struct{ rel, sha256 string }{
		{rundir.ManifestPath, r.ManifestSHA256},
		{rundir.SummaryPath, r.summarySHA256},
	} {
		err := create(r.Copy+"/"+path.Base(file.rel), func(w io.Writer) error {
			sum, err := r.dir.Store.Copy(ctx, w, r.dir.Join(file.rel))
			if err == nil && sum.SHA256 != file.sha256 {
				return fmt.Errorf("%s changed while it was read: run the command again", r.dir.Join(file.rel))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A likeness is something that two copies of an input may have in common.
type likeness struct {
	text       string
	size, rows int64
}

// likenesses include the name, since a file on a disk and its copy in a bucket have no hash in common.
func likenesses(in *audit.Input) []likeness {
	all := []likeness{
		{text: in.Fingerprint, size: in.Size},
		{text: path.Base(in.Path), size: in.Size, rows: in.Rows.Read},
	}
	if in.Contents != "" {
		all = append(all, likeness{text: in.Contents})
	}
	return all
}

// mayBeSame is asked of inputs that have a likeness. They count as the same unless the runs' records tell them apart.
func mayBeSame(a, b *audit.Input) bool {
	identity := func(in *audit.Input) rundir.Identity {
		return rundir.Identity{Source: in.Source, Size: in.Size, Fingerprint: in.Fingerprint, Contents: in.Contents}
	}
	sameContents := a.Contents != "" && a.Contents == b.Contents
	return sameContents || rundir.CompareInputs(identity(a), identity(b)) != rundir.Different
}

type readInput struct {
	*audit.Input
	by *run
}

// seenInputs holds the inputs of the runs so far.
type seenInputs map[likeness][]readInput

func (s seenInputs) add(in readInput) error {
	for _, like := range likenesses(in.Input) {
		for _, other := range s[like] {
			if other.by != in.by && mayBeSame(other.Input, in.Input) {
				return errs.Usagef("%s read %s and %s read %s, which is the same input as far as their reports show: "+
					"its rows would count twice. Leave one run out, or run it again without that input",
					other.by.dir, other.Source, in.by.dir, in.Source)
			}
		}
		s[like] = append(s[like], in)
	}
	return nil
}

// refuseRepeats fails if two runs have an input in common. One without rows adds nothing, and may repeat.
func refuseRepeats(runs []run) error {
	seen := seenInputs{}
	for i := range runs {
		inputs := runs[i].Summary.Provenance.Inputs
		for j := range inputs {
			if inputs[j].Rows.Read == 0 {
				continue
			}
			if err := seen.add(readInput{&inputs[j], &runs[i]}); err != nil {
				return err
			}
		}
	}
	return nil
}
