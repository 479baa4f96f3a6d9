package dataset

// This file checks the files that were named one by one, as a shell names them for a glob without quotes.

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/storage"
)

// oneByOne stands for the name of a folder or a glob, where files were found under none.
const oneByOne = ""

// CheckNamed refuses a file that is no part of the table or saved dataset in which it lies.
// The others stay plain files, with the partition values that a log states.
func CheckNamed(ctx context.Context, store *storage.Store, files []File) ([]File, error) {
	if err := CheckNames(ctx, files); err != nil {
		return nil, err
	}

	var others, tabular []File
	for _, f := range files {
		if f.Kind.IsCorpus() && !f.Kind.IsCrawl() && storage.TraitsOf(f.Name).Listable {
			tabular = append(tabular, f)
		} else {
			others = append(others, f)
		}
	}

	tabular, err := applyLogs(ctx, store, oneByOne, tabular)
	if err != nil {
		return nil, err
	}
	for i := range tabular {
		f := &tabular[i]
		if strings.Contains("/"+filepath.ToSlash(f.Name), "/_temporary/") {
			return nil, notCommitted(f, "it is in a folder named _temporary")
		}
		if f.Delta != nil {
			f.detachFromTable()
		}
	}
	if err := checkSaved(ctx, store, tabular); err != nil {
		return nil, err
	}
	return append(others, tabular...), checkCommitted(ctx, store, tabular)
}

// detachFromTable makes a member of a Delta table a plain file with the same columns.
func (f *File) detachFromTable() {
	values := map[string]string{}
	for _, column := range f.Delta.Columns {
		values[column] = "" // a column that the table gained later is null in the files that lack it
	}
	maps.Copy(values, f.Partition)
	f.Partition = values
	f.Delta = nil
}

func checkSaved(ctx context.Context, store *storage.Store, files []File) error {
	saved, err := keepSaved(ctx, store, slices.Clone(files))
	if err != nil {
		return err
	}
	for i, f := range files {
		if i == len(saved) || saved[i].Name != f.Name {
			return fmt.Errorf("%s is not among the data files that its folder's %s lists: "+
				"name the folder, put a glob in quotes, or list the files with --files-from",
				storage.Public(f.Name), stateFile)
		}
	}
	return nil
}
