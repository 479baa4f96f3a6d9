// Package export writes an index's captures and pages as tables.
package export

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

// PagesFile names the file that holds the pages of an export.
func PagesFile(export string) string {
	ending := path.Ext(export)
	return strings.TrimSuffix(export, ending) + ".pages" + ending
}

// Index writes an index's captures to a Parquet file that AddToIndex reads back to the same verdicts.
// If the index has pages, those go to a second file, which PagesFile names.
// It replaces no file but an earlier export that is not a source of the index.
func Index(ctx context.Context, store *storage.Store, index, file string) (captures int64, err error) {
	if !strings.EqualFold(path.Ext(file), ".parquet") {
		return 0, errs.Usagef("name a file that ends in .parquet: " +
			"a robots.txt may hold any bytes, which text formats cannot")
	}
	x, err := robotsindex.Folder{Store: store, Dir: index}.Open(ctx)
	if err != nil {
		return 0, err
	}
	defer x.Close()
	if err := checkExportPlace(ctx, store, index, x, file); err != nil {
		return 0, err
	}
	if x.HasPages() {
		if err := checkExportPlace(ctx, store, index, x, PagesFile(file)); err != nil {
			return 0, err
		}
	}
	if err := x.Fetch(); err != nil {
		return 0, err
	}

	// The pages come first, so that an export which is cut short does not look like one of an index without any.
	if x.HasPages() {
		err := store.Write(ctx, PagesFile(file), "", func(w io.Writer) error { return sinks.WritePageTable(ctx, w, x) })
		if err != nil {
			return 0, err
		}
	}
	err = store.Write(ctx, file, "", func(w io.Writer) error {
		captures, err = sinks.WriteSnapshots(ctx, w, x)
		return err
	})
	return captures, err
}

// checkExportPlace refuses to replace a file whose content the export may not hold.
func checkExportPlace(
	ctx context.Context, store *storage.Store, index string, x *robotsindex.Index, file string,
) error {
	if err := rundir.CheckDestination(ctx, store, file, rundir.IndexParts(index)); err != nil {
		return err
	}
	existing, err := store.Stat(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	names, err := x.SourceNames()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(names, storage.Locate(file).Within) {
		return errs.Usagef("%s is a source of the index, which may hold only a part of it: export to another file",
			storage.Public(file))
	}

	isExport, err := sinks.IsExport(ctx, store, existing)
	if err != nil {
		return err
	}
	if !isExport {
		return errs.Usagef("%s exists, and is not an earlier export: export to another file, or remove it first",
			storage.Public(file))
	}
	return nil
}
