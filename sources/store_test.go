package sources_test

import (
	"errors"
	"path/filepath"
	"sync/atomic"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// breakableStore returns a store that fails every call once broken is set.
func breakableStore(broken *atomic.Bool) *storage.Store {
	return storage.New(storage.Options{Fault: func(string, string) error {
		if broken.Load() {
			return errors.New("the given store")
		}
		return nil
	}})
}

// A file read through another store than the job's would go without the job's credentials and limits.
func TestCorpusIsReadFromItsStore(t *testing.T) {
	ctx := t.Context()
	var broken atomic.Bool
	store := breakableStore(&broken)
	dir := synth.Folder(t, map[string]string{
		"a.csv":      "url\nhttp://a.example/\n",
		"b.jsonl":    `{"url":"http://b.example/"}`,
		"state.json": "{}",
	})
	found := Must(sources.FindCorpus(ctx, store, []string{dir}))
	listed := Must(sources.FindListed(ctx, store, []string{filepath.Join(dir, "a.csv")}))

	var urls []string
	for _, file := range append(found, listed...) {
		Must(file.Fingerprint(ctx))
		cursor := Must(sources.NewCursor(ctx, &file, "url"))
		t.Cleanup(cursor.Close)
		Check(t, cursor.Next())
		urls = append(urls, cursor.Text(0))
	}
	Equal(t, "URLs", urls, []string{"http://a.example/", "http://b.example/", "http://a.example/"})

	broken.Store(true)
	for _, file := range append(found, listed...) {
		_, err := sources.Open(ctx, &file, sources.Request{})
		Fails(t, err, "the given store")
	}
}

func TestCapturesAreReadFromTheirStore(t *testing.T) {
	ctx := t.Context()
	var broken atomic.Bool
	dir := synth.Folder(t, map[string]string{
		"a.warc":    synth.WARCRecord("https://a.example/robots.txt", 1.7e9, "", "HTTP/1.1 200 OK\r\n\r\nrules"),
		"b.jsonl":   `{"url":"https://b.example/robots.txt","body":"rules"}`,
		"c.example": "rules",
	})
	found := Must(sources.FindCaptures(ctx, []string{dir}, sources.CaptureOptions{
		FetchedAt: "2025-01-02",
		Store:     breakableStore(&broken),
	}))
	added := Must(robotsindex.Add(t.Context(), t.TempDir(), found, robotsindex.BuildOptions{}))
	Equal(t, "captures", added.Captures, 4)

	broken.Store(true)
	for i := range found {
		_, err := robotsindex.Add(ctx, t.TempDir(), found[i:i+1], robotsindex.BuildOptions{})
		Fails(t, err, "the given store")
	}
}
