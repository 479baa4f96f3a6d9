package pipeline

// This file makes report/changes.parquet. Before an input's verdicts are replaced, those of the last whole run are
// copied into .work. Package diff compares the new ones with them as they come, and the changed rows are stored as
// a part, before the input's checkpoint. The step that ends the run joins the parts, and needs no corpus for that.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rowfile"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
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

// partPath is the place of an input's changed rows, if it has any. Its record is at recordPath, and is written last.
func (c *changeLog) partPath(in *audit.Input) string {
	return c.partsDir + "/" + rundir.StateKey(in) + ".rows"
}

func (c *changeLog) recordPath(in *audit.Input) string { return c.partPath(in) + ".json" }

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

// whyNotWhole is empty if the parts hold every change. A list that lacks some would look like a whole one.
func (c *changeLog) whyNotWhole(files rundir.Listing) string {
	if c.base == nil {
		return "the earlier run was not whole"
	}
	var lacking []string
	for i := range c.job.Inputs {
		in := &c.job.Inputs[i]
		if c.mayFlip(in) && !files.Has(c.recordPath(in)) {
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

// A part is the changed rows of one input.
type part struct {
	in *audit.Input
	rundir.PartRecord
}

// readParts returns those that have rows, in the order of the inputs. It is given the inputs as they were read.
func (c *changeLog) readParts(ctx context.Context, inputs []audit.Input) ([]part, error) {
	parts := make([]part, len(inputs))
	err := ordered.EachIO(ctx, len(inputs), func(ctx context.Context, i int) error {
		if !c.compares(&inputs[i]) {
			return nil
		}
		record, _, err := rundir.Read[rundir.PartRecord](ctx, c.out, c.recordPath(&inputs[i]))
		if err != nil {
			return err
		}
		parts[i] = part{&inputs[i], *record}
		return c.checkPart(ctx, &parts[i])
	})
	return slices.DeleteFunc(parts, func(p part) bool { return p.Size == 0 }), err
}

// checkPart holds a part against its checksum.
func (c *changeLog) checkPart(ctx context.Context, p *part) error {
	if p.Size == 0 {
		return nil
	}
	intact, _, err := c.out.Intact(ctx, []audit.Output{{Path: c.partPath(p.in), Sum: p.Sum}}, nil)
	if err != nil || intact {
		return err
	}
	return fmt.Errorf("%s: %w: restore it, or remove %s and run the command again to go without %s",
		c.out.Join(c.partPath(p.in)), rundir.ErrDamaged, c.out.Join(c.recordPath(p.in)), rundir.ChangesPath)
}

// join writes the parts as one file.
func (c *changeLog) join(ctx context.Context, parts []part) (audit.Output, error) {
	var files []storage.Info
	for _, p := range parts {
		files = append(files, storage.Info{Name: c.out.Join(c.partPath(p.in)), Size: p.Size})
	}

	name := c.out.Join(rundir.ChangesPath)
	create, _ := format.WriterFor(rundir.ChangesPath)
	sum, err := c.out.Store.WriteSummed(ctx, name, c.out.TempDir(), func(w io.Writer) error {
		rows := create(w, diff.Fields)
		if err := rowfile.Copy(ctx, rows, c.out.Store, files); err != nil {
			return err
		}
		return rows.Close()
	})
	return audit.Output{Path: rundir.ChangesPath, Sum: sum}, err
}
