package sources

import (
	"context"
	"slices"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Readable returns those of the names that a Cursor can read. Where rows have their own keys, that is all of them.
func (f *File) Readable(ctx context.Context, names []string) ([]string, error) {
	reader, err := f.open(ctx, names...)
	if err != nil {
		return nil, err
	}
	defer reader.Close()

	if _, keyed := reader.(table.Keyed); keyed {
		return names, nil
	}
	absent := func(name string) bool { return !slices.Contains(reader.Columns(), name) }
	return slices.DeleteFunc(slices.Clone(names), absent), nil
}
