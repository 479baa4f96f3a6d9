package storage

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Place is a file or a folder, which need not exist, with every folder above it however it is reached.
type Place struct {
	steps []step
}

// A step is the place itself, or a folder above it.
type step struct {
	name string
	info os.FileInfo // nil unless it exists on a disk
	rel  string      // leads from here to the place
}

// Locate follows the links in a name.
func Locate(name string) Place {
	var p Place
	for _, spelling := range spellings(name) {
		rel := ""
		for at := spelling; at != ""; {
			p.steps = append(p.steps, step{name: at, info: statOnDisk(at), rel: rel})
			parent, base := Split(at)
			rel = strings.TrimSuffix(base+"/"+rel, "/")
			at = parent
		}
	}
	return p
}

// spellings returns the absolute names that a name may stand for. They differ where ".." follows a link:
// Join drops the link, and the operating system follows it.
func spellings(name string) []string {
	path, onDisk := LocalPath(name)
	if !onDisk {
		return []string{resolved(name)}
	}
	names := []string{filepath.Clean(resolved(path) + "/")}

	dir, base := filepath.Split(path)
	if target, ok := FollowLinks(dir); ok {
		names = append(names, filepath.Clean(resolved(filepath.Join(target, base))+"/"))
	}
	return slices.Compact(names)
}

func statOnDisk(name string) os.FileInfo {
	path, onDisk := LocalPath(name)
	if !onDisk {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return info
}

// Above names the folders that hold the place.
func (p Place) Above() (folders []string) {
	for _, s := range p.steps {
		if s.rel != "" {
			folders = append(folders, s.name)
		}
	}
	return folders
}

// Within reports whether the place is name, or lies below it. On a disk it compares the files themselves,
// and so sees through a second mount, a hard link and a file system that ignores case.
func (p Place) Within(name string) bool {
	_, within := p.below(name)
	return within
}

func (p Place) below(name string) (rel string, within bool) {
	for _, spelling := range spellings(name) {
		info := statOnDisk(spelling)
		for _, s := range p.steps {
			if s.name == spelling || os.SameFile(s.info, info) {
				return s.rel, true
			}
		}
	}
	return "", false
}

// MatchedBy reports whether Expand would take one of these files below the place for a match of a glob.
func (p Place) MatchedBy(glob string, files []string) bool {
	if !TraitsOf(glob).Listable || !strings.ContainsAny(glob, "*?[{") {
		return false
	}
	root, pattern := doublestar.SplitPattern(strings.TrimRight(filepath.ToSlash(canonical(glob)), "/"))
	rel, within := p.below(root)
	if !within || !doublestar.ValidatePattern(pattern) {
		return false
	}
	return slices.ContainsFunc(files, func(file string) bool {
		name := strings.TrimPrefix(rel+"/"+file, "/")
		matches := doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
		return matches && !hidden(name)
	})
}
