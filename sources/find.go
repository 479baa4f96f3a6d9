package sources

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/dataset"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/ordered"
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
	found := make([]dataset.Listing, len(names))
	err := ordered.EachIO(ctx, len(names), func(ctx context.Context, i int) (err error) {
		found[i], err = listCorpus(ctx, store, names[i])
		return err
	})
	if err != nil {
		return nil, nil, err
	}

	var data, named []dataset.File
	var likeCards []storage.Entry
	for _, listing := range found {
		data = append(data, listing.Data...)
		named = append(named, listing.Named...)
		likeCards = append(likeCards, listing.LikeCards...)
	}
	named, err = dataset.CheckNamed(ctx, store, named)
	if err != nil {
		return nil, nil, err
	}

	data = keepApart(append(data, named...))
	files, err := asCorpus(store, data)
	if err != nil {
		return nil, nil, err
	}
	return files, dataset.PlaceCards(likeCards, data), nil
}

// listCorpus refuses a folder or a glob whose data files do not make a whole corpus of one kind.
func listCorpus(ctx context.Context, store *storage.Store, name string) (dataset.Listing, error) {
	listing, err := dataset.List(ctx, store, name)
	if err != nil {
		return dataset.Listing{}, err
	}
	if err := refuseAttachments(ctx, store, listing.Data, listing.Companions); err != nil {
		return dataset.Listing{}, err
	}
	return listing, refuseMixed(name, listing.Data)
}

// refuseMixed fails if one folder or glob gives both WARC files and tables. The WARC files may then be
// robots.txt captures, or the crawl that the tables were made from, and not more rows.
func refuseMixed(name string, files []dataset.File) error {
	crawl := slices.IndexFunc(files, func(f dataset.File) bool { return f.Kind.IsCrawl() })
	other := slices.IndexFunc(files, func(f dataset.File) bool { return f.Kind.IsCorpus() && !f.Kind.IsCrawl() })
	if crawl < 0 || other < 0 {
		return nil
	}
	return fmt.Errorf("%s holds both WARC records, in %s, and other rows, in %s: "+
		"pick the corpus with a glob, or give a glob for each kind to filter both",
		storage.Public(name), files[crawl].Rel, files[other].Rel)
}

// FindListed is FindCorpus for a list in which each name is one file. Rel is the
// path below the deepest folder that holds them all, so partitions stay apart.
func FindListed(ctx context.Context, store *storage.Store, names []string) ([]File, error) {
	if len(names) == 0 {
		return nil, errors.New("the list names no files")
	}

	rels := distinctRels(names)
	data := make([]dataset.File, len(names))
	err := ordered.EachIO(ctx, len(names), func(ctx context.Context, i int) error {
		info, err := store.Stat(ctx, names[i])
		if err != nil {
			return fmt.Errorf("%w (each line of the list must name one file)", err)
		}
		data[i] = dataset.NewFile(store, storage.Entry{Info: info, Rel: rels[i]})
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := dataset.CheckNames(ctx, data); err != nil {
		return nil, err
	}

	files, err := asCorpus(store, data)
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

// asCorpus sorts the data in place, and refuses the files that cannot be part of a corpus.
func asCorpus(store *storage.Store, data []dataset.File) ([]File, error) {
	for _, f := range data {
		if !f.Kind.IsCorpus() {
			return nil, fmt.Errorf("%s is not named like a corpus file, which ends in %s: "+
				"rename it, or pick the data files with a glob", storage.Public(f.Name), format.CorpusEndings())
		}
		if !filepath.IsLocal(f.Rel) || path.Clean(f.Rel) != f.Rel {
			return nil, fmt.Errorf("%s has a name that no output can take: rename it", storage.Public(f.Name))
		}
	}
	slices.SortStableFunc(data, func(a, b dataset.File) int { return strings.Compare(a.Rel, b.Rel) })
	return filesOf(store, data), nil
}
