// Package pipeline runs whole jobs: Run filters a corpus, and AddToIndex builds an index.
package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// Job is a run over a corpus. Names may be local or s3://, and for reading https://.
type Job struct {
	// Inputs are files, folders or globs.
	Inputs []string
	// FilesFrom names a text file that lists more inputs, one a line.
	FilesFrom string
	Out       string
	// Index is an index's folder. Robots instead names sources for an index that lasts for this run.
	Index     string
	Robots    []string
	FetchedAt string // for Robots
	// Policy is a preset or a file. The default is standard.
	Policy string
	// DropLists and KeepLists name more overrides: CSV files, or lists of hosts and URL prefixes.
	DropLists, KeepLists []string
	// Write lists kept, dropped, annotated, verdicts, attributes and evidence, or none.
	// The default is kept and verdicts.
	Write []string
	// ColumnPrefix defaults to "robots_".
	ColumnPrefix string
	sources.Layout

	// SkipBad sends the lines that are no rows to rejected/.
	SkipBad bool
	// SkipEmpty writes no kept file that would have no rows.
	SkipEmpty bool
	// Overwrite removes an earlier run from Out.
	Overwrite bool
	// Update brings an earlier run in Out up to this job, and redoes only what that takes.
	Update bool
	// Prune lets Update remove the outputs of inputs that are gone.
	Prune bool
	// MaxUnknown, if set, is the share of rows with no capture consulted above which the run ends with ErrCheck.
	MaxUnknown *float64
	// MaxStale is the same for the rows whose evidence is stale.
	MaxStale *float64
	// Workers defaults to the number of cores.
	Workers int
	// ExtraMemory, in bytes, is added to what the machine, its cgroup or GOMEMLIMIT allows. It changes no output.
	ExtraMemory int64
	// Shard, from 0, is this process's part if Shards is not 0. Report then ends the run.
	Shard, Shards int
	// OnProgress, if set, is called often, but never twice at once.
	OnProgress func(Progress)
	// Store, if set, is how files are reached.
	Store *storage.Store
	// FetchFrom, if set, is the --from of the fetch command that warnings suggest. It changes no verdict.
	FetchFrom string
}

func (j *Job) fillDefaults() {
	j.Workers = resolve.Workers(j.Workers)
	j.ColumnPrefix = cmp.Or(j.ColumnPrefix, resolve.DefaultPrefix)
	j.Store = cmp.Or(j.Store, storage.Default).ForProcesses(j.Shards)
}

// Validate fails with ErrUsage if the job's options are wrong. It reads no file.
func (j *Job) Validate() error {
	switch {
	case len(j.Inputs) == 0 && j.FilesFrom == "":
		return errs.Usagef("name the corpus: one or more files, folders or globs")
	case (j.Index == "") == (len(j.Robots) == 0):
		return errs.Usagef("give either --index, or --robots for an index that lasts for this run, " +
			"or --fetch to get the evidence first")
	case j.Shards < 0 || j.Shard < 0 || j.Shard >= max(j.Shards, 1):
		return errs.Usagef("there is no shard %d/%d: shards count from 0", j.Shard, j.Shards)
	case j.Update && j.Overwrite:
		return errs.Usagef("--update builds on the earlier run, and --overwrite removes it: give one of them")
	case j.Prune && !j.Update:
		return errs.Usagef("--prune removes outputs during an update: give --update too")
	case j.Shards > 1 && j.Overwrite:
		return errs.Usagef("--overwrite would have the shards remove each other's work: " +
			"empty the output folder first, or choose another")
	case j.Shards > 0 && j.Index == "" && j.writesEvidence():
		return errs.Usagef("filter report copies the evidence of shards, and by then the index of --robots is gone: " +
			"build one with filter index add, and give --index")
	}
	if err := storage.CheckName(j.Out); err != nil {
		return err
	}
	if err := storage.CheckWritable(j.Out); err != nil {
		return errs.Usagef("%w", err)
	}
	if err := j.Check(); err != nil {
		return errs.Usagef("%w", err)
	}
	if err := checkLimits(j.limits()); err != nil {
		return err
	}
	_, err := j.kinds()
	return err
}

// kinds returns the kinds of output that the job asks for.
func (j *Job) kinds() ([]sinks.Kind, error) {
	if len(j.Write) == 0 {
		return []sinks.Kind{sinks.Kept, sinks.Verdicts}, nil
	}
	asked := map[sinks.Kind]bool{}
	for _, word := range j.Write {
		kind := sinks.Kind(strings.ToLower(strings.TrimSpace(word)))
		justNone := kind == "none" && len(j.Write) == 1
		known := kind != sinks.Rejected && slices.Contains(sinks.Kinds(), kind)
		if !known && !justNone && !isEvidenceWord(word) {
			return nil, errs.Usagef("--write %s: "+
				"give some of kept, dropped, annotated, verdicts, attributes and evidence, or just none", word)
		}
		asked[kind] = true
	}
	return slices.DeleteFunc(sinks.Kinds(), func(kind sinks.Kind) bool { return !asked[kind] }), nil
}
