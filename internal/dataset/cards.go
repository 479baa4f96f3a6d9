package dataset

// This file finds the files that describe a Hugging Face dataset, beside its data.

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/storage"
)

// cardsAmong returns the files that are named like a card. For a glob it also looks
// in the folder of the glob's fixed start, since that becomes the folder of the outputs.
func cardsAmong(
	ctx context.Context, store *storage.Store, name string, entries []storage.Entry,
) ([]storage.Entry, error) {
	var found []storage.Entry
	names := cards.Names()
	for _, e := range entries {
		if !e.Hidden && slices.Contains(names, path.Base(e.Rel)) {
			found = append(found, e)
		}
	}
	if !strings.ContainsAny(name, "*?[{") {
		return found, nil
	}

	root := storage.Absolute(entries[0].Name)
	for range strings.SplitSeq(entries[0].Rel, "/") {
		root, _ = storage.Split(root)
	}
	for _, base := range names {
		info, err := store.Stat(ctx, storage.Join(root, base))
		if errors.Is(err, fs.ErrNotExist) || isForbidden(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found = append(found, storage.Entry{Info: info, Rel: base})
	}
	return found, nil
}

// PlaceCards gives each card the Rel that puts it beside its data. It leaves out
// those with no data below them, and files of rows that are only named like a card.
func PlaceCards(found []storage.Entry, files []File) (placed []storage.Entry) {
	if len(found) == 0 {
		return nil
	}

	isData := map[string]bool{}
	folderRels := map[string]string{}
	for _, f := range files {
		name := storage.Absolute(f.Name)
		isData[name] = true
		for rel := f.Rel; rel != "."; {
			rel = path.Dir(rel)
			name, _ = storage.Split(name)
			folderRels[name] = rel
		}
	}

	for _, card := range found {
		name := storage.Absolute(card.Name)
		folder, base := storage.Split(name)
		rel, hasData := folderRels[folder]
		if hasData && !isData[name] {
			placed = append(placed, storage.Entry{Info: card.Info, Rel: path.Join(rel, base)})
		}
	}
	return placed
}

// companionEndings are those of the code, pictures and notes that a repository holds beside its data.
var companionEndings = []string{
	".md", ".rst", ".pdf", ".bib", ".cff",
	".py", ".ipynb", ".sh", ".yaml", ".yml", ".toml",
	".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp",
}

func isCompanion(f File) bool {
	return slices.Contains(companionEndings, strings.ToLower(path.Ext(f.Rel)))
}

// splitCompanions knows a copy of a repository by its card. It takes
// the companions for data if there is nothing else, so that they are refused by name.
func splitCompanions(
	ctx context.Context, store *storage.Store, files []File, likeCards []storage.Entry,
) (data, companions []File, err error) {
	if !slices.ContainsFunc(files, isCompanion) {
		return files, nil, nil
	}
	roots, err := repositoryRoots(ctx, store, files[0].Name, likeCards)
	if err != nil {
		return nil, nil, err
	}

	for _, f := range files {
		holdsFile := func(root string) bool { return strings.HasPrefix(f.Rel, root) }
		if isCompanion(f) && slices.ContainsFunc(roots, holdsFile) {
			companions = append(companions, f)
		} else {
			data = append(data, f)
		}
	}
	if len(data) == 0 {
		return files, nil, nil
	}
	return data, companions, nil
}

// repositoryRoots returns the starts of the Rels that lie in a repository, given the name of any file found.
func repositoryRoots(
	ctx context.Context, store *storage.Store, name string, likeCards []storage.Entry,
) (roots []string, err error) {
	if storage.TraitsOf(name).Repository {
		return []string{""}, nil
	}
	found, err := cards.Load(ctx, store, likeCards)
	for _, card := range found {
		if root, base := path.Split(card.Path); base == cards.Readme || base == cards.InfosFile {
			roots = append(roots, root)
		}
	}
	return roots, err
}
