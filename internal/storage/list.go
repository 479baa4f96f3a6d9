package storage

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/robotsieve/robotsieve/internal/ordered"
)

// Entry is a file below a folder.
type Entry struct {
	Info
	Rel string // slash-separated
	// Named is set for a file that was named itself, whose Rel is its last part.
	Named bool
}

// List returns every file below dir, dot files too, sorted. A missing folder has none.
func List(ctx context.Context, dir string) ([]Entry, error) {
	return list(ctx, dir, func(string) bool { return true })
}

func list(ctx context.Context, dir string, enter func(rel string) bool) ([]Entry, error) {
	dir = canonical(dir)
	var files []Info
	err := call(ctx, "list", dir, func(b backend) (err error) {
		files, err = b.list(ctx, dir, enter)
		return err
	})
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(files))
	for i, file := range files {
		rel := strings.TrimPrefix(file.Name, Join(dir, ""))
		if !IsRemote(dir) {
			rel, _ = filepath.Rel(dir, file.Name) // the name was made by joining the two
		}
		entries[i] = Entry{Info: file, Rel: filepath.ToSlash(rel)}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Rel, b.Rel) })
	return entries, nil
}

func hidden(rel string) bool { return strings.HasPrefix(rel, ".") || strings.Contains(rel, "/.") }

// Expand returns the files that a file's name, a folder or a glob stands for,
// leaving out dot files and dot folders. Finding none is an error.
func Expand(ctx context.Context, name string) ([]Entry, error) {
	name = canonical(name)
	info, err := Stat(ctx, name)
	base := path.Base(filepath.ToSlash(Public(name)))
	if plain, err := url.PathUnescape(base); isWeb(name) && err == nil {
		base = plain
	}
	// Some S3 servers answer for a folder as if it were an empty object.
	maybeFolder := strings.HasPrefix(name, s3Scheme) && info.Size == 0
	if err == nil && !maybeFolder || isWeb(name) || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []Entry{{Info: info, Rel: base, Named: true}}, err
	}
	entries, listErr := list(ctx, name, func(rel string) bool { return !hidden(rel) })
	if listErr == nil && len(entries) == 0 && strings.ContainsAny(name, "*?[{") {
		entries, listErr = glob(ctx, name)
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return hidden(e.Rel) })
	switch {
	case listErr != nil || len(entries) > 0:
		return entries, listErr
	case err == nil:
		return []Entry{{Info: info, Rel: base, Named: true}}, nil
	}
	return nil, &Error{"find", name, errors.New("no such file, and no file below it or matching it: check the name")}
}

// glob takes a matching folder with all that it holds.
func glob(ctx context.Context, name string) ([]Entry, error) {
	root, pattern := doublestar.SplitPattern(strings.TrimRight(filepath.ToSlash(name), "/"))
	if !doublestar.ValidatePattern(pattern) {
		return nil, &Error{"find", name, doublestar.ErrBadPattern}
	}
	entries, err := list(ctx, root, func(rel string) bool { return !hidden(rel) && mayLeadTo(pattern, rel) })
	return slices.DeleteFunc(entries, func(e Entry) bool {
		return !doublestar.MatchUnvalidated(pattern, e.Rel) && !doublestar.MatchUnvalidated(pattern+"/**", e.Rel)
	}), err
}

// mayLeadTo reports whether anything below a folder can match a pattern.
func mayLeadTo(pattern, dir string) bool {
	if strings.Contains(pattern, "{") { // an alternative may hold a slash
		return true
	}
	parts := strings.Split(pattern, "/")
	for i, name := range strings.Split(dir, "/") {
		if i == len(parts) || parts[i] == "**" {
			return true
		}
		if !doublestar.MatchUnvalidated(parts[i], name) {
			return false
		}
	}
	return true
}

// RemoveAll deletes a folder with all that it holds. It does not follow links.
func RemoveAll(ctx context.Context, dir string) error {
	if !IsRemote(dir) {
		return call(ctx, "remove", dir, func(backend) error { return os.RemoveAll(canonical(dir)) })
	}
	entries, err := List(ctx, dir)
	if err != nil {
		return err
	}
	return Each(ctx, len(entries), func(ctx context.Context, i int) error { return Remove(ctx, entries[i].Name) })
}

// Each calls do for 0 to n-1, with many calls under way at once, and stops at an error.
func Each(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	return ordered.Each(ctx, n, Requests/2, do)
}

// Contains reports whether name is dir or lies below it.
func Contains(dir, name string) bool {
	dir, name = resolved(dir), resolved(name)
	return name == dir || strings.HasPrefix(name, dir+"/")
}

// resolved follows the links in as much of a name as exists.
func resolved(name string) string {
	name = Absolute(name)
	if !IsRemote(name) {
		if target, err := filepath.EvalSymlinks(name); err == nil {
			name = target
		} else if parent := filepath.Dir(name); parent != name {
			name = resolved(parent) + "/" + filepath.Base(name)
		}
	}
	return strings.TrimRight(filepath.ToSlash(name), "/")
}
