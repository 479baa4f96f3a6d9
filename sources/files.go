package sources

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/dataset"
	"github.com/robotsieve/robotsieve/internal/dataset/delta"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/storage"
)

// File is a file whose format is known from its name.
type File struct {
	storage.Info
	batch.Names
	// Delta is set for a file that was found through the log of a Delta table.
	Delta *delta.Member

	kind format.Kind
	// store is where the file was found.
	store *storage.Store
	// stated holds the partition values from a table's log or a run's record. They win over those of the path.
	stated constants
}

// NewFile takes the format from rel. The file is read from the given store.
func NewFile(store *storage.Store, info storage.Info, rel string) File {
	return File{
		Info:  info,
		Names: NamesOf(rel),
		kind:  format.Detect(rel),
		store: cmp.Or(store, storage.Default),
	}
}

func filesOf(store *storage.Store, data []dataset.File) []File {
	files := make([]File, len(data))
	for i, f := range data {
		files[i] = File{
			Info:   f.Info,
			Names:  NamesOf(f.Rel),
			Delta:  f.Delta,
			kind:   f.Kind,
			store:  store,
			stated: f.Partition,
		}
	}
	return files
}

// NamesOf says what the outputs of an input are called.
func NamesOf(rel string) batch.Names {
	plain, stem := format.Strip(rel)
	return batch.Names{Rel: rel, Stem: stem, Plain: plain}
}

// fingerprintedEnd is how many bytes at each end of a file go into its fingerprint.
const fingerprintedEnd = 64 << 10

// Fingerprint tells versions of a file apart without reading all of it.
func (f *File) Fingerprint(ctx context.Context) (string, error) {
	if storage.TraitsOf(f.Name).HasETag && (f.Version != "" || f.Size < 0) {
		return "etag:" + strings.Trim(f.Version, `"`), nil
	}

	hash := sha256.New()
	end := buffers.Get(int(min(f.Size, fingerprintedEnd)))
	defer buffers.Put(end)
	for _, offset := range []int64{0, f.Size - int64(len(end))} {
		if err := f.store.ReadAt(ctx, f.Info, end, offset); err != nil {
			return "", err
		}
		hash.Write(end)
	}

	footer, err := f.kind.Footer(ctx, f.store, f.Info)
	if err := onlyStorageError(err); err != nil {
		return "", err
	}
	hash.Write(footer)
	return fmt.Sprintf("ends-sha256:%x", hash.Sum(nil)), nil
}

// onlyStorageError drops any other error, since a corrupt file fails by itself when it is read.
func onlyStorageError(err error) error {
	if errs.OfStorage(err) {
		return err
	}
	return nil
}

// ProvesSame reports whether two fingerprints of files of this size are equal, and depend on every byte.
func ProvesSame(a, b string, size int64) bool {
	a, _, _ = strings.Cut(a, KeysMark)
	b, _, _ = strings.Cut(b, KeysMark)
	if tag, tagged := strings.CutPrefix(a, "etag:"); tagged {
		return a == b && tag != ""
	}
	return a == b && size <= 2*fingerprintedEnd
}

// open is told some names by which to know a CSV file's header.
func (f *File) open(ctx context.Context, names ...string) (table.Reader, error) {
	isColumn := func(cell string) bool { return findColumn(names, cell) != "" }
	return f.kind.Open(ctx, f.store, f.Info, isColumn)
}

// PlaceName says what the number of a record's place counts in a source of this name.
func PlaceName(source string) string {
	name := storage.Public(source)
	kind := format.Detect(name)
	if kind.Is(format.URLList) || format.LacksEnding(name) {
		return "file" // among sources, it is the robots.txt of a host, or a folder of them
	}
	return kind.Place()
}
