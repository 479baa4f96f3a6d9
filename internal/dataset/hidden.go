package dataset

// This file makes sure that no data is lost with the dot files of a folder.

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/storage"
)

// isHiddenClutter reports whether a hidden file's name or size rules out data.
// macOS keeps the attributes of a file NAME in ._NAME.
func isHiddenClutter(f File) bool {
	return f.hidden && (!f.Kind.Known() || f.Size == 0 || strings.HasPrefix(path.Base(f.Rel), "._"))
}

// withoutHidden refuses a hidden file that may hold data, since nothing tells whether it belongs to the dataset.
// A table's log does tell.
func withoutHidden(ctx context.Context, files []File) ([]File, error) {
	if !slices.ContainsFunc(files, func(f File) bool { return f.hidden }) {
		return files, nil
	}
	return without(ctx, files, func(ctx context.Context, f *File) (bool, error) {
		if !f.hidden || f.Delta != nil {
			return false, nil
		}
		isData, err := mayHoldData(ctx, f)
		if err != nil || !isData {
			return true, err
		}
		return false, fmt.Errorf("%s is hidden by a dot in its path, but may hold data: "+
			"rename it to have it read, or pick the other files with a glob in quotes", storage.Public(f.Name))
	})
}

// sniffedStart is how many bytes of a file are searched for dataMarks.
const sniffedStart = 1 << 20

// mayHoldData looks into a file whose ending settings and notes have too.
func mayHoldData(ctx context.Context, f *File) (bool, error) {
	switch ending := strings.ToLower(path.Ext(f.Rel)); {
	case format.LacksEnding(f.Rel):
		start, err := f.readStart(ctx, len(parquetMagic))
		return string(start) == parquetMagic, err
	case ending == ".json" || ending == ".txt":
		start, err := f.readStart(ctx, sniffedStart)
		return dataMarks.Match(start), err
	}
	return true, nil
}
