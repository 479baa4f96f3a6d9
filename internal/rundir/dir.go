package rundir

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
//	.work/overrides[-N].csv   a copy of each list, so that the run can be verified later
//	kept/... verdicts/...     the outputs of one input
//	.work/files/KEY.origins   its counts by origin
//	.work/files/KEY.needs     its origins and pages, if the evidence is to be copied
//	.work/files/KEY.json      its checkpoint: the input is finished
//	evidence/...              the copy, once every input is finished
//	kept/README.md ...        the cards
//	report/...
//	manifest.json             the run is whole
//
// Unfinished files wait in .work/tmp, and .work/locks says who holds the folder. KEY.failed marks an input that failed,
// which may be mended or left out without making it another job. pipeline/update.go has the order of an update.
const (
	WorkDir      = ".work"
	FilesDir     = WorkDir + "/files"
	LocksDir     = WorkDir + "/locks"
	UpdateDir    = WorkDir + "/update"
	JobPath      = WorkDir + "/job.json"
	ShardsPath   = WorkDir + "/shards.json"
	ReportDir    = "report"
	SummaryPath  = ReportDir + "/" + audit.SummaryName
	ChangesPath  = ReportDir + "/changes.parquet"
	ManifestPath = "manifest.json"
)

// A Dir is where a run writes.
type Dir struct {
	Store *storage.Store
	Path  string
}

// String is the path.
func (d Dir) String() string { return d.Path }

// Join names a file below the folder.
func (d Dir) Join(rel string) string { return storage.Join(d.Path, rel) }

// TempDir is where unfinished files wait.
func (d Dir) TempDir() string { return d.Join(WorkDir + "/tmp") }

// Write creates a file below the folder.
func (d Dir) Write(ctx context.Context, rel string, data []byte) error {
	return d.Store.WriteFile(ctx, d.Join(rel), d.TempDir(), data)
}

// ScratchDir names a new local folder for sorting.
func (d Dir) ScratchDir() string { return storage.ScratchDir(d.TempDir()) }

// Sweep removes what killed attempts left. Scratch folders have no lock,
// so they go only if no shard can be using them.
func (d Dir) Sweep(alone bool) {
	d.Store.Sweep(d.TempDir())
	if alone {
		d.Store.SweepScratch(d.TempDir())
	}
}

// A Listing has the sizes of a folder's files.
type Listing map[string]int64

// List leaves out the hidden files that are not the run's, such as a file browser leaves.
func (d Dir) List(ctx context.Context) (Listing, error) {
	entries, err := d.Store.List(ctx, d.Path)
	files := Listing{}
	for _, e := range entries {
		temporary := storage.IsTemporary(e.Rel) || strings.HasPrefix(e.Rel, WorkDir+"/tmp/")
		if !temporary && path.Base(e.Rel) != ".DS_Store" {
			files[e.Rel] = e.Size
		}
	}
	return files, err
}

// Has reports whether a file is there.
func (l Listing) Has(rel string) bool {
	_, ok := l[rel]
	return ok
}

// HasAll reports whether every output is there, with its size.
func (l Listing) HasAll(outputs []audit.Output) bool {
	return !slices.ContainsFunc(outputs, func(o audit.Output) bool { return !l.Has(o.Path) || l[o.Path] != o.Size })
}

// Strays returns the files that ours does not accept, sorted.
func (l Listing) Strays(ours func(rel string) bool) (strays []string) {
	for rel := range l {
		if !ours(rel) {
			strays = append(strays, rel)
		}
	}
	slices.Sort(strays)
	return strays
}
