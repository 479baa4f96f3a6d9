package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	row = `
type Row struct{ URL string; Base }
type Base struct{ Size int }
func (r *Row) Keep() bool { return true }
`
	decide = "func Decide(r Row) {}\n"
	moved  = "import \"m/internal/low\"\ntype Row = low.Row\ntype Base = low.Base\n"
)

// exportOf writes a module with a public and an internal package.
func exportOf(t *testing.T, public, internal string) []byte {
	dir := t.TempDir()
	files := map[string]string{
		"go.mod":              "module m\ngo 1.26\n",
		"top/top.go":          "package top\n" + public,
		"internal/low/low.go": "package low\n" + internal,
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}

	source, err := export(dir)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func TestOnlyBreakingChangesFail(t *testing.T) {
	released := exportOf(t, row+decide, "")
	edited := func(from, to string) string { return strings.Replace(row, from, to, 1) }
	cases := []struct{ name, public, internal, want string }{
		{"moved", moved + decide, row, ""},
		{"field added", moved + decide, edited("URL", "Host, URL"), ""},
		{"name removed", moved, row, "Top_Decide: removed"},
		{"field removed", moved + decide, edited("URL string;", ""), "URL: removed"},
		{"method removed", moved + decide, edited("Keep", "keep"), "Keep: removed"},
		{"no longer embedded", moved + decide, edited("; Base", "; Base Base"), "Size: removed"},
		{"not comparable", moved + decide, edited("URL", "all []int; URL"), "comparable"},
	}
	for _, c := range cases {
		changes, err := incompatible(".", released, exportOf(t, c.public, c.internal))
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(changes, "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
