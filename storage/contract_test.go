package storage_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/ordered"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/hubfake"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	"github.com/robotsieve/robotsieve/storage"
)

// A fixture is an empty folder of one scheme.
type fixture struct {
	dir string
	// put makes or changes a file behind the Store's back. Each change gives it a new version.
	put func(rel, content string)
	// options are those that a Store needs to reach the folder.
	options storage.Options
	// pinned is set for a scheme in which a Store keeps seeing the files as they first were.
	// It returns the folder's name as of the last put.
	pinned func() string
}

// fixtures has a line for each scheme of the table, under its first prefix.
var fixtures = map[string]func(*testing.T) fixture{
	"":      localFixture,
	"s3":    s3Fixture,
	"https": webFixture,
	"hf":    hubFixture,
}

func localFixture(t *testing.T) fixture {
	dir := t.TempDir()
	changed := time.Now()
	put := func(rel, content string) {
		changed = changed.Add(time.Minute) // the disk's own clock may be too coarse
		Check(t, os.Chtimes(Write(t, dir, rel, content), changed, changed))
	}
	return fixture{dir: dir, put: put}
}

func s3Fixture(t *testing.T) fixture {
	server := s3fake.Start(t, s3fake.Quirks{PageSize: 2})
	put := func(rel, content string) { server.Put("dir/"+rel, []byte(content)) }
	return fixture{dir: "s3://bucket/dir", put: put}
}

