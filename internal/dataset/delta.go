package dataset

// This file holds the files found in the folder of a Delta table against its log.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/dataset/delta"
	"github.com/robotsieve/robotsieve/storage"
)

// A deltaFolder is a table, and what a listing found of it.
type deltaFolder struct {
	candidate
	target  string                   // the folder, without links
	members map[string]*delta.Member // by path
	unseen  map[string]bool          // the paths of the members that were not found
}

// keepLive leaves, of the files found under name in Delta tables, those that are live.
func keepLive(ctx context.Context, name string, tables []candidate, files []File) ([]File, error) {
	if len(tables) == 0 {
		return files, nil
	}
	folders, err := readDeltas(ctx, tables)
	if err != nil {
		return nil, err
	}

	var live []File
	places := map[string]deltaPlace{}
	for _, f := range files {
		folder, base := f.place()
		place, known := places[folder]
		if !known {
			place = placeAmong(folders, folder)
			places[folder] = place
		}
		if place.table == nil {
			live = append(live, f)
			continue
		}

		member := place.table.members[place.path+base]
		if member == nil && name == oneByOne {
			return nil, place.table.fault(notLive(f))
		}
		if member == nil {
			continue
		}
		if err := checkSize(member, f.Size); err != nil {
			return nil, place.table.fault(err)
		}
		delete(place.table.unseen, member.Path)
		f.Delta = member
		f.Partition = member.Values()
		live = append(live, f)
	}

	for _, table := range tables {
		if err := folders[withSlash(table.folder)].checkUnseen(ctx, name); err != nil {
			return nil, table.fault(err)
		}
	}
	return live, nil
}

// readDeltas returns the tables by their folders, with a slash. A table that links give several names is read once.
func readDeltas(ctx context.Context, tables []candidate) (map[string]*deltaFolder, error) {
	folders := map[string]*deltaFolder{}
	for _, s := range tables {
		target := RealName(s.folder)
		if folders[withSlash(target)] == nil {
			table, err := delta.Load(ctx, s.store, s.folder, s.log)
			if err != nil {
				return nil, s.fault(err)
			}
			folders[withSlash(target)] = newDeltaFolder(s, target, table)
		}
		folders[withSlash(s.folder)] = folders[withSlash(target)]
	}
	return folders, nil
}

func newDeltaFolder(s candidate, target string, table *delta.Table) *deltaFolder {
	d := &deltaFolder{
		candidate: s,
		target:    target,
		members:   map[string]*delta.Member{},
		unseen:    map[string]bool{},
	}
	definition := table.Definition
	columns := definition.Columns()
	for _, f := range table.Files {
		d.members[f.Path] = &delta.Member{File: f, Table: &definition, Folder: target, Columns: columns}
		d.unseen[f.Path] = true
	}
	return d
}

func (s candidate) fault(err error) error {
	return fmt.Errorf("%s is a Delta table, but %w", s.folder, err)
}

// A deltaPlace is a folder's path, empty or with a slash, in the nearest table above it.
type deltaPlace struct {
	table *deltaFolder
	path  string
}

func placeAmong(tables map[string]*deltaFolder, folder string) deltaPlace {
	for _, start := range []string{folder, RealName(folder)} {
		for above := start; above != ""; above, _ = storage.Split(above) {
			if table := tables[withSlash(above)]; table != nil {
				return deltaPlace{table, strings.TrimPrefix(withSlash(start), withSlash(above))}
			}
		}
	}
	return deltaPlace{}
}

func notLive(f File) error {
	return fmt.Errorf("its log does not list %s, whose rows were deleted or never committed: "+
		"name the table's folder, put a glob in quotes, or list the files with --files-from",
		storage.Public(f.Name))
}

func checkSize(member *delta.Member, size int64) error {
	if size == member.Size {
		return nil
	}
	return fmt.Errorf("its live file %q has %d bytes, where the log says %d: copy or restore the table again",
		member.Path, size, member.Size)
}

// checkUnseen fails if a live file is missing, as opposed to left out by a glob or by naming a partition.
func (d *deltaFolder) checkUnseen(ctx context.Context, name string) error {
	if len(d.unseen) == 0 || name == oneByOne {
		return nil
	}
	if storage.Contains(name, d.folder) {
		return d.requireSeen(ctx, "")
	}
	place := placeAmong(map[string]*deltaFolder{withSlash(d.target): d}, storage.Absolute(name))
	if place.table != nil && !strings.ContainsAny(name, "*?[{") {
		return d.requireSeen(ctx, place.path)
	}

	entries, err := d.store.List(ctx, d.folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		delete(d.unseen, entry.Rel)
	}
	return d.requireSeen(ctx, "")
}

// requireSeen fails for the first live file below a path that no listing has shown.
func (d *deltaFolder) requireSeen(ctx context.Context, below string) error {
	for _, path := range slices.Sorted(maps.Keys(d.unseen)) {
		if !strings.HasPrefix(path, below) {
			continue
		}
		_, err := d.store.Stat(ctx, storage.Join(d.folder, path))
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("its live file %q is missing: copy or restore the table again", path)
		}
		if err != nil {
			return err
		}
		return fmt.Errorf("its live file %q was not found with the rest: if the table is being written, "+
			"run the command again, and if a name starts with a dot, list the live files", path)
	}
	return nil
}

// TablesOverlap reports whether the copy of some table would share its folder with files from elsewhere.
func TablesOverlap(files []File) bool {
	atTop := map[string]bool{}
	for _, f := range files {
		if f.Delta != nil && f.Delta.Root(f.Rel) == "" {
			atTop[f.Delta.Folder] = true
		}
	}
	isOther := func(f File) bool { return f.Delta == nil || !atTop[f.Delta.Folder] }
	return len(atTop) > 1 || len(atTop) == 1 && slices.ContainsFunc(files, isOther)
}
