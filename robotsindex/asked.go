package robotsindex

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/storage"
)

// This file keeps what the manifest says of the questions that need not be asked of a service again.

// AskedDir is the folder, within an index, in which a fetch remembers its questions.
const AskedDir = "asked"

// errUnchanged ends an update that has nothing to write.
var errUnchanged = errors.New("the manifest is up to date")

// updateList replaces one of the manifest's sorted lists, unless it would stay the same.
func (f Folder) updateList(
	ctx context.Context, list func(*manifest) *[]string, change func(old []string) ([]string, error),
) error {
	err := f.update(ctx, func(m *manifest) error {
		names, err := change(*list(m))
		if err != nil {
			return err
		}
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		if len(m.Layers) == 0 || slices.Equal(names, *list(m)) {
			return errUnchanged
		}
		*list(m) = names
		return nil
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// WholeCrawls names the crawls of Common Crawl whose every robots.txt the index has.
func (x *Index) WholeCrawls() []string { return slices.Clone(x.wholeCrawls) }

// AddWholeCrawls records crawls whose captures have all been added. The folder must have a Store.
func (f Folder) AddWholeCrawls(ctx context.Context, crawls []string) error {
	if len(crawls) == 0 {
		return nil
	}
	list := func(m *manifest) *[]string { return &m.WholeCrawls }
	return f.updateList(ctx, list, func(old []string) ([]string, error) { return slices.Concat(old, crawls), nil })
}

// wholeCrawls names the crawls among the sources, if this build keeps all their robots.txt files.
func (b *builder) wholeCrawls(sources []Source) (crawls []string) {
	if b.Sites != nil || b.Pages {
		return nil
	}
	for i := range sources {
		if crawl := sources[i].Crawl; crawl != "" && !slices.Contains(crawls, crawl) {
			crawls = append(crawls, crawl)
		}
	}
	return crawls
}

// AskedFiles names the files in AskedDir. Where folders cannot be listed, it gives those that RecordAskedFiles saw.
// The folder must have a Store.
func (f Folder) AskedFiles(ctx context.Context) (names []string, err error) {
	if !storage.TraitsOf(f.Dir).Listable {
		m, err := f.readExistingManifest(ctx)
		if err != nil {
			return nil, err
		}
		return m.Asked, nil
	}

	files, err := f.Store.List(ctx, storage.Join(f.Dir, AskedDir))
	for _, file := range files {
		if isPlainName(file.Rel) {
			names = append(names, file.Rel)
		}
	}
	return names, err
}

// RecordAskedFiles names the files of AskedDir in the manifest, for those who read the index from a web server.
func (f Folder) RecordAskedFiles(ctx context.Context) error {
	list := func(m *manifest) *[]string { return &m.Asked }
	return f.updateList(ctx, list, func([]string) ([]string, error) { return f.AskedFiles(ctx) })
}

// isPlainName reports whether a name stays inside its folder on every storage, and is not hidden.
func isPlainName(name string) bool {
	return name != "" && name[0] != '.' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.") == ""
}
