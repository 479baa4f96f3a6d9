package dataset

import (
	"context"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/dataset/delta"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

// File is a file that may be data.
type File struct {
	storage.Info
	// Rel is its path below the folder or the fixed start of the glob that it was found in.
	Rel  string
	Kind format.Kind
	// Delta is set for a file that was found through the log of a Delta table.
	Delta *delta.Member
	// Partition holds the values that a table's log states for all of its rows. An empty value is a null.
	Partition map[string]string

	store *storage.Store
	// hidden is set for a dot file, and for a file in a dot folder.
	hidden bool
}

// NewFile takes the format from the entry's Rel.
func NewFile(store *storage.Store, entry storage.Entry) File {
	return File{Info: entry.Info, Rel: entry.Rel, Kind: format.Detect(entry.Rel), store: store, hidden: entry.Hidden}
}

func filesOf(store *storage.Store, entries []storage.Entry) []File {
	files := make([]File, len(entries))
	for i, entry := range entries {
		files[i] = NewFile(store, entry)
	}
	return files
}

// RealName is the same for all the names of one file or folder, links included.
func RealName(name string) string {
	name = storage.Absolute(name)
	if target, ok := storage.FollowLinks(name); ok {
		return target
	}
	return name
}

// readStart returns up to limit of the file's first bytes, as they are stored.
func (f *File) readStart(ctx context.Context, limit int) ([]byte, error) {
	stream := f.store.Open(ctx, f.Info)
	defer stream.Close()
	return io.ReadAll(io.LimitReader(stream, int64(limit)))
}

// place returns the absolute name of the file's folder, and its name there.
func (f *File) place() (folder, base string) { return storage.Split(storage.Absolute(f.Name)) }

// without is slices.DeleteFunc for a test that reads the file. It tests many files at once.
func without(ctx context.Context, files []File, unwanted func(context.Context, *File) (bool, error)) ([]File, error) {
	leftOut := make([]bool, len(files))
	err := ordered.EachIO(ctx, len(files), func(ctx context.Context, i int) (err error) {
		leftOut[i], err = unwanted(ctx, &files[i])
		return err
	})
	if err != nil {
		return nil, err
	}

	var left []File
	for i, f := range files {
		if !leftOut[i] {
			left = append(left, f)
		}
	}
	return left, nil
}

// CheckNames refuses names that cannot be recorded. A file without an ending loses its format unless it is Parquet.
func CheckNames(ctx context.Context, files []File) error {
	return ordered.EachIO(ctx, len(files), func(ctx context.Context, i int) error {
		f := &files[i]
		if err := checkSpelling(f.Name, f.Rel); err != nil {
			return err
		}
		if !format.LacksEnding(f.Rel) {
			return nil
		}

		start, err := f.readStart(ctx, len(parquetMagic))
		if string(start) != parquetMagic {
			f.Kind = format.Kind{}
		}
		return err
	})
}

const parquetMagic = "PAR1"

// checkSpelling refuses a name that JSON cannot hold, since no manifest could lead back to the file.
func checkSpelling(name, rel string) error {
	whole := storage.Absolute(name)
	if !utf8.ValidString(whole) || !utf8.ValidString(rel) {
		return fmt.Errorf("the name %q is not UTF-8, so it cannot be recorded: rename it", whole)
	}
	return nil
}
