package sources

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/storage"
)

// FindCorpus lists the files that names stand for, by Rel. A file of no known
// format is an error, since passing over it could lose rows. So is a folder of an
// Iceberg or Hudi table, which also holds rows that were deleted. A Delta table stands for its live files.
// The files are then read from the same store.
func FindCorpus(ctx context.Context, store *storage.Store, names []string) ([]File, error) {
	files, _, err := FindDataset(ctx, store, names)
	return files, err
}

// FindDataset is FindCorpus that also returns the files beside the data that are named like those
// which describe a Hugging Face dataset, such as README.md. Each has the Rel of its place among the data.
func FindDataset(ctx context.Context, store *storage.Store, names []string) ([]File, []storage.Entry, error) {
	found := make([]finding, len(names))
	err := storage.Each(ctx, len(names), func(ctx context.Context, i int) (err error) {
		found[i], err = expandCorpus(ctx, store, names[i])
		return err
	})
	if err != nil {
		return nil, nil, err
	}

	var files, named []File
	var likeCards []storage.Entry
	for _, f := range found {
		files = append(files, f.below...)
		named = append(named, f.named...)
		likeCards = append(likeCards, f.likeCards...)
	}
	named, err = checkNamed(ctx, store, named)
	if err != nil {
		return nil, nil, err
	}

	files, err = asCorpus(keepApart(append(files, named...)))
	if err != nil {
		return nil, nil, err
	}
	return files, placeCards(likeCards, files), nil
}

// A finding is what one name stands for: a file, or the data files and cards below a folder or a glob.
type finding struct {
	named, below []File
	likeCards    []storage.Entry
}

func expandCorpus(ctx context.Context, store *storage.Store, name string) (finding, error) {
	entries, err := store.ExpandWith(ctx, name, "")
	if err != nil {
		return finding{}, err
	}
	if entries[0].Named {
		return finding{named: filesOf(store, entries)}, nil
	}

	files, err := filesAmong(ctx, store, name, entries)
	if err != nil {
		return finding{}, err
	}
	likeCards, err := cardsAmong(ctx, store, name, entries)
	if err != nil {
		return finding{}, err
	}
	files, err = withoutShardIndexes(ctx, files)
	if err != nil {
		return finding{}, err
	}
	files, err = withoutSampleLists(ctx, files)
	if err != nil {
		return finding{}, err
	}
	files, err = withoutCompanions(ctx, store, files, likeCards)
	if err != nil {
		return finding{}, err
	}
	return finding{below: files, likeCards: likeCards}, refuseMixed(name, files)
}

