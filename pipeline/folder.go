package pipeline

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/storage"
)

// A run's folder is written in this order, so that whatever a file points to is there before it:
//
//	.work/job.json            the job, before anything else
//	.work/overrides.csv       a copy, so that the run can be verified later
//	kept/... verdicts/...     the outputs of one input
//	.work/files/KEY.origins   its counts by origin
//	.work/files/KEY.json      its receipt: the input is finished
//	kept/README.md ...        the cards, once every input is finished
//	report/...
//	manifest.json             the run is whole
//
// Unfinished files wait in .work/tmp, and .work/locks says who holds the folder. KEY.failed marks an input that failed,
// which may be mended or left out without making it another job. update.go has the order of an update.
const (
	workDir       = ".work"
	filesDir      = workDir + "/files"
	locksDir      = workDir + "/locks"
	updateDir     = workDir + "/update"
	jobPath       = workDir + "/job.json"
	overridesPath = workDir + "/overrides.csv"
	shardsPath    = workDir + "/shards.json"
	reportDir     = "report"
	summaryPath   = reportDir + "/" + audit.SummaryName
	changesPath   = reportDir + "/changes.parquet"
	manifestPath  = "manifest.json"
)

// A folder is where a run writes.
type folder struct {
	store *storage.Store
	dir   string
}

func (f folder) String() string       { return f.dir }
func (f folder) at(rel string) string { return storage.Join(f.dir, rel) }
func (f folder) temp() string         { return f.at(workDir + "/tmp") }

// write creates a file below the folder.
func (f folder) write(ctx context.Context, rel string, data []byte) error {
	return f.store.WriteFile(ctx, f.at(rel), f.temp(), data)
}

// scratch names a new local folder for sorting.
func (f folder) scratch() string { return storage.ScratchDir(f.temp()) }

// sweep removes what killed attempts left. Scratch folders have no lock,
// so they go only if no shard can be using them.
func (f folder) sweep(alone bool) {
	f.store.Sweep(f.temp())
	if alone {
		f.store.SweepScratch(f.temp())
	}
}

// A listing has the sizes of a folder's files.
type listing map[string]int64

// list leaves out the hidden files that are not the run's, such as a file browser leaves.
func (f folder) list(ctx context.Context) (listing, error) {
	entries, err := f.store.List(ctx, f.dir)
	files := listing{}
	for _, e := range entries {
		temporary := storage.IsTemporary(e.Rel) || strings.HasPrefix(e.Rel, workDir+"/tmp/")
		if !temporary && path.Base(e.Rel) != ".DS_Store" {
			files[e.Rel] = e.Size
		}
	}
	return files, err
}

func (l listing) has(rel string) bool {
	_, ok := l[rel]
	return ok
}

func (l listing) hasAll(outputs []audit.Output) bool {
	return !slices.ContainsFunc(outputs, func(o audit.Output) bool { return !l.has(o.Path) || l[o.Path] != o.Size })
}

// strays returns the files that ours does not accept, sorted.
func (l listing) strays(ours func(rel string) bool) (strays []string) {
	for rel := range l {
		if !ours(rel) {
			strays = append(strays, rel)
		}
	}
	slices.Sort(strays)
	return strays
}
