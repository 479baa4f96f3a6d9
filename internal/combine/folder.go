package combine

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/storage"
)

// A manifest is the manifest.json of a combined audit. It is written last.
type manifest struct {
	Format   int            `json:"format"`
	Combined bool           `json:"combined"`
	Tool     string         `json:"tool"`
	Layout   int            `json:"layout"`
	Runs     []listedRun    `json:"runs"`
	OwnCrawl []string       `json:"own_crawl,omitempty"`
	Rows     audit.Rows     `json:"rows"`
	Outputs  []audit.Output `json:"outputs"`
}

type listedRun struct {
	Name           string `json:"name"`
	ManifestSHA256 string `json:"manifest_sha256"`
}

func (m *manifest) write(ctx context.Context, dir rundir.Dir) (storage.Sum, error) {
	slices.SortFunc(m.Outputs, rundir.ByPath)
	text, err := json.MarshalIndent(m, "", " ")
	if err != nil {
		return storage.Sum{}, err
	}
	text = append(text, '\n')
	return storage.SumOf(text), dir.Write(ctx, rundir.ManifestPath, text)
}

func readManifest(ctx context.Context, dir rundir.Dir) (*manifest, error) {
	text, err := dir.Store.ReadFile(ctx, dir.Join(rundir.ManifestPath))
	if err != nil {
		return nil, err
	}
	m := &manifest{}
	err = json.Unmarshal(text, m)
	return m, err
}

// Holds reports whether a folder has a manifest that can be read, and is that of a combined audit.
func Holds(ctx context.Context, store *storage.Store, out string) bool {
	m, err := readManifest(ctx, rundir.Dir{Store: store, Path: out})
	return err == nil && m.Combined
}

func inReport(name string) string { return rundir.ReportDir + "/" + name }

// copyDir is the folder for the copies of a run, counted from 0.
func copyDir(run int) string { return inReport(fmt.Sprintf("runs/%03d", run+1)) }

var copyPattern = regexp.MustCompile(`^report/runs/\d+/(manifest|summary)\.json$`)

func isOwnFile(rel string) bool {
	name, inside := strings.CutPrefix(rel, inReport(""))
	isReport := inside && (slices.Contains(audit.ReportNames(), name) || name == audit.OwnDomainsName)
	return isReport || rel == rundir.ManifestPath || copyPattern.MatchString(rel)
}

// listFiles leaves out the locks.
func listFiles(ctx context.Context, dir rundir.Dir) (rundir.Listing, error) {
	files, err := dir.List(ctx)
	maps.DeleteFunc(files, func(rel string, _ int64) bool { return strings.HasPrefix(rel, rundir.LocksDir+"/") })
	return files, err
}

// replaceable returns the folder's files, the manifest first and the copies last. It fails unless they are those of
// a combined audit, which may be unfinished: the copies tell, since they are also written first.
func replaceable(ctx context.Context, dir rundir.Dir) ([]string, error) {
	files, err := listFiles(ctx, dir)
	if err != nil {
		return nil, err
	}
	copies := files.Strays(func(rel string) bool { return !copyPattern.MatchString(rel) })
	others := files.Strays(copyPattern.MatchString)
	foreign := files.Strays(func(rel string) bool { return len(copies) > 0 && isOwnFile(rel) })
	if len(foreign) > 0 {
		return nil, errs.Usagef("%s holds files that are no part of a combined audit (%s): choose another --out",
			dir, humanize.List(foreign, 3))
	}
	return slices.Concat(others, copies), nil
}

func removeEarlier(ctx context.Context, dir rundir.Dir) error {
	files, err := replaceable(ctx, dir)
	if err != nil {
		return err
	}
	for _, rel := range files {
		if err := dir.Store.Remove(ctx, dir.Join(rel)); err != nil {
			return err
		}
	}
	dir.Sweep(true)
	return nil
}
