package storage

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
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
	// Hidden is set for a dot file, and for a file in a dot folder.
	Hidden bool
}

// List returns every file below dir, dot files too, sorted. A missing folder has none.
func (s *Store) List(ctx context.Context, dir string) ([]Entry, error) {
	return s.list(ctx, dir, func(string) bool { return true })
}

func (s *Store) list(ctx context.Context, dir string, enter func(rel string) bool) ([]Entry, error) {
	dir = canonical(dir)
	var entries []Entry
	err := s.call(ctx, "list", dir, func(b backend) (err error) {
		entries, err = b.list(ctx, dir, enter)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Rel, b.Rel) })
	return entries, nil
}

func hidden(rel string) bool { return strings.HasPrefix(rel, ".") || strings.Contains(rel, "/.") }

// dotFile is the end of a path that starts with a dot folder and is listed all the same, or "" for none.
type dotFile string

// hides reports whether a file is left out.
func (d dotFile) hides(rel string) bool { return hidden(strings.TrimSuffix(rel, string(d))) }

// bars reports whether a folder is left out.
func (d dotFile) bars(rel string) bool {
	folder, _ := path.Split(string(d))
	return hidden(strings.TrimSuffix(rel+"/", folder))
}

// toolFolder matches a path in a dot folder where a known tool keeps its own state, copies or unfinished files.
var toolFolder = regexp.MustCompile(`(?i)(^|/)\.(git|github|hg|svn|dvc|cache|huggingface|ipynb_checkpoints|venv|idea|` +
	`vscode|well-known|work|hoodie|nv-meta|snapshots?|zfs|(trash|te?mp|spotlight-|fseventsd|[^/]*staging)[^/]*)/`)

// Expand returns the files that a file's name, a folder or a glob stands for,
// leaving out dot files and dot folders. Finding none is an error.
func (s *Store) Expand(ctx context.Context, name string) ([]Entry, error) {
	entries, err := s.ExpandWith(ctx, name, "")
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Hidden })
	if err == nil && len(entries) == 0 {
		return nil, nothingAt(name)
	}
	return entries, err
}

func nothingAt(name string) error {
	return &Error{"find", name, errors.New("no such file, and no file below it or matching it: check the name")}
}

// ExpandWith is Expand that also returns the Hidden files of a folder, less those in the folders of known tools.
// A file of a subfolder whose path has the ending, such as /.well-known/a.json, is not hidden.
func (s *Store) ExpandWith(ctx context.Context, name, ending string) ([]Entry, error) {
	name = canonical(name)
	scheme := schemeOf(name)
	info, err := s.Stat(ctx, name)
	named := []Entry{{Info: info, Rel: baseName(name), Named: true}}
	found := err == nil

	mayBeFolder := errors.Is(err, fs.ErrNotExist) || found && scheme.emptyMayBeFolder && info.Size == 0
	if !mayBeFolder || !scheme.traits.Listable {
		return named, err
	}

	entries, err := s.belowOrMatching(ctx, name, dotFile(ending))
	if err != nil || len(entries) > 0 {
		return entries, err
	}
	if found {
		return named, nil
	}
	return nil, nothingAt(name)
}

func baseName(name string) string {
	base := path.Base(filepath.ToSlash(Public(name)))
	if schemeOf(name).syntax != urlSyntax {
		return base
	}
	plain, err := url.PathUnescape(base)
	if err != nil {
		return base
	}
	return plain
}

// belowOrMatching takes name for a glob only if it is no folder with files.
func (s *Store) belowOrMatching(ctx context.Context, name string, shown dotFile) ([]Entry, error) {
	enter := func(rel string) bool { return !shown.bars(rel) || !toolFolder.MatchString(rel+"/") }
	entries, err := s.list(ctx, name, enter)
	if err == nil && len(entries) == 0 && strings.ContainsAny(name, "*?[{") {
		entries, err = s.glob(ctx, name, shown)
		return slices.DeleteFunc(entries, func(e Entry) bool { return shown.hides(e.Rel) }), err
	}

	for i := range entries {
		entries[i].Hidden = shown.hides(entries[i].Rel)
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Hidden && toolFolder.MatchString(e.Rel) }), err
}

// glob takes a matching folder with all that it holds.
func (s *Store) glob(ctx context.Context, name string, shown dotFile) ([]Entry, error) {
	root, pattern := doublestar.SplitPattern(strings.TrimRight(filepath.ToSlash(name), "/"))
	if !doublestar.ValidatePattern(pattern) {
		return nil, &Error{"find", name, doublestar.ErrBadPattern}
	}
	entries, err := s.list(ctx, root, func(rel string) bool { return !shown.bars(rel) && mayLeadTo(pattern, rel) })
	return slices.DeleteFunc(entries, func(e Entry) bool {
		return !doublestar.MatchUnvalidated(pattern, e.Rel) && !doublestar.MatchUnvalidated(pattern+"/**", e.Rel)
	}), err
}

// mayLeadTo reports whether anything below a folder can match a pattern.
func mayLeadTo(pattern, dir string) bool {
	parts := strings.Split(pattern, "/")
	spansFolders := func(part string) bool { // as one of the alternatives in {a/b,c} or {**,c} does
		return !doublestar.ValidatePattern(part) || strings.Contains(part, "{") && strings.Contains(part, "**")
	}
	if slices.ContainsFunc(parts, spansFolders) {
		return true
	}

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
func (s *Store) RemoveAll(ctx context.Context, dir string) error {
	if path, onDisk := LocalPath(dir); onDisk {
		return s.call(ctx, "remove", dir, func(backend) error { return os.RemoveAll(path) })
	}
	entries, err := s.List(ctx, dir)
	if err != nil {
		return err
	}
	return ordered.EachIO(ctx, len(entries), func(ctx context.Context, i int) error {
		return s.Remove(ctx, entries[i].Name)
	})
}
