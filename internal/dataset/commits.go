package dataset

// This file reads the marks that Databricks leaves beside plain files. A write with the id N puts tid-N in the names
// of its files. It leaves _started_N first, and at its end _committed_N, which lists the files added and removed.

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	startMark  = "_started_"
	commitMark = "_committed_"
)

var writeID = regexp.MustCompile(`-tid-(\d+)-`)

// commitMarks is what the marks of one folder say.
type commitMarks struct {
	writes         map[string]bool // by id: those that have either mark
	added, removed map[string]bool // by the name of the file
}

// checkCommitted refuses a file of a write that failed, or one that a later write replaced.
func checkCommitted(ctx context.Context, store *storage.Store, files []File) error {
	byFolder := map[string][]*File{}
	for i := range files {
		if f := &files[i]; f.Delta == nil && writeID.MatchString(f.Rel) {
			folder, _ := f.place()
			byFolder[folder] = append(byFolder[folder], f)
		}
	}

	folders := slices.Sorted(maps.Keys(byFolder))
	return ordered.EachIO(ctx, len(folders), func(ctx context.Context, i int) error {
		marks, err := readCommitMarks(ctx, store, folders[i])
		if err != nil {
			return err
		}
		for _, f := range byFolder[folders[i]] {
			if err := marks.check(f); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m *commitMarks) check(f *File) error {
	_, base := f.place()
	if m.removed[base] {
		return notCommitted(f, "a "+commitMark+" file beside it lists it as removed")
	}
	id := writeID.FindStringSubmatch(base)
	if id != nil && m.writes[id[1]] && !m.added[base] {
		return notCommitted(f, "no "+commitMark+id[1]+" beside it lists it")
	}
	return nil
}

func notCommitted(f *File, reason string) error {
	return fmt.Errorf("%s is not committed data, as %s: remove it, or list the committed files with --files-from",
		storage.Public(f.Name), reason)
}

func readCommitMarks(ctx context.Context, store *storage.Store, folder string) (*commitMarks, error) {
	entries, err := store.List(ctx, folder)
	if err != nil && !isForbidden(err) {
		return nil, err
	}

	marks := &commitMarks{writes: map[string]bool{}, added: map[string]bool{}, removed: map[string]bool{}}
	for _, e := range entries {
		if id, ok := strings.CutPrefix(e.Rel, startMark); ok {
			marks.writes[id] = true
		}
		if id, ok := strings.CutPrefix(e.Rel, commitMark); ok {
			marks.writes[id] = true
			if err := marks.read(ctx, store, e.Info); err != nil {
				return nil, err
			}
		}
	}
	return marks, nil
}

func (m *commitMarks) read(ctx context.Context, store *storage.Store, mark storage.Info) error {
	stream := store.Open(ctx, mark)
	defer stream.Close()

	var commit struct{ Added, Removed []string }
	if err := json.NewDecoder(stream).Decode(&commit); err != nil {
		err = fmt.Errorf("reading the commit mark %s: %w", storage.Public(mark.Name), err)
		return fmt.Errorf("%w: list the committed files with --files-from", err)
	}
	for _, name := range commit.Added {
		m.added[name] = true
	}
	for _, name := range commit.Removed {
		m.removed[name] = true
	}
	return nil
}
