package sinks_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/robotsieve/robotsieve/internal/batch"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

func TestOutputsGoThroughTheTargetsStore(t *testing.T) {
	ctx := t.Context()
	names := batch.Names{Rel: "a.jsonl.gz", Plain: "a.jsonl", Stem: "a"}
	target := sinks.Target{
		Dir:     t.TempDir(),
		TempDir: t.TempDir(),
		Kinds:   []sinks.Kind{sinks.Kept},
		Store: storage.New(storage.Options{
			Fault: func(string, string) error { return errors.New("the given store") },
		}),
	}
	_, err := target.Create(ctx, names)
	Fails(t, err, "the given store")

	target.Store = nil
	files := Must(target.Create(ctx, names))
	defer files.Abort()
	Check(t, files.Reject([]byte("{\n")))
	Must(files.Commit())
	Equal(t, "rejected", Read(filepath.Join(target.Dir, "rejected", "a.jsonl")), "{\n")
}
