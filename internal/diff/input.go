package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sources"
)

// inputRows reads the URLs and ids of an input's rows, in order. It opens the file only once a row is asked for.
type inputRows struct {
	in       *audit.Input
	find     func(context.Context, *audit.Input) (*sources.File, error)
	settings [2]*rundir.Settings
	idColumn string // as the user named it, or empty

	file   *sources.File
	ids    []string // the file's id column, if it has one
	cursor *sources.Cursor
}

// urlsAt returns URLs that hold until the next call.
func (r *inputRows) urlsAt(ctx context.Context, row int64) ([]string, error) {
	if err := r.seek(ctx, row); err != nil {
		return nil, err
	}
	return r.cursor.URLs(), nil
}

// idAt returns "" for a file without ids.
func (r *inputRows) idAt(ctx context.Context, row int64) (string, error) {
	if err := r.locate(ctx); err != nil || len(r.ids) == 0 {
		return "", err
	}
	if err := r.seek(ctx, row); err != nil {
		return "", err
	}
	return spellID(r.cursor.Text(0)), nil
}

func (r *inputRows) locate(ctx context.Context) error {
	if r.file != nil {
		return nil
	}
	file, err := r.find(ctx, r.in)
	if err != nil {
		return fmt.Errorf("reading the URLs of %s: %w; if the corpus has moved, give --input", r.in.Path, err)
	}
	file = file.EscapedBy(r.settings[0].CSVEscape)

	id, err := file.Column(ctx, cmp.Or(r.idColumn, "id"), r.in.URL)
	if err != nil {
		return fmt.Errorf("%s: %w", r.in.Path, err)
	}
	if id == "" && r.idColumn != "" {
		return fmt.Errorf("%s has no column %q: check --id-column", r.in.Path, r.idColumn)
	}
	if id != "" {
		r.ids = []string{id}
	}
	r.file = file
	return nil
}

func (r *inputRows) seek(ctx context.Context, row int64) (err error) {
	if err := r.locate(ctx); err != nil {
		return err
	}
	if r.cursor == nil {
		r.cursor, err = sources.NewURLCursor(ctx, r.file, r.urlColumns(), r.ids...)
		if err != nil {
			return fmt.Errorf("%s: %w", r.in.Path, err)
		}
	}

	for r.cursor.Row < row {
		if err := r.cursor.Next(); err != nil {
			return fmt.Errorf("%s breaks off before row %d (%s): it has changed since the run",
				r.in.Path, row, err.Error())
		}
	}
	return nil
}

// urlColumns lists the input's URL columns in either run.
func (r *inputRows) urlColumns() (columns []string) {
	for _, settings := range r.settings {
		for _, column := range settings.URLColumns() {
			if !slices.Contains(columns, column) {
				columns = append(columns, column)
			}
		}
	}
	return columns
}

func (r *inputRows) close() {
	if r.cursor != nil {
		r.cursor.Close()
	}
}
