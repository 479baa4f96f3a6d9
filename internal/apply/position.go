package apply

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sources"
)

const noPartner = -1

// partners returns, for each derived file, which of the run's inputs has its stem.
func (a *applier) partners() []int {
	byStem := map[string]int{}
	for i, in := range a.run.manifest.Inputs {
		byStem[sources.NamesOf(in.Path).Stem] = i
	}

	partners := make([]int, len(a.files))
	for i, file := range a.files {
		partners[i] = noPartner
		// The stem of a tar file keeps .tar, which the same shard in another format lacks.
		for _, stem := range []string{file.Stem, file.Stem + ".tar", strings.TrimSuffix(file.Stem, ".tar")} {
			if partner, ok := byStem[stem]; ok {
				partners[i] = partner
				break
			}
		}
	}
	return partners
}

// unpaired names the run's inputs that have rows and no derived file.
func (a *applier) unpaired() (paths []string) {
	paired := map[int]bool{}
	for _, partner := range a.partners() {
		paired[partner] = true
	}
	for i, in := range a.run.manifest.Inputs {
		if !paired[i] && rundir.DecidedRows(&in) > 0 {
			paths = append(paths, in.Path)
		}
	}
	return paths
}

func (a *applier) pairByPosition() (chooser, error) {
	partners := a.partners()
	for i, partner := range partners {
		if partner == noPartner {
			return nil, errs.InFile(a.files[i].Name, a.errNoPartner(&a.files[i]))
		}
	}
	choose := func(ctx context.Context, i int) (*rowChoice, error) {
		chosen, err := a.run.choiceOf(ctx, partners[i])
		if err != nil {
			return nil, err
		}
		return chosen, a.checkOrder(ctx, &a.files[i], partners[i], &chosen.keep)
	}
	return choose, nil
}

func (a *applier) errNoPartner(file *sources.File) error {
	var paths []string
	for _, in := range a.run.manifest.Inputs {
		paths = append(paths, in.Path)
	}
	return fmt.Errorf("no input of the run is named %s with some ending (it has %s): "+
		"name the folder below which the paths are the same, or pair the rows with --id-column",
		file.Stem, humanize.List(paths, 3))
}

// choiceOf reads the verdicts on one input.
func (r *decidedRun) choiceOf(ctx context.Context, i int) (*rowChoice, error) {
	file := r.verdicts[i]
	verdicts, err := sources.NewCursor(ctx, file, r.keepColumn())
	if err != nil {
		return nil, errs.InFile(file.Name, err)
	}
	defer verdicts.Close()

	var keep bitmap
	for {
		err := verdicts.Next()
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, errs.InFile(file.Name, err)
		}
		keep.add(rundir.IsTrue(verdicts.Text(0)))
	}
	if err := r.checkCounts(i, keep.size, keep.count()); err != nil {
		return nil, err
	}

	mismatch := func(rows int64) error { return errRowCount(rows, &r.manifest.Inputs[i]) }
	return &rowChoice{keep: keep, mismatch: mismatch}, r.dir.Store.CheckUnchanged(ctx, file.Info)
}

func errRowCount(rows int64, in *audit.Input) error {
	var note string
	switch {
	case rows == in.Rows.Kept:
		note = ", and kept as many as this file has"
	case in.Rows.Rejected > 0:
		note = fmt.Sprintf(", besides %s that it set aside", humanize.Count(in.Rows.Rejected, "bad line"))
	}
	return fmt.Errorf("it has %s, but the run decided %s of %s%s: by position they must be the same rows "+
		"in the same order, so pair them with --id-column",
		humanize.Count(rows, "row"), humanize.Count(rundir.DecidedRows(in), "row"),
		in.Path, note)
}