// FindListed is FindCorpus for a list in which each name is one file. Rel is the
// path below the deepest folder that holds them all, so partitions stay apart.
func FindListed(ctx context.Context, store *storage.Store, names []string) ([]File, error) {
	if len(names) == 0 {
		return nil, errors.New("the list names no files")
	}

	rels := distinctRels(names)
	files := make([]File, len(names))
	err := storage.Each(ctx, len(names), func(ctx context.Context, i int) error {
		info, err := store.Stat(ctx, names[i])
		if err != nil {
			return fmt.Errorf("%w (each line of the list must name one file)", err)
		}
		files[i] = NewFile(store, info, rels[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := checkNames(ctx, files); err != nil {
		return nil, err
	}

	files, err = asCorpus(files)
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(files); i++ {
		if files[i].Rel == files[i-1].Rel {
			return nil, fmt.Errorf("the list has %s twice: name each file once", storage.Public(files[i].Name))
		}
	}
	return files, nil
}

// asCorpus sorts the files, and refuses those that cannot be part of a corpus.
func asCorpus(files []File) ([]File, error) {
	for _, f := range files {
		if !f.kind.IsCorpus() {
			return nil, fmt.Errorf("%s is not named like a corpus file, which ends in %s: "+
				"rename it, or pick the data files with a glob", storage.Public(f.Name), format.CorpusEndings())
		}
		if !filepath.IsLocal(f.Rel) || path.Clean(f.Rel) != f.Rel {
			return nil, fmt.Errorf("%s has a name that no output can take: rename it", storage.Public(f.Name))
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Rel, b.Rel) })
	return files, nil
}

func filesOf(store *storage.Store, entries []storage.Entry) []File {
	files := make([]File, len(entries))
	for i, e := range entries {
		files[i] = NewFile(store, e.Info, e.Rel)
		files[i].hidden = e.Hidden
	}
	return files
}

// filesAmong returns the data files among the entries that name stands for.
func filesAmong(ctx context.Context, store *storage.Store, name string, entries []storage.Entry) ([]File, error) {
	files := filesOf(store, entries)
	if entries[0].Named {
		return checkNamed(ctx, store, files)
	}

	files, err := dataFiles(ctx, store, name, files)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no data files: check the name", storage.Public(name))
	}
	return files, checkNames(ctx, files)
}

// dataFiles returns those of the files found under name that belong to the dataset.
func dataFiles(ctx context.Context, store *storage.Store, name string, files []File) ([]File, error) {
	files = slices.DeleteFunc(files, isHiddenClutter)
	files, err := applyLogs(ctx, store, name, files)
	if err != nil {
		return nil, err
	}
	files, err = keepSaved(ctx, store, files)
	if err != nil {
		return nil, err
	}
	files, err = withoutHidden(ctx, slices.DeleteFunc(files, isClutter))
	if err != nil {
		return nil, err
	}
	files = withoutShardStats(files)
	return files, checkCommitted(ctx, store, files)
}

// checkNames refuses names that cannot be recorded. A file without an ending loses its format unless it is Parquet.
func checkNames(ctx context.Context, files []File) error {
	return storage.Each(ctx, len(files), func(ctx context.Context, i int) error {
		f := &files[i]
		if err := checkSpelling(f.Name, f.Rel); err != nil {
			return err
		}
		if !format.LacksEnding(f.Rel) {
			return nil
		}

		start, err := f.readStart(ctx, len(parquetMagic))
		if string(start) != parquetMagic {
			f.kind = format.Kind{}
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

var (
	clutterFolders = []string{sparkLog, "__macosx"}
	clutterFiles   = []string{cards.InfoFile, cards.InfosFile, splitsFile, "thumbs.db", "desktop.ini"}
	clutterEndings = []string{"_$folder$", ".crc", ".lock"}
	clutterTexts   = []string{"readme", "license", "licence", "notice", "changelog", "_success"}
	// unfinishedFolder is where Hadoop, Spark, Hive and Impala write files before they commit them.
	unfinishedFolder = regexp.MustCompile(
		`(?i)(^|/)_+(temporary|te?mp|task_tmp|magic|staging|impala_insert_staging)([._-][^/=]*)?/`)
)

// isClutter reports whether a file in a folder is one that tools leave beside data.
func isClutter(f File) bool {
	parts := strings.Split(strings.ToLower(f.Rel), "/")
	name := parts[len(parts)-1]
	isMarker := name[0] == '_' && !strings.Contains(name, ".") // such as _SUCCESS and _common_metadata
	return isMarker ||
		unfinishedFolder.MatchString(f.Rel) ||
		slices.Contains(clutterFiles, name) ||
		slices.Contains(clutterTexts, strings.TrimSuffix(strings.TrimSuffix(name, ".md"), ".txt")) ||
		slices.ContainsFunc(clutterEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }) ||
		slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(clutterFolders, part) })
}

// place returns the absolute name of the file's folder, and its name there.
func (f *File) place() (folder, base string) { return storage.Split(storage.Absolute(f.Name)) }

// without is slices.DeleteFunc for a test that reads the file. It tests many files at once.
func without(ctx context.Context, files []File, unwanted func(context.Context, *File) (bool, error)) ([]File, error) {
	leftOut := make([]bool, len(files))
	err := storage.Each(ctx, len(files), func(ctx context.Context, i int) (err error) {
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
