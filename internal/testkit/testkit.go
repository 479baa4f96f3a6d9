// Package testkit holds what the tests of several packages share.
package testkit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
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
	return Must(storage.Stat(t.Context(), Write(t, t.TempDir(), "file", data)))
}

// Sums returns the SHA-256 of each file below dir, hidden ones aside.
func Sums(ctx context.Context, dir string) map[string]string {
	sums := map[string]string{}
	for _, e := range Must(storage.Expand(ctx, dir)) {
		sums[e.Rel] = Must(storage.Copy(ctx, io.Discard, e.Name)).SHA256
	}
	return sums
}

// Repo returns a path below the repository's root.
func Repo(rel string) string {
	dir := Must(os.Getwd())
	for _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil && dir != filepath.Dir(dir); _, err = os.Stat(filepath.Join(dir, "go.mod")) {
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, rel)
}

// Need skips the test for want of something, but fails it where CI is set.
func Need(t testing.TB, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	Check(t, err)
}

// Shared returns a path in the folder of outside test files, which lies beside the repository.
func Shared(t testing.TB, rel string) string {
	t.Helper()
	name := Repo(filepath.Join("..", "shared", rel))
	_, err := os.Stat(name)
	Need(t, err)
	return name
}

// Copied is what Copy made of a table.
type Copied struct {
	Kept, Dropped, Annotated bytes.Buffer
	// Values has the planned columns as text, by row. A null is "<null>".
	Values   [][]string
	Rejected []string
}

// addedFields are the columns that Copy adds: the row's number, and "even" or null.
var addedFields = []table.Field{{Name: "added_row", Type: table.Int64}, {Name: "added_text", Type: table.Text, Nullable: true}}

// Copy takes a reader through all that the table.Reader contract has, and closes it.
func Copy(ctx context.Context, r table.Reader, columns []string, skipBad bool, keep func(row int) bool) (*Copied, error) {
	defer r.Close()
	c := &Copied{}
	plan := table.Plan{Columns: columns, Outputs: []table.Output{{W: &c.Kept}, {W: &c.Dropped}, {W: &c.Annotated, Added: addedFields}}}
	if skipBad {
		plan.Reject = func(line []byte) error {
			c.Rejected = append(c.Rejected, string(line))
			return nil
		}
	}
	err := r.Start(plan)
	for err == nil {
		var batch table.Batch
		if batch, err = r.Next(); err == nil {
			err = c.add(ctx, batch, len(columns), keep)
		}
	}
	if err != io.EOF {
		return nil, err
	}
	return c, r.Finish()
}

func (c *Copied) add(ctx context.Context, batch table.Batch, width int, keep func(row int) bool) error {
	defer batch.Release()
	if err := batch.Load(ctx); err != nil {
		return err
	}
	columns, added := make([]table.Column, width), table.NewColumns(addedFields)
	rows, err := batch.Decode(columns)
	if err != nil {
		return err
	}
	added[1].AddText("even")
	added[1].AddNull()
	marks := make([]bool, rows)
	for i := range rows {
		row, values := len(c.Values), []string{}
		for j := range columns {
			if values = append(values, strings.Clone(columns[j].String(i))); columns[j].IsNull(i) {
				values[j] = "<null>"
			}
		}
		marks[i], c.Values = keep(row), append(c.Values, values)
		added[0].Ints, added[1].Index = append(added[0].Ints, int64(row)), append(added[1].Index, int32(row%2))
	}
	if rows > 0 {
		if err := errors.Join(batch.Select(0, marks, true), batch.Select(1, marks, false), batch.Extend(2, added)); err != nil {
			return err
		}
	}
	return batch.Commit()
}
