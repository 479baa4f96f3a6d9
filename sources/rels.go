package sources

// This file gives each file of a corpus a Rel of its own, which names its outputs.

import (
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/dataset"
	"github.com/robotsieve/robotsieve/storage"
)

// keepApart changes nothing unless two files share a Rel, or a Delta table would share its folder.
// Then each file keeps its path below the deepest folder that holds them all.
// A file that was given twice is left for the caller to refuse.
func keepApart(files []dataset.File) []dataset.File {
	names := make([]string, len(files))
	rels := make([]string, len(files))
	for i, f := range files {
		names[i] = f.Name
		rels[i] = f.Rel
	}
	clash := len(repeated(rels)) > 0 || dataset.TablesOverlap(files)
	if !clash || hasFileTwice(names) {
		return files
	}

	for i, rel := range distinctRels(names) {
		files[i].Rel = rel
	}
	return files
}

func repeated(texts []string) map[string]bool {
	seen := map[string]bool{}
	again := map[string]bool{}
	for _, text := range texts {
		if seen[text] {
			again[text] = true
		}
		seen[text] = true
	}
	return again
}

func hasFileTwice(names []string) bool {
	realNames := make([]string, len(names))
	for i, name := range names {
		realNames[i] = dataset.RealName(name)
	}
	return len(repeated(realNames)) > 0
}

// distinctRels gives a folder of its own to each web address that differs from another only in its query.
func distinctRels(names []string) []string {
	rels := belowCommonFolder(names)
	shared := repeated(rels)
	for i, name := range names {
		hash := storage.QueryHash(name)
		if shared[rels[i]] && hash != "" {
			folder, base := path.Split(rels[i])
			rels[i] = folder + "query-" + hash + "/" + base
		}
	}
	return rels
}

func belowCommonFolder(names []string) []string {
	paths := make([][]string, len(names))
	for i, name := range names {
		paths[i] = storage.Parts(name)
	}

	depth := len(paths[0]) - 1
	for _, parts := range paths {
		depth = min(depth, len(parts)-1)
		for !slices.Equal(parts[:depth], paths[0][:depth]) {
			depth--
		}
	}

	rels := make([]string, len(names))
	for i, parts := range paths {
		rels[i] = strings.Join(parts[depth:], "/")
	}
	return rels
}
