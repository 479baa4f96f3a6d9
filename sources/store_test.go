package sources_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// withBrokenStorage returns a context whose storage settings fail every call.
func withBrokenStorage(t *testing.T) context.Context {
	return storage.With(t.Context(), storage.Options{
		Fault: func(string, string) error { return errors.New("the context's store") },
	})
}

// A file read through another store than the job's would go without the job's credentials and limits.
func TestCorpusIsReadFromItsStore(t *testing.T) {
	ctx := withBrokenStorage(t)
	store := storage.New(storage.Options{})
	dir := folderOf(t, map[string]string{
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
}

func TestWithoutAStoreTheContextHolds(t *testing.T) {
	ctx := withBrokenStorage(t)
	names := []string{Write(t, t.TempDir(), "a.csv", "url\nhttp://a.example/\n")}
	_, err := sources.FindCorpus(ctx, storage.Released(ctx), names)
	Fails(t, err, "the context's store")
	_, err = sources.FindCaptures(ctx, names, sources.CaptureOptions{})
	Fails(t, err, "the context's store")

	files := Must(sources.FindCorpus(t.Context(), storage.Released(t.Context()), names))
	_, err = sources.Open(ctx, &files[0], sources.Request{})
	Fails(t, err, "the context's store")
}

func TestCapturesAreReadFromTheirStore(t *testing.T) {
	ctx := withBrokenStorage(t)
	dir := folderOf(t, map[string]string{
		"a.warc":    synth.WARCRecord("https://a.example/robots.txt", 1.7e9, "", "HTTP/1.1 200 OK\r\n\r\nrules"),
		"b.jsonl":   `{"url":"https://b.example/robots.txt","body":"rules"}`,
		"c.example": "rules",
	})
	found := Must(sources.FindCaptures(ctx, []string{dir}, sources.CaptureOptions{
		FetchedAt: "2025-01-02",
		Store:     storage.New(storage.Options{}),
	}))
	for i, source := range found {
		found[i].Read = func(_ context.Context, in *robotsindex.Intake) error { return source.Read(ctx, in) }
	}

	added := Must(robotsindex.Add(t.Context(), t.TempDir(), found, robotsindex.BuildOptions{}))
	Equal(t, "captures", added.Captures, 4)
}
