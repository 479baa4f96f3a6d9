package pipeline

// This file makes report/changes.parquet. Before an input's verdicts are replaced, those of the last whole run are
// copied into .work. Afterwards package diff compares the two, and the input's changed rows are stored as a part,
// before its checkpoint. The step that ends the run joins the parts, and needs no corpus for that.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// A changeLog compares a job with the last whole run in its folder. It is safe for concurrent use.
type changeLog struct {
	out  rundir.Dir
	job  *rundir.JobRecord
	base *rundir.Manifest // nil if no run was whole

	inputs       map[string]*audit.Input // the base's, by path
	verdicts     map[string]storage.Sum  // likewise
	sameSettings bool
	// These are named after what they follow from, so an update may change its mind halfway.
	savedDir string
	partsDir string
}

// newChangeLog returns nil for a job that is no update.
func newChangeLog(out rundir.Dir, job *rundir.JobRecord) *changeLog {
	if job.Update == nil {
		return nil
	}
	c := &changeLog{out: out, job: job, base: job.Update.Base}
	if c.base == nil {
		return c
	}

	c.inputs = rundir.InputsByPath(c.base.Inputs)
	c.verdicts = rundir.SumsByPath(c.base.Outputs)
	c.sameSettings = c.base.Settings.Equal(&job.Settings)
	dirFor := func(key string) string { return rundir.UpdateDir + "/" + storage.SumOf([]byte(key)).SHA256[:32] }
	c.savedDir = dirFor(c.base.Job)
	c.partsDir = dirFor(c.base.Job + job.Settings.ID())
	return c
}

// earlierForm returns the input as the last whole run had it, or nil if it is new or has changed.
func (c *changeLog) earlierForm(in *audit.Input) *audit.Input {
	was := c.inputs[in.Path]
	if was == nil || c.job.Update.HasChanged(was, in) {
		return nil
	}
	return was
}

// mayFlip reports whether the input has rows that the two runs can decide differently.
func (c *changeLog) mayFlip(in *audit.Input) bool {
	was := c.earlierForm(in)
	return was != nil && (!c.sameSettings || was.Fingerprint != in.Fingerprint)
}

func (c *changeLog) bothHaveVerdicts() bool {
	return c.base.Settings.Writes(sinks.Verdicts) &&
		c.job.Settings.Writes(sinks.Verdicts)
}

func (c *changeLog) compares(in *audit.Input) bool { return c.mayFlip(in) && c.bothHaveVerdicts() }

// partPath is the place of an input's changed rows. A file of no bytes stands for none.
func (c *changeLog) partPath(in *audit.Input) string {
	return c.partsDir + "/" + rundir.StateKey(in) + ".parquet"
}

const partRecordEnding = ".json"

func (c *changeLog) savedPath(in *audit.Input) string {
	return c.savedDir + "/" + rundir.OutputPath(in, sinks.Verdicts)
}

var errReplaced = errors.New("these are not the verdicts of the last whole run")

// saveVerdicts copies the last whole run's verdicts on an input, if they are still there.
func (c *changeLog) saveVerdicts(ctx context.Context, files rundir.Listing, in *audit.Input) error {
	rel := rundir.OutputPath(in, sinks.Verdicts)
	if !c.compares(in) || !files.Has(rel) || files.Has(c.savedPath(in)) {
		return nil
	}
	err := c.out.Store.Write(ctx, c.out.Join(c.savedPath(in)), c.out.TempDir(), func(w io.Writer) error {
		sum, err := c.out.Store.Copy(ctx, w, c.out.Join(rel))
		if err == nil && sum != c.verdicts[rel] {
			return errReplaced
		}
		return err
	})
	// An attempt that replaces them under this one's hands has saved them first.
	if errors.Is(err, errReplaced) || errors.Is(err, storage.ErrChanged) {
		return nil
	}
	return err
}

