package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/robotsieve/robotsieve/storage"
)

// Listing is what one name stands for: a file, or the contents of a folder or a glob.
type Listing struct {
	// Named holds the file, if the name is that of one. It has yet to pass CheckNamed.
	Named []File
	Data  []File
	// Companions are the code, pictures and notes that a repository holds beside its data.
	Companions []File
	// LikeCards are named like the files that describe a Hugging Face dataset, such as README.md.
	LikeCards []storage.Entry
}

// List sorts the files of a corpus that a name stands for.
func List(ctx context.Context, store *storage.Store, name string) (Listing, error) {
	entries, err := store.ExpandWith(ctx, name, "")
	if err != nil {
		return Listing{}, err
	}
	if entries[0].Named {
		return Listing{Named: filesOf(store, entries)}, nil
	}

	files, err := DataAmong(ctx, store, name, entries)
	if err != nil {
		return Listing{}, err
	}
	likeCards, err := cardsAmong(ctx, store, name, entries)
	if err != nil {
		return Listing{}, err
	}
	files, err = withoutShardIndexes(ctx, files)
	if err != nil {
		return Listing{}, err
	}
	files, err = withoutSampleLists(ctx, files)
	if err != nil {
		return Listing{}, err
	}
	data, companions, err := splitCompanions(ctx, store, files, likeCards)
	return Listing{Data: data, Companions: companions, LikeCards: likeCards}, err
}

// DataAmong returns the data files among the entries that name stands for, by the rules that hold
// for captures as well as for a corpus.
func DataAmong(ctx context.Context, store *storage.Store, name string, entries []storage.Entry) ([]File, error) {
	files := filesOf(store, entries)
	if entries[0].Named {
		return CheckNamed(ctx, store, files)
	}

	files, err := dataFiles(ctx, store, name, files)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no data files: check the name", storage.Public(name))
	}
	return files, CheckNames(ctx, files)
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
