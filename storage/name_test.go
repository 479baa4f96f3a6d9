package storage_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func TestOtherSchemesAreRefusedByName(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx := t.Context()
	store := impatient(t)
	for _, dir := range []string{"hdfs://localhost/out", "GS://bucket", "abfss://c@localhost/x", "file://host/x"} {
		name := storage.Join(dir, "a")
		_, expanding := store.Expand(ctx, dir)
		_, reading := store.ReadFile(ctx, name)
		_, locking := store.Lock(ctx, name)
		_, caching := storage.New(storage.Options{CacheDir: dir}).CacheDir("a")
		for _, err := range []error{
			expanding, reading, locking, caching,
			storage.CheckName(dir),
			store.WriteFile(ctx, name, "", nil),
			store.WriteFile(ctx, "local", dir, nil),
			store.WriteScratch(ctx, name, func(io.Writer) error { return nil }),
			store.Replace(ctx, name, nil, nil),
			store.RemoveAll(ctx, dir),
		} {
			scheme, _, _ := strings.Cut(strings.ToLower(dir), "://")
			Fails(t, err, scheme+"://")
		}
	}
	Equal(t, "files made", len(Must(os.ReadDir("."))), 0)
}

func TestFileAddressIsALocalPath(t *testing.T) {
	ctx := t.Context()
	store := impatient(t)
	dir := filepath.Join(t.TempDir(), "a b")
	address := "FILE://" + strings.ReplaceAll(filepath.ToSlash(dir), " ", "%20")
	Check(t, store.WriteFile(ctx, address+"/.dot", address, []byte("x")))
	Check(t, store.Replace(ctx, address+"/f", nil, []byte("y")))
	Equal(t, "content", string(Must(store.ReadFile(ctx, address+"/f"))), Read(dir, "f"))
	Equal(t, "listed", rels(Must(store.List(ctx, address))), ".dot,.f.lock,f")
	Equal(t, "expanded", rels(Must(store.Expand(ctx, address+"/*"))), "f")
	Equal(t, "absolute", storage.Absolute(address), dir)
	Equal(t, "contains", storage.Contains(address, filepath.Join(dir, "f")), true)
	Check(t, store.RemoveAll(ctx, address))
	Equal(t, "left", rels(Must(store.List(ctx, dir))), "")
}

func TestNamesKeepTheirScheme(t *testing.T) {
	for dir, want := range map[string]string{
		"s3a://b/k/":                 "s3://b/k/x",
		"S3://b/K":                   "s3://b/K/x",
		"HTTPS://u:secret@h.example": "https://h.example/x",
		"hdfs://h/d":                 "hdfs://h/d/x",
		"hdfs:///d":                  "hdfs:///d/x",
	} {
		Equal(t, dir, storage.Absolute(storage.Join(dir, "x")), want)
	}
}

func TestQueryTellsFilesApart(t *testing.T) {
	const file = "https://h.example/f.parquet"
	name := func(query string) string { return storage.Absolute(file + "?" + query) }
	distinct := map[string]bool{file: true}
	queries := []string{"part=1", "part=2", "sp=1", "token=secret", "versionId=1&X-Amz-Signature=secret"}
	for _, query := range queries {
		distinct[name(query)] = true
		Equal(t, "the secret shows", strings.Contains(name(query), "secret"), false)
		Equal(t, "public", storage.Public(name(query)), file)
		Equal(t, "twice", storage.Absolute(name(query)), name(query))
	}
	Equal(t, "names", len(distinct), len(queries)+1)

	for _, signed := range []string{"X-Amz-Date=1&X-Amz-Signature=a", "Expires=1&Signature=a", "se=1&sp=r&sig=a"} {
		Equal(t, signed, name(signed), file)
		Equal(t, signed, name("part=1&"+signed), name("part=1"))
	}
}

func TestUnwritableCacheNamesTheOption(t *testing.T) {
	home := Write(t, t.TempDir(), "not-a-folder", "")
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, home)
	}
	_, err := impatient(t).CacheDir("segments")
	Fails(t, err, "give --cache-dir")
}