// writePart compares the verdicts that were just stored with the saved ones.
// If that cannot be done, it writes nothing, and whyNotWhole names the input.
func (c *changeLog) writePart(ctx context.Context, file *sources.File, in audit.Input, done *rundir.Checkpoint) error {
	if !c.compares(&in) {
		return nil
	}
	part := c.partPath(&in)
	in.Columns = done.Columns
	in.Contents = done.Contents
	in.Rows = done.Counts.Rows()
	was := c.earlierForm(&in)
	written := rundir.SumsByPath(done.Outputs)
	rel := rundir.OutputPath(&in, sinks.Verdicts)
	if was == nil || written[rel] == c.verdicts[rel] {
		return c.out.Write(ctx, part, nil)
	}

	saved := rundir.Dir{Store: c.out.Store, Path: c.out.Join(c.savedDir)}
	before := diff.Side{Dir: saved, Settings: c.base.Settings, Input: *was, Sums: c.verdicts}
	after := diff.Side{Dir: c.out, Settings: c.job.Settings, Input: in, Sums: written}
	for attempt := 1; ; attempt++ {
		sum, err := c.writeRows(ctx, part, func(rows table.Writer) error {
			return diff.WriteChanges(ctx, file, before, after, rows)
		})
		switch {
		case err == nil:
			return c.out.Write(ctx, part+partRecordEnding, rundir.Marshal(&rundir.PartRecord{Sum: sum}))
		case errors.Is(err, rundir.ErrOutputChanged):
			return nil
		case !errors.Is(err, storage.ErrChanged), attempt == maxComparisons:
			return err
		}
	}
}

// maxComparisons allows for other attempts at the same input, which store the same verdicts while they are being read.
const maxComparisons = 4

func (c *changeLog) writeRows(ctx context.Context, rel string, fill func(table.Writer) error) (storage.Sum, error) {
	create, _ := format.WriterFor(rel)
	return c.out.Store.WriteSummed(ctx, c.out.Join(rel), c.out.TempDir(), func(w io.Writer) error {
		rows := create(w, diff.Fields)
		if err := fill(rows); err != nil {
			return err
		}
		return rows.Close()
	})
}

// whyNotWhole is empty if the parts hold every change. A list that lacks some would look like a whole one.
func (c *changeLog) whyNotWhole(files rundir.Listing) string {
	if c.base == nil {
		return "the earlier run was not whole"
	}
	var lacking []string
	for i := range c.job.Inputs {
		in := &c.job.Inputs[i]
		if c.mayFlip(in) && !files.Has(c.partPath(in)) {
			lacking = append(lacking, in.Path)
		}
	}
	switch {
	case len(lacking) == 0:
		return ""
	case !c.bothHaveVerdicts():
		return "only runs that both write verdicts can be compared"
	}
	return "the earlier verdicts on " + humanize.List(lacking, 5) + " are missing or damaged"
}

// join writes the parts as one file, in the order of the inputs.
// It is given the inputs as they were read.
func (c *changeLog) join(
	ctx context.Context, files rundir.Listing, inputs []audit.Input,
) (audit.Output, diff.Change, error) {
	var total diff.Change
	sum, err := c.writeRows(ctx, rundir.ChangesPath, func(rows table.Writer) error {
		for i := range inputs {
			if !c.compares(&inputs[i]) {
				continue
			}
			part := c.partPath(&inputs[i])
			if err := c.checkPart(ctx, files, part); err != nil {
				return err
			}
			if files[part] == 0 {
				continue
			}
			if err := diff.CopyChanges(ctx, c.out, part, rows, &total); err != nil {
				return err
			}
		}
		return nil
	})
	return audit.Output{Path: rundir.ChangesPath, Sum: sum}, total, err
}

// checkPart holds a part against its checksum.
func (c *changeLog) checkPart(ctx context.Context, files rundir.Listing, part string) error {
	if !files.Has(part + partRecordEnding) {
		return nil
	}
	record, _, err := rundir.Read[rundir.PartRecord](ctx, c.out, part+partRecordEnding)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	intact, _, err := c.out.Intact(ctx, []audit.Output{{Path: part, Sum: record.Sum}}, nil)
	if err != nil || intact {
		return err
	}
	return fmt.Errorf("%s: %w: restore it, or remove it and run the command again to go without %s",
		c.out.Join(part), rundir.ErrDamaged, rundir.ChangesPath)
}
