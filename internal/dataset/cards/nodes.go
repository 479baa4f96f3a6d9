package cards

// This file edits YAML as nodes, which keep the order of keys and the quotes that Python's YAML 1.1 needs.

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	maxDepth = 100
	// nodeCost is what a node counts for beside its text, about a short line's indent.
	nodeCost = 8
)

// A plainCopier spells out aliases and merges, so that each part can be edited alone. It leaves out comments.
type plainCopier struct{ room int }

func (c *plainCopier) copy(n *yaml.Node, depth int) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	c.room -= nodeCost + len(n.Value)
	if c.room < 0 || depth > maxDepth {
		return nil, fmt.Errorf("its header expands past the limit of %d MiB or %d levels", maxSize>>20, maxDepth)
	}

	plain := &yaml.Node{Kind: n.Kind, Style: n.Style &^ yaml.FlowStyle, Tag: n.Tag, Value: n.Value}
	for _, child := range n.Content {
		copied, err := c.copy(child, depth+1)
		if err != nil {
			return nil, err
		}
		plain.Content = append(plain.Content, copied)
	}
	merge(plain)
	return plain, nil
}

// merge replaces the key << with the keys that it stands for.
func merge(n *yaml.Node) {
	others := items(lookUp(n, "<<"))
	if len(others) == 0 {
		return
	}
	for _, other := range others {
		n.Content = append(n.Content, other.Content...)
	}
	seen := map[string]bool{"<<": true}
	filterKeys(n, func(key string) bool {
		first := !seen[key]
		seen[key] = true
		return first
	})
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
}

func list(nodes ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: nodes} }

func mapping(key string, value *yaml.Node) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	setKey(n, key, value)
	return n
}

func isList(n *yaml.Node) bool { return n != nil && n.Kind == yaml.SequenceNode }

// items takes anything but a list as a list of one, and nil or null as an empty one.
func items(n *yaml.Node) []*yaml.Node {
	switch {
	case n == nil || n.Tag == "!!null":
		return nil
	case isList(n):
		return n.Content
	}
	return []*yaml.Node{n}
}

// lookUp returns nil if n is no mapping, or lacks the key.
func lookUp(n *yaml.Node, key string) (value *yaml.Node) {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if len(pair) == 2 && pair[0].Value == key {
			value = pair[1]
		}
	}
	return value
}

func setKey(n *yaml.Node, key string, value *yaml.Node) {
	if old := lookUp(n, key); old != nil {
		n.Content[slices.Index(n.Content, old)] = value
	} else if n.Kind == yaml.MappingNode {
		n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	}
}

func filterKeys(n *yaml.Node, keep func(key string) bool) {
	if n.Kind != yaml.MappingNode {
		return
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		if len(pair) == 2 && keep(pair[0].Value) {
			kept = append(kept, pair...)
		}
	}
	n.Content = kept
}

func keepKeys(n *yaml.Node, keys []string) {
	filterKeys(n, func(key string) bool { return slices.Contains(keys, key) })
}

func removeKey(n *yaml.Node, unwanted string) {
	filterKeys(n, func(key string) bool { return key != unwanted })
}
