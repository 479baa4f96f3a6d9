package robotsindex

import (
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/archived"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/hashset"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/storage"
)

// Sites is the sites that a corpus has pages of. It is for one goroutine.
// It holds hashes, whose collision only keeps a capture too many.
type Sites struct{ set hashset.Set }

// Add takes in a URL's origin and its http, https and www twins. An invalid URL adds nothing.
// A copy in the Wayback Machine also adds the site of its original.
func (s *Sites) Add(url string) {
	eachAddress(url, func(origin, _ string) { s.set.Add(xxh3.HashString(weburl.Site(origin))) })
}

// eachAddress visits a valid URL, and the originals of which it is an archived copy.
func eachAddress(url string, visit func(origin, path string)) {
	origin, path, ok := weburl.Split(url)
	if !ok {
		return
	}
	visit(origin, path)
	if !archived.MayBeCopy(origin) {
		return
	}
	for _, original := range archived.Originals(archived.Page{URL: url}) {
		if origin, path, ok := weburl.Split(original.URL); ok {
			visit(origin, path)
		}
	}
}

// A filter keeps the robots.txt and the site files of some or all sites, and what their
// redirects and revisits lead to. A nil filter keeps everything.
type filter struct {
	sites   *Sites // nil for all
	reached hashset.Set
}

func (f *filter) isStart(key string) bool {
	if origin, _, ok := cutSiteFile(key); ok {
		key = origin
	}
	return isOriginKey(key) && (f.sites == nil || f.sites.set.Has(xxh3.HashString(weburl.Site(key))))
}

func (f *filter) wants(key, digest string) bool {
	return f == nil || f.isStart(key) || f.reached.Has(hashOf(key)) || digest != "" && f.reached.Has(hashOf(digest))
}

// String is part of a source's id, so it changes when a filter comes to keep more.
func (f *filter) String() string {
	switch {
	case f == nil:
		return ""
	case f.sites == nil:
		return fmt.Sprintf("site files %x", f.reached.Sum())
	}
	return fmt.Sprintf("site files of %x %x", f.sites.set.Sum(), f.reached.Sum())
}

// addEdges writes, under the hash of s's key, the hash of each key that it
// needs, and whether s is wanted for its own sake.
func (f *filter) addEdges(edges *extsort.Buffer, s *staged) {
	for _, to := range [...]string{s.a, s.b} {
		if to == "" {
			continue
		}
		var edge [9]byte
		le.PutUint64(edge[:], hashOf(to))
		if f.isStart(s.key) {
			edge[8] = 1
		}
		edges.Add(hashOf(s.key), edge[:])
	}
}

// follow fills f.reached. The first round follows the first hop, and the last
// a revisit at the end of the longest chain.
func (f *filter) follow(ctx context.Context, edges []*extsort.File) error {
	for range MaxHops + 1 {
		var next hashset.Set
		visit := func(from uint64, edge []byte) error {
			if edge[8] == 1 || f.reached.Has(from) {
				next.Add(le.Uint64(edge))
			}
			return nil
		}
		for _, file := range edges {
			if err := extsort.Merge(ctx, []extsort.Run{file}, extsort.All, visit); err != nil {
				return err
			}
		}

		next.Settle()
		if next.Len() == f.reached.Len() {
			break
		}
		f.reached = next
	}
	return nil
}

// survey reads the sources once for their redirects and revisits, and follows those.
func (b *builder) survey(ctx context.Context, sources []Source, existing bool) error {
	b.filter = &filter{sites: b.Sites}
	if b.Sites != nil {
		b.Sites.set.Settle()
	}

	dir := storage.Join(b.scratch(), "edges")
	files := make([][]*extsort.File, len(sources))
	err := ordered.Each(ctx, len(sources), b.readers(sources), func(ctx context.Context, i int) error {
		in := &Writer{
			ctx:       ctx,
			filter:    b.filter,
			surveying: true,
			sorter:    extsort.Sorter{Store: b.Store, Memory: b.sorterMemory(sources), Dir: dir},
		}
		err := in.read(&sources[i])
		files[i] = in.sorter.Files
		return err
	})
	if err != nil {
		return err
	}

	if existing && b.Sites != nil {
		earlier, err := b.existingEdges(ctx, dir)
		if err != nil {
			return err
		}
		files = append(files, earlier)
	}
	return b.filter.follow(ctx, slices.Concat(files...))
}

// existingEdges lets this call complete the redirects of earlier ones.
func (b *builder) existingEdges(ctx context.Context, dir string) ([]*extsort.File, error) {
	x, err := b.index.openAnyRules(ctx)
	if err != nil {
		return nil, err
	}
	defer x.Close()

	edges := extsort.Sorter{Store: b.Store, Memory: int(b.Memory / 4), Dir: dir}
	err = x.eachEntry(ctx, func(e *entry) error {
		if err := b.filter.addStoredEdges(&edges.Buffer, e); err != nil {
			return err
		}
		return edges.Settle(ctx)
	})
	if err != nil {
		return nil, err
	}
	err = edges.Spill(ctx)
	return edges.Files, err
}

// addStoredEdges is addEdges for the fetches of an entry.
func (f *filter) addStoredEdges(edges *extsort.Buffer, e *entry) error {
	for n := range e.len() {
		s := e.fetch(n)
		if s.typ() != typeRedirect && s.typ() != typeRevisit {
			continue
		}
		target, digest, err := e.segment.pair(s.item)
		if err != nil {
			return err
		}
		f.addEdges(edges, &staged{key: e.key, a: target, b: digest})
	}
	return nil
}
