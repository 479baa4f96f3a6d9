// Package testutil holds what the tests of several packages share.
package testutil

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/storage"
)

// Must returns value, and panics on an error, which fails the test with a stack.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got and want are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// Says fails the test unless text has each of the parts.
func Says(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in: %.3000s", part, text)
		}
	}
}

// Fails fails the test unless there is an error that says each of the parts.
func Fails(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("want an error that says %q", parts)
	}
	Says(t, err.Error(), parts...)
}

// Write makes a file and its folders, and returns its name.
func Write[T string | []byte](t testing.TB, dir, rel string, data T) string {
	t.Helper()
	name := filepath.Join(dir, rel)
	Check(t, os.MkdirAll(filepath.Dir(name), 0o777))
	Check(t, os.WriteFile(name, []byte(data), 0o666))
	return name
}

// Read returns a file's text.
func Read(parts ...string) string { return string(Must(os.ReadFile(filepath.Join(parts...)))) }

// Stored writes data to a temporary file.
func Stored[T string | []byte](t testing.TB, data T) storage.Info {
	t.Helper()
	name := Write(t, t.TempDir(), "file", data)
	return Must(storage.New(storage.Options{}).Stat(t.Context(), name))
}

// Sums returns the SHA-256 of each file below dir, hidden ones aside.
func Sums(ctx context.Context, dir string) map[string]string {
	store := storage.Default
	sums := map[string]string{}
	for _, e := range Must(store.Expand(ctx, dir)) {
		sums[e.Rel] = Must(store.Copy(ctx, io.Discard, e.Name)).SHA256
	}
	return sums
}

// Repo returns a path below the repository's root.
func Repo(rel string) string {
	dir := Must(os.Getwd())
	for {
		_, err := os.Stat(filepath.Join(dir, "go.mod"))
		if err == nil || dir == filepath.Dir(dir) {
			return filepath.Join(dir, rel)
		}
		dir = filepath.Dir(dir)
	}
}

// Need skips the test for want of something, but fails it where CI is set.
func Need(t testing.TB, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	Check(t, err)
}

// Bulky skips a test under -short, which is how the race detector runs. It is for tests that are slow for the size of
// their data, and have no goroutines that others lack.
func Bulky(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

// Stride is the step of a test through its many like cases: 1, or 3 under -short.
func Stride() int {
	if testing.Short() {
		return 3
	}
	return 1
}

// Shared returns a path in the folder of outside test files, which lies beside the repository.
func Shared(t testing.TB, rel string) string {
	t.Helper()
	name := Repo(filepath.Join("..", "shared", rel))
	_, err := os.Stat(name)
	Need(t, err)
	return name
}
