package cards

// This file finds the splits that the library takes from the names of files, where a card states none.

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	shardNumbers = "-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9]*.*"
	separator    = "[._ 0-9-]"
)

var shardName = regexp.MustCompile(`^data/([^/]+)-\d{5}-of-\d{5}[^/]*\.[^/]*$`)

var usualSplits = []struct {
	name  string
	words []string
}{
	{"train", []string{"train", "training"}},
	{"validation", []string{"validation", "valid", "dev", "val"}},
	{"test", []string{"test", "testing", "eval", "evaluation"}},
}

// In these shapes, W stands for a split's word and ~ for a separator.
var (
	folderShapes = []string{"**/W/**", "**/W~*/**", "**/*~W/**", "**/*~W~*/**"}
	fileShapes   = []string{"**/W~*", "**/*~W~*"}
)

// impliedSplits goes by the first convention that any file follows, whether or not it has rows left.
func (f Folder) impliedSplits() []split {
	for _, splits := range [][]split{f.shardedSplits(), f.splitsByWord(folderShapes), f.splitsByWord(fileShapes)} {
		if len(splits) > 0 {
			return splits
		}
	}
	return []split{{name: "train", patterns: []string{"**"}}}
}

// shardedSplits are named as push_to_hub names them. The usual ones come first.
func (f Folder) shardedSplits() (splits []split) {
	found := map[string]bool{}
	for _, shard := range f.startingWith("data/") {
		if match := shardName.FindStringSubmatch(shard.Path); match != nil {
			found[match[1]] = true
		}
	}

	var names []string
	for _, usual := range usualSplits {
		if found[usual.name] {
			names = append(names, usual.name)
			delete(found, usual.name)
		}
	}
	for _, name := range append(names, slices.Sorted(maps.Keys(found))...) {
		splits = append(splits, split{name: name, patterns: []string{"data/" + name + shardNumbers}})
	}
	return splits
}

func (f Folder) splitsByWord(shapes []string) (splits []split) {
	for _, usual := range usualSplits {
		s := split{name: usual.name}
		for _, word := range usual.words {
			for _, shape := range shapes {
				pattern := strings.NewReplacer("W", word, "~", separator).Replace(shape)
				if len(f.matching(pattern)) > 0 {
					s.patterns = append(s.patterns, pattern)
				}
			}
		}
		if s.patterns != nil {
			splits = append(splits, s)
		}
	}
	return splits
}
