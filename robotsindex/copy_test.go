package robotsindex

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func copyInto(t *testing.T, dir, from string) (Added, error) {
	t.Helper()
	x, err := Open(t.Context(), from)
	if err != nil {
		return Added{}, err
	}
	defer x.Close()
	return AddIndexes(t.Context(), dir, []*Index{x}, nil, BuildOptions{})
}

func TestCopyOfEveryFormat(t *testing.T) {
	ctx := t.Context()
	for format, pages := range map[int][]pageFetch{1: nil, 2: speaking(samplePages()), 3: samplePages()} {
		from := copyOfFixture(t, fmt.Sprint("index-", format))
		dir := t.TempDir()
		Must(copyInto(t, dir, from))
		Equal(t, "captures", Must(answersOf(ctx, dir)), modelAnswers(sampleFetches()))
		Equal(t, "pages", Must(pageAnswersOf(ctx, dir)), modelPageAnswers(pages))
		Equal(t, "identity", infoOf(ctx, dir).Identity, infoOf(ctx, from).Identity)

		before := Sums(ctx, dir)
		Must(copyInto(t, dir, from))
		Equal(t, "files after a second copy", Sums(ctx, dir), before)
	}
}

// A body that first comes with a source which is left out must still be copied for the others.
func TestCopyLeavesOutKnownSources(t *testing.T) {
	ctx := t.Context()
	fetches := randomFetches(rand.New(rand.NewPCG(3, 0)))
	sources := append(split(fetches, 40), splitPages(samplePages(), 30)...)
	from := t.TempDir()
	dir := t.TempDir()
	Must(Add(ctx, from, sources, withPages))
	Must(Add(ctx, dir, []Source{sources[0], sources[4]}, withPages))

	Equal(t, "captures added", Must(copyInto(t, dir, from)).Captures, 120)
	Equal(t, "captures", Must(answersOf(ctx, dir)), modelAnswers(fetches))
	Equal(t, "pages", Must(pageAnswersOf(ctx, dir)), modelPageAnswers(samplePages()))
}

func TestCopyRefusesAFalseManifest(t *testing.T) {
	ctx := t.Context()
	for want, change := range map[string]func(Folder, *manifest){
		"../../other": func(_ Folder, m *manifest) { m.Layers[0].Name = "../../other" },
		"../x.keys":   func(_ Folder, m *manifest) { m.Asked = []string{"../x.keys"} },
		"sources.json.zst": func(f Folder, m *manifest) {
			sources := Must(f.readSources(ctx, &m.Layers[0]))
			sources[0].Tally.Captures = 1 << 50
			Check(t, f.writeSources(ctx, &m.Layers[0], sources))
		},
		"00000.seg": func(f Folder, m *manifest) {
			name := m.Layers[0].segmentName(f.Dir, 0)
			data := Must(os.ReadFile(name))
			data[10] ^= 1
			Check(t, os.WriteFile(name, data, 0o666))
		},
	} {
		from := localFolder(copyOfFixture(t, "index-1"))
		m := Must(from.readManifest(ctx))
		change(from, m)
		Write(t, from.Dir, manifestName, seal(m))

		dir := t.TempDir()
		Fails(t, errorOf(copyInto(t, dir, from.Dir)), "damaged", from.Dir, want)
		Equal(t, "layers", Must(filepath.Glob(filepath.Join(dir, layersDir, "*"))), nil)
	}
}

func TestBodyByDigest(t *testing.T) {
	x := indexWith(t, BuildOptions{},
		fetch{url: origin(0) + "/robots.txt", status: 200, body: "Disallow: /", digest: "sha1:aa"},
		fetch{url: origin(1) + "/robots.txt", status: 404, body: "Not found", digest: "sha1:bb"})
	h := x.NewHistory(false)
	defer h.Release()
	for digest, want := range map[string]string{"aa": "Disallow: /", "sha1:bb": "", "sha1:cc": "", "": ""} {
		body, found := h.BodyByDigest(digest)
		Equal(t, digest, string(body), want)
		Equal(t, digest+" is found", found, want != "")
	}
}