func webFixture(t *testing.T) fixture {
	disk := localFixture(t)
	url, _ := counted(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
		content, err := os.ReadFile(filepath.Join(disk.dir, strings.TrimPrefix(r.URL.Path, "/dir")))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", `"`+storage.SumOf(content).SHA256+`"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	})
	return fixture{dir: url + "/dir", put: disk.put}
}

func hubFixture(t *testing.T) fixture {
	hub := hubfake.Start(t, hubfake.Quirks{PageSize: 2})
	commit := hub.Put("o/d", "README.md", nil)
	return fixture{
		dir:    "hf://datasets/o/d/dir",
		put:    func(rel, content string) { commit = hub.Put("o/d", "dir/"+rel, []byte(content)) },
		pinned: func() string { return "hf://datasets/o/d@" + commit + "/dir" },
	}
}

// A subject is a fixture under test. What a scheme's traits say that it cannot do, it must refuse.
type subject struct {
	fixture
	storage.Traits
	store *storage.Store
}

func (s subject) at(rel string) string { return storage.Join(s.dir, rel) }

func TestEverySchemeKeepsTheContract(t *testing.T) {
	clauses := map[string]func(*testing.T, subject){
		"names":     checkNames,
		"reading":   checkReading,
		"absence":   checkAbsence,
		"pinning":   checkPinning,
		"listing":   checkListing,
		"writing":   checkWriting,
		"replacing": checkReplacing,
		"removing":  checkRemoving,
	}
	for _, prefix := range storage.Schemes() {
		start := fixtures[prefix]
		if start == nil {
			t.Errorf("%s:// has no fixture: add one to fixtures", prefix)
			continue
		}
		for name, check := range clauses {
			t.Run(prefix+":"+name, func(t *testing.T) {
				f := start(t)
				Equal(t, "the fixture's scheme", storage.SchemeOf(f.dir), prefix)
				check(t, subject{f, storage.TraitsOf(f.dir), newStore(t, f.options)})
			})
		}
	}
}

func checkNames(t *testing.T, s subject) {
	name := s.at("a/b.x")
	Check(t, storage.CheckName(name))
	Equal(t, "absolute", storage.Absolute(name), name)
	Equal(t, "beside", storage.Beside(name, "c.x"), s.at("a/c.x"))
	Equal(t, "inside", storage.Contains(s.dir, name), true)
	Equal(t, "inside a neighbour", storage.Contains(s.at("a/b"), name), false)

	folder, base := storage.Split(name)
	Equal(t, "split", []string{folder, base}, []string{s.at("a"), "b.x"})
	parts := storage.Parts(name)
	Equal(t, "parts", parts[len(parts)-2:], []string{"a", "b.x"})
}

func checkReading(t *testing.T, s subject) {
	ctx := t.Context()
	files := map[string]string{"a b+c.x": digits, "d/empty": ""}
	for rel, content := range files {
		s.put(rel, content)
	}
	for rel, content := range files {
		info := Must(s.store.Stat(ctx, s.at(rel)))
		Equal(t, "size", info.Size, int64(len(content)))
		Equal(t, "whole", string(Must(s.store.ReadFile(ctx, s.at(rel)))), content)
		Equal(t, "sum", Must(s.store.Copy(ctx, io.Discard, s.at(rel))), storage.SumOf([]byte(content)))

		named := Must(s.store.Expand(ctx, s.at(rel)))
		Equal(t, "expanded", rels(named), filepath.Base(rel))
		Equal(t, "named", named[0].Named, true)
	}

	info := Must(s.store.Stat(ctx, s.at("a b+c.x")))
	part := make([]byte, 3)
	Check(t, s.store.ReadAt(ctx, info, part, 7))
	Equal(t, "range", string(part), "789")

	ended, cancel := context.WithCancel(ctx)
	cancel()
	is(t, s.store.ReadAt(ended, info, part, 0), context.Canceled)
}

func checkAbsence(t *testing.T, s subject) {
	s.put("folder/f", digits)
	_, finding := s.store.Stat(t.Context(), s.at("missing"))
	_, reading := s.store.ReadFile(t.Context(), s.at("missing"))
	_, findingFolder := s.store.Stat(t.Context(), s.at("folder"))
	for _, err := range []error{finding, reading, findingFolder} {
		is(t, err, fs.ErrNotExist)
		Fails(t, err, s.dir)
	}
	_, err := s.store.Expand(t.Context(), s.at("missing"))
	Fails(t, err, s.at("missing"))
}

// The new content has the old size, so only the version can tell.
func checkPinning(t *testing.T, s subject) {
	ctx := t.Context()
	s.put("f", digits)
	info := Must(s.store.Stat(ctx, s.at("f")))
	Check(t, s.store.CheckUnchanged(ctx, info))

	s.put("f", "abcdefghij")
	if s.pinned != nil {
		Equal(t, "as it was", string(Must(io.ReadAll(newStore(t, s.options).Open(ctx, info)))), digits)
		info.Name = s.pinned() + "/f"
	}
	is(t, s.store.ReadAt(ctx, info, make([]byte, 2), 4), storage.ErrChanged)
	_, err := io.ReadAll(s.store.Open(ctx, info))
	is(t, err, storage.ErrChanged)
	if !s.HasETag {
		is(t, s.store.CheckUnchanged(ctx, info), storage.ErrChanged)
	}
}

func checkListing(t *testing.T, s subject) {
	ctx := t.Context()
	for _, rel := range []string{"d/b.y", "d/a.x", "d/c/e.x", "d/.dot", "d/.h/f.x", "dd/g.x"} {
		s.put(rel, rel)
	}
	all, err := s.store.List(ctx, s.at("d"))
	if !s.Listable {
		Fails(t, err, s.at("d"))
		return
	}

	Check(t, err)
	Equal(t, "all", rels(all), ".dot,.h/f.x,a.x,b.y,c/e.x")
	dir := s.dir
	if s.pinned != nil {
		dir = s.pinned()
	}
	for _, entry := range all {
		Equal(t, "name", entry.Name, storage.Join(dir, "d", entry.Rel))
		Equal(t, "content", string(Must(io.ReadAll(s.store.Open(ctx, entry.Info)))), "d/"+entry.Rel)
	}
	Equal(t, "folder", rels(Must(s.store.Expand(ctx, s.at("d")))), "a.x,b.y,c/e.x")
	Equal(t, "glob", rels(Must(s.store.Expand(ctx, s.at("d/**/*.x")))), "a.x,c/e.x")
	Equal(t, "missing folder", rels(Must(s.store.List(ctx, s.at("missing")))), "")
}

func checkWriting(t *testing.T, s subject) {
	ctx := t.Context()
	name := s.at("new/f")
	err := s.store.WriteFile(ctx, name, "", []byte("old"))
	if !s.Writable {
		Fails(t, err, name)
		return
	}
	Check(t, err)

	for _, commit := range []bool{false, true} {
		w := Must(s.store.Create(ctx, name, ""))
		Must(io.WriteString(w, "new"))
		Equal(t, "before the commit", string(Must(s.store.ReadFile(ctx, name))), "old")
		if commit {
			Check(t, w.Commit())
		}
		w.Abort()
	}
	Equal(t, "after the commit", string(Must(s.store.ReadFile(ctx, name))), "new")
}

func checkReplacing(t *testing.T, s subject) {
	ctx := t.Context()
	name := s.at("f")
	err := s.store.Replace(ctx, name, nil, []byte("a"))
	if !s.Writable {
		Fails(t, err, name)
		Equal(t, "a conflict, which callers would try again", errors.Is(err, storage.ErrConflict), false)
		return
	}
	Check(t, err)
	Check(t, s.store.Replace(ctx, name, nil, []byte("a")))
	is(t, s.store.Replace(ctx, name, nil, []byte("b")), storage.ErrConflict)
	is(t, s.store.Replace(ctx, name, []byte("c"), []byte("b")), storage.ErrConflict)

	const writers = 8
	Check(t, ordered.EachIO(ctx, writers, func(ctx context.Context, i int) error {
		return appendByte(ctx, s.store, name, byte(i))
	}))
	Equal(t, "bytes after all updates", len(Must(s.store.ReadFile(ctx, name))), 1+writers)
}

func appendByte(ctx context.Context, store *storage.Store, name string, b byte) error {
	for {
		old, err := store.ReadFile(ctx, name)
		if err != nil {
			return err
		}
		err = store.Replace(ctx, name, old, append(bytes.Clone(old), b))
		if !errors.Is(err, storage.ErrConflict) {
			return err
		}
	}
}

func checkRemoving(t *testing.T, s subject) {
	ctx := t.Context()
	for _, rel := range []string{"f", "d/a", "d/b/c", "dd/e"} {
		s.put(rel, rel)
	}
	err := s.store.Remove(ctx, s.at("f"))
	if !s.Writable {
		Fails(t, err, s.at("f"))
		Fails(t, s.store.RemoveAll(ctx, s.at("d")), "/dir/d")
		return
	}

	Check(t, err)
	Check(t, s.store.Remove(ctx, s.at("f")))
	Check(t, s.store.RemoveAll(ctx, s.at("d")))
	Equal(t, "left", rels(Must(s.store.List(ctx, s.dir))), "dd/e")
}
