//go:build unix

package robotsindex

import (
	"errors"
	"fmt"
	"os"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestASegmentCutWhileItIsMapped(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	pages := []pageFetch{{host: 1, time: 5, says: "a"}}
	Must(Add(ctx, dir, []Source{pageSource("a", pages, many(2000)...)}, withPages))
	name := Must(localFolder(dir).readManifest(ctx)).Layers[0].segmentName(dir, 0)
	whole := Read(name)
	site := NewOrigin(origin(1))

	// Some lookups read only what Load has found, and so have nothing to report unless that is gone.
	type use func(x *Index, h *History, c *Capture) error
	uses := map[string]use{
		"Load":    func(_ *Index, h *History, _ *Capture) error { h.Load(site); return h.Err() },
		"Extract": func(_ *Index, h *History, c *Capture) error { h.Extract(c, true); return h.Err() },
		"Body":    func(_ *Index, h *History, c *Capture) error { h.Body(c); return h.Err() },
		"Chain":   func(_ *Index, h *History, c *Capture) error { h.Chain(c); return h.Err() },
		"Newest":  func(_ *Index, h *History, _ *Capture) error { h.Newest(); return h.Err() },
		"Prefetch": func(_ *Index, h *History, _ *Capture) error {
			h.Prefetch([]Origin{site})
			h.Load(site)
			return h.Err()
		},
		"InEffect": func(_ *Index, h *History, c *Capture) error { h.InEffect(5, c); h.Load(site); return h.Err() },
		"All":      func(_ *Index, h *History, _ *Capture) error { h.All(); h.Load(site); return h.Err() },
		"NearestPage": func(_ *Index, h *History, _ *Capture) error {
			h.NearestPage(h.PageAt(site.Name, "/"), 5, &Page{})
			return h.Err()
		},
		"Export": func(x *Index, _ *History, _ *Capture) error {
			return x.Export(ctx, func(*Record) error { return nil })
		},
		"ExportPages": func(x *Index, _ *History, _ *Capture) error {
			return x.ExportPages(ctx, func(*PageRecord) error { return nil })
		},
	}
	for _, size := range []int{0, len(whole) / 2, len(whole) - 1} {
		for what, use := range uses {
			Write(t, "", name, whole)
			x := Must(Open(ctx, dir))
			h := x.NewHistory(false)
			var c Capture
			Equal(t, "found", h.Load(site) && h.InEffect(5, &c), true)

			Check(t, os.Truncate(name, int64(size)))
			Equal(t, fmt.Sprint(what, " at ", size), errors.Is(use(x, h, &c), ErrDamaged), true)
			h.Release()
			Check(t, x.Close())
		}
		Fails(t, errorOf(Open(ctx, dir)), "were written")
	}
}

func TestAFolderWithoutAStoreOpens(t *testing.T) {
	Check(t, Must(Folder{Dir: Repo("testdata/formats/index-1")}.Open(t.Context())).Close())
}
