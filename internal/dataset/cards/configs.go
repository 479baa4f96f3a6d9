package cards

// This file makes the configs of a card name only files that have rows. The library fails on
// a file that is named and missing, on a split without rows, and on most files without rows.

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// A split has the patterns of its files.
type split struct {
	name     string
	patterns []string
}

func (f Folder) fitConfigs(root *yaml.Node) {
	if len(items(lookUp(root, "configs"))) == 0 && !slices.ContainsFunc(f.Shards, Shard.empty) {
		return
	}

	configs := configsOf(root)
	var left []*yaml.Node
	for _, config := range configs {
		if f.fitConfig(config) {
			left = append(left, config)
		}
	}
	if len(left) == 0 {
		// With no config at all, the library would take any file that it finds.
		left = configs[:1]
		removeKey(left[0], "data_dir")
	}
	setKey(root, "configs", list(left...))
}

const defaultConfig = "default"

// configsOf returns the configs of a card, or else the one that the library makes up.
func configsOf(root *yaml.Node) []*yaml.Node {
	// Early cards list just the names of a loading script's configs.
	isName := func(n *yaml.Node) bool { return n.Kind != yaml.MappingNode }
	configs := slices.DeleteFunc(slices.Clone(items(lookUp(root, "configs"))), isName)
	if len(configs) == 0 {
		return []*yaml.Node{mapping("config_name", scalar(defaultConfig))}
	}
	return configs
}

// configName takes a config or its info.
func configName(holder *yaml.Node) string {
	if name := lookUp(holder, "config_name"); name != nil {
		return name.Value
	}
	return defaultConfig
}

// namedAs returns the one of the others that has the holder's configName, or nil.
func namedAs(holder *yaml.Node, others []*yaml.Node) *yaml.Node {
	for _, other := range others {
		if configName(other) == configName(holder) {
			return other
		}
	}
	return nil
}

// splitsOf returns the folder in which a config's patterns start, and its splits.
func (f Folder) splitsOf(config *yaml.Node) (dir string, splits []split) {
	if stated := items(lookUp(config, "data_dir")); len(stated) > 0 {
		dir = stated[0].Value
	}
	splits = statedSplits(config)
	if splits == nil {
		splits = f.below(dir).impliedSplits()
	}
	return dir, splits
}

// shardsOf returns a config's files, in the order in which the library reads them.
func (f Folder) shardsOf(config *yaml.Node) (shards []Shard) {
	dir, splits := f.splitsOf(config)
	here := f.below(dir)
	for _, s := range splits {
		for _, pattern := range s.patterns {
			shards = append(shards, here.matching(pattern)...)
		}
	}
	for i := range shards {
		shards[i].Path = path.Join(dir, shards[i].Path)
	}
	return shards
}

// fitConfig reports whether the config has any rows.
func (f Folder) fitConfig(config *yaml.Node) bool {
	dir, splits := f.splitsOf(config)
	here := f.below(dir)

	files := list()
	for _, s := range splits {
		paths := list()
		for _, pattern := range s.patterns {
			paths.Content = append(paths.Content, here.narrow(pattern)...)
		}
		if len(paths.Content) == 0 {
			continue
		}
		if len(paths.Content) == 1 {
			paths = paths.Content[0]
		}
		entry := mapping("split", scalar(s.name))
		setKey(entry, "path", paths)
		files.Content = append(files.Content, entry)
	}
	setKey(config, "data_files", files)
	return len(files.Content) > 0
}

// statedSplits reads data_files, which is a pattern, a list of patterns, or a list of splits.
func statedSplits(config *yaml.Node) (splits []split) {
	train := split{name: "train"}
	for _, entry := range items(lookUp(config, "data_files")) {
		name := lookUp(entry, "split")
		if name == nil {
			train.patterns = append(train.patterns, entry.Value)
			continue
		}
		s := split{name: name.Value}
		for _, pattern := range items(lookUp(entry, "path")) {
			s.patterns = append(s.patterns, pattern.Value)
		}
		splits = append(splits, s)
	}
	if train.patterns != nil {
		splits = append(splits, train)
	}
	return splits
}

var (
	// toDoublestar guards what is special to doublestar and not to Python's globs.
	toDoublestar = strings.NewReplacer(`\`, `\\`, "{", `\{`, "}", `\}`)
	toLiteral    = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")
)

// narrow keeps a pattern whose files all have rows, and otherwise names those that do.
// So it drops a pattern that leads out of the folder, to rows that were never filtered.
func (f Folder) narrow(pattern string) (paths []*yaml.Node) {
	shards := f.matching(pattern)
	if len(shards) > 0 && !slices.ContainsFunc(shards, Shard.empty) {
		return []*yaml.Node{scalar(pattern)}
	}
	for _, shard := range shards {
		if !shard.empty() {
			paths = append(paths, scalar(toLiteral.Replace(shard.Path)))
		}
	}
	return paths
}

func (f Folder) matching(pattern string) (shards []Shard) {
	pattern = path.Clean(pattern)
	fixed := pattern
	if i := strings.IndexAny(pattern, "*?["); i >= 0 {
		fixed = pattern[:i]
	}

	glob := toDoublestar.Replace(pattern)
	if strings.HasSuffix(glob, "/**") {
		glob += "/*" // or a file would match as if it were the folder
	}
	for _, shard := range f.startingWith(fixed) {
		matches, _ := doublestar.Match(glob, shard.Path) // a bad pattern matches nothing
		if matches && specialFolders(shard.Path) == specialFolders(pattern) {
			shards = append(shards, shard)
		}
	}
	return shards
}

// specialFolders counts the folders like __pycache__, which the library enters only if a pattern spells them.
func specialFolders(name string) int { return strings.Count("/"+path.Dir(name), "/__") }
