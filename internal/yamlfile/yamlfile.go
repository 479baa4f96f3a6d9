// Package yamlfile reads settings from a YAML mapping, with errors that name the key and the line.
package yamlfile

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/robotsieve/robotsieve/storage"
)

const maxSize = 16 << 20

// Setting is one key and its value.
type Setting struct {
	Key string // in lower case, with underscores for hyphens
	// Values has one item for a plain value, and none for a null.
	Values []string
	IsList bool

	file, written string
	line          int
}

// Errorf blames the setting.
func (s *Setting) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: line %d: %s: %w", s.file, s.line, s.written, fmt.Errorf(format, args...))
}

// Path returns a file name from the setting as seen from the working folder.
func (s *Setting) Path(name string) string { return storage.Beside(s.file, name) }

// Read parses a file.
func Read(ctx context.Context, store *storage.Store, name string) ([]Setting, error) {
	r := store.Open(ctx, storage.Info{Name: name, Size: -1})
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s is past the limit of %d MiB for a YAML file: check that it is the right file",
			name, maxSize>>20)
	}
	return Parse(storage.Public(name), text)
}

// Parse returns the settings in the file's order.
func Parse(name string, text []byte) ([]Setting, error) {
	var settings []Setting
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if err == io.EOF {
			return settings, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w (indent with spaces, and quote a value that starts with *)", name, err)
		}

		root := document.Content[0]
		if root.Tag == "!!null" {
			continue
		}
		if root.Kind != yaml.MappingNode || settings != nil {
			return nil, fmt.Errorf(`%s: line %d: the file must be one set of lines such as "key: value"`,
				name, root.Line)
		}
		settings, err = parseMapping(name, root)
		if err != nil {
			return nil, err
		}
	}
}

func parseMapping(name string, mapping *yaml.Node) ([]Setting, error) {
	var settings []Setting
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		s := Setting{
			Key:     strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key.Value)), "-", "_"),
			file:    name,
			written: key.Value,
			line:    key.Line,
		}
		if i := slices.IndexFunc(settings, func(o Setting) bool { return o.Key == s.Key }); i >= 0 {
			return nil, s.Errorf("it is set on line %d already: keep one of the two", settings[i].line)
		}
		if err := s.read(pair[1]); err != nil {
			return nil, err
		}

		settings = append(settings, s)
		if len(settings) > 1000 {
			return nil, s.Errorf("there are more than 1,000 keys: check that it is the right file")
		}
	}
	return settings, nil
}

func (s *Setting) read(node *yaml.Node) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	items := []*yaml.Node{node}
	s.IsList = node.Kind == yaml.SequenceNode
	if s.IsList {
		items = node.Content
	}
	for _, item := range items {
		if item.Kind == yaml.AliasNode {
			item = item.Alias
		}
		if item.Kind != yaml.ScalarNode {
			return s.Errorf("give a plain value or a list of them")
		}
		if value := strings.TrimSpace(item.Value); item.Tag != "!!null" && value != "" {
			s.Values = append(s.Values, value)
		}
	}
	return nil
}

// One returns the only value, or "" for a null.
func (s *Setting) One() (string, error) {
	if len(s.Values) > 1 {
		return "", s.Errorf("give one value, not a list")
	}
	return strings.Join(s.Values, ""), nil
}

// Bool also takes the words that YAML 1.1 did.
func (s *Setting) Bool() (bool, error) {
	switch value := strings.Join(s.Values, ","); strings.ToLower(value) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off", "":
		return false, nil
	default:
		return false, s.Errorf("%q is neither true nor false", value)
	}
}
