package dataset

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/dataset/delta"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

// A loggedFormat is a kind of table whose log says which of the files in its folder are live.
type loggedFormat struct {
	name    string
	log     string // the folder of the log
	mark    string // what the name of some file in the log contains
	data    string // the folder of the data files, if they have their own
	listing string // Python that gives the live files, if the log is not read
}

const sparkLog = "_spark_metadata"

var loggedFormats = []loggedFormat{
	{name: "a Delta table", log: delta.LogFolder},
	{
		name:    "an Iceberg table",
		log:     "metadata",
		mark:    ".metadata.json",
		data:    "data",
		listing: "[task.file.file_path for task in table.scan().plan_files()] in pyiceberg",
	},
	{name: "a Hudi table", log: ".hoodie", listing: `spark.read.format("hudi").load(path).inputFiles()`},
	{name: "a Spark streaming output", log: sparkLog, listing: "spark.read.load(path).inputFiles()"},
}

// A candidate is a folder that may be a table of some format.
type candidate struct {
	store  *storage.Store
	folder string
	format *loggedFormat
	log    []storage.Entry // empty if it is none
}

// applyLogs leaves out of the files found under name those that a Delta table no longer has.
// It fails if any of them lies in another kind of table with a log.
func applyLogs(ctx context.Context, store *storage.Store, name string, files []File) ([]File, error) {
	candidates := findCandidates(store, name, files)
	err := ordered.EachIO(ctx, len(candidates), func(ctx context.Context, i int) (err error) {
		candidates[i].log, err = candidates[i].listLog(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}

	var deltas []candidate
	for _, s := range candidates {
		switch {
		case len(s.log) == 0:
		case s.format.log == delta.LogFolder:
			deltas = append(deltas, s)
		default:
			if err := s.refuse(ctx, files); err != nil {
				return nil, err
			}
		}
	}
	return keepLive(ctx, name, deltas, files)
}

// findCandidates returns where to look for logs: in every folder above the files,
// except where the listing of name has already shown that there is none.
func findCandidates(store *storage.Store, name string, files []File) []candidate {
	children := foldersAbove(files)
	listed := withSlash(storage.Absolute(name))

	var candidates []candidate
	for _, folder := range slices.Sorted(maps.Keys(children)) {
		wasListed := name != oneByOne && strings.HasPrefix(withSlash(folder), listed)
		for i, format := range loggedFormats {
			couldHide := !wasListed || strings.HasPrefix(format.log, ".")
			holdsData := format.data == "" || children[folder][format.data]
			if children[folder][format.log] || couldHide && holdsData {
				candidates = append(candidates, candidate{store: store, folder: folder, format: &loggedFormats[i]})
			}
		}
	}
	return candidates
}

func withSlash(folder string) string { return strings.TrimRight(filepath.ToSlash(folder), "/") + "/" }

// foldersAbove maps each folder above the files, also by way of links, to its folders that lead to them.
func foldersAbove(files []File) map[string]map[string]bool {
	children := map[string]map[string]bool{}
	climb := func(folder string) {
		for child := ""; folder != ""; folder, child = storage.Split(folder) {
			if children[folder] == nil {
				children[folder] = map[string]bool{}
			}
			children[folder][child] = true
		}
	}

	for _, f := range files {
		folder, _ := f.place()
		if children[folder][""] {
			continue
		}
		climb(folder)
		if target, ok := storage.FollowLinks(folder); ok {
			climb(target)
		}
	}
	return children
}

// listLog finds nothing where it may not look: access is often granted to one prefix only.
func (s candidate) listLog(ctx context.Context) ([]storage.Entry, error) {
	log, err := s.store.List(ctx, storage.Join(s.folder, s.format.log))
	if isForbidden(err) {
		return nil, nil
	}
	return slices.DeleteFunc(log, func(e storage.Entry) bool { return !strings.Contains(e.Rel, s.format.mark) }), err
}

func isForbidden(err error) bool {
	var answer interface{ HTTPStatusCode() int }
	if errors.As(err, &answer) {
		return answer.HTTPStatusCode() == http.StatusForbidden
	}
	return errors.Is(err, fs.ErrPermission)
}

// refuse returns nil only for a streaming output in which every file was committed.
func (s candidate) refuse(ctx context.Context, files []File) error {
	reason := "whose folder can hold deleted and uncommitted rows"
	if s.format.log == sparkLog {
		stray, err := s.firstUncommitted(ctx, files)
		if err != nil || stray == "" {
			return err
		}
		reason = "whose log does not list " + stray
	}
	return fmt.Errorf("%s is %s, %s: list its live files, one on each line, and give the list with --files-from. "+
		"In Python they are %s. If rows were deleted or changed inside live files (deletion vectors, delete files, "+
		"merge-on-read), compact or export the table first",
		s.folder, s.format.name, reason, s.format.listing)
}

// firstUncommitted goes by base names, which Spark makes unique, since the log's paths are stale in a copied folder.
func (s candidate) firstUncommitted(ctx context.Context, files []File) (string, error) {
	committed := map[string]bool{}
	for _, batch := range sinceCompaction(s.log) {
		if err := readSparkBatch(ctx, s.store, batch.Info, committed); err != nil {
			return "", fmt.Errorf("reading Spark's log %s: %w: list the files with --files-from",
				batch.Name, err)
		}
	}

	for _, f := range files {
		_, base := f.place()
		if !committed[base] && !isClutter(f) && storage.Contains(s.folder, f.Name) {
			return f.Rel, nil
		}
	}
	return "", nil
}

// sinceCompaction returns the newest N.compact, which repeats all before it, and the batches after it.
func sinceCompaction(log []storage.Entry) []storage.Entry {
	numbers := map[string]int{}
	first := 0
	for _, e := range log {
		digits, isCompact := strings.CutSuffix(e.Rel, ".compact")
		number, err := strconv.Atoi(digits)
		if err != nil {
			number = -1
		}
		numbers[e.Rel] = number
		if isCompact {
			first = max(first, number)
		}
	}
	return slices.DeleteFunc(log, func(e storage.Entry) bool { return numbers[e.Rel] < first })
}

func readSparkBatch(ctx context.Context, store *storage.Store, batch storage.Info, committed map[string]bool) error {
	stream := store.Open(ctx, batch)
	defer stream.Close()

	lines := bufio.NewScanner(stream)
	lines.Scan() // the version
	for lines.Scan() {
		var entry struct{ Path, Action string }
		if err := json.Unmarshal(lines.Bytes(), &entry); err != nil {
			return err
		}
		base, err := url.PathUnescape(path.Base(entry.Path))
		if err != nil {
			return err
		}
		committed[base] = entry.Action != "delete"
	}
	return lines.Err()
}
