package cards

// This file has the card in README.md, whose YAML header gives a dataset's configs, splits and features.

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/schemas"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

var (
	header      = regexp.MustCompile(`(?s)^\s*---(\r?\n.*?)\r?\n---[ \t]*(\r?\n|$)`)
	loadingKeys = regexp.MustCompile(`(?m)^(configs|dataset_info):`)
	delimited   = regexp.MustCompile(`(?i)\.[ct]sv(\.\w+)?$`)
)

// headerKeys leave out sizes, and whatever is free text.
var headerKeys = []string{
	"configs", "dataset_info", "pretty_name", "license", "license_name", "license_link", "license_details",
	"language", "language_bcp47", "multilinguality", "tags", "task_categories", "task_ids", "source_datasets",
	"annotations_creators", "language_creators", "viewer",
	"extra_gated_heading", "extra_gated_description", "extra_gated_prompt", "extra_gated_fields",
	"extra_gated_button_content", "extra_gated_eu_disallowed",
}

const body = `
This dataset was filtered by robotsieve, according to the robots.txt of each row's site.

The text of the original card is left out, since it may quote rows. See that card for the dataset's description, credits
and terms. A split or config with no rows here is not listed.
`

func reduceReadme(text []byte) (string, error) {
	match := header.FindSubmatch(text)
	if match == nil {
		return "", nil
	}
	root, err := parseMapping(match[1])
	if err != nil && !loadingKeys.Match(match[1]) {
		return "", nil // such as prose between two rules
	}
	if err != nil {
		return "", err
	}

	keepKeys(root, headerKeys)
	for _, info := range items(lookUp(root, "dataset_info")) {
		keepKeys(info, infoKeys)
	}
	for _, config := range items(lookUp(root, "configs")) {
		removeKey(config, "description")
	}
	if len(root.Content) == 0 {
		return "", nil
	}
	return spellYAML(root)
}

func (f Folder) fitReadme(text string) (string, error) {
	root, err := parseMapping([]byte(text))
	if err != nil {
		return "", err
	}
	f.fitConfigs(root)

	// The library's cache goes by the folder's last name and the header, and not by the files. Without
	// a mark of their own, the kept folders of two runs would be served the same rows.
	mark := "Filtered by robotsieve, " + f.fingerprint(text)
	configs := items(lookUp(root, "configs"))
	for _, config := range configs {
		setKey(config, "description", scalar(mark))
	}
	for _, holder := range slices.Concat(configs, items(lookUp(root, "dataset_info"))) {
		if inferred := lookUp(holder, inferredKey); inferred != nil && len(f.Added) > 0 {
			setKey(holder, "features", inferred)
		}
		removeKey(holder, inferredKey)
		f.ofConfig(namedAs(holder, configs)).addColumns(holder)
	}

	fitted, err := spellYAML(root)
	return "---\n" + fitted + "---\n" + body + f.disclosureSection(), err
}

func (f Folder) disclosureSection() string {
	if f.Disclosure == "" {
		return ""
	}
	return "\n## Opt-outs from AI training\n\nThe figures are of all the files that were filtered together.\n\n" +
		f.Disclosure
}

// ofConfig returns the part of the folder that a config reads, or for nil all of it.
func (f Folder) ofConfig(config *yaml.Node) Folder {
	if config == nil || len(f.Added) == 0 {
		return f
	}
	shards := f.shardsOf(config)
	slices.SortFunc(shards, func(a, b Shard) int { return strings.Compare(a.Path, b.Path) })
	return Folder{Shards: shards, Added: f.Added}
}

func (f Folder) hasSamples() bool {
	return slices.ContainsFunc(f.Shards, func(s Shard) bool { return format.Detect(s.Path).Is(format.Tar) })
}

// jsonMemberOf returns the fields of a sample's JSON member: KEY.json, or else one like KEY.meta.json.
func jsonMemberOf(features *yaml.Node) (fields *yaml.Node) {
	for _, feature := range items(features) {
		name := lookUp(feature, "name")
		switch {
		case name == nil:
		case strings.EqualFold(name.Value, "json"):
			return lookUp(feature, structType)
		case strings.EqualFold(path.Ext(name.Value), ".json"):
			fields = lookUp(feature, structType)
		}
	}
	return fields
}

// addColumns extends the lists of features and of columns that a config or its info has.
func (f Folder) addColumns(holder *yaml.Node) {
	features := lookUp(holder, "features")
	if f.hasSamples() {
		features = jsonMemberOf(features)
	}
	columns := lookUp(holder, "columns")
	if len(f.Added) == 0 || !isList(features) && !isList(columns) {
		return
	}
	for _, field := range f.addedAsRead() {
		if isList(features) {
			feature := mapping("name", scalar(field.Name))
			setKey(feature, "dtype", scalar(schemas.FeatureType(field.Type)))
			features.Content = append(features.Content, feature)
		}
		if isList(columns) {
			columns.Content = append(columns.Content, scalar(field.Name))
		}
	}
}

// addedAsRead allows for the library, which reads no times from CSV or from
// a sample's JSON member, and no integers with nulls from CSV.
func (f Folder) addedAsRead() []table.Field {
	isDelimited := func(s Shard) bool { return delimited.MatchString(s.Path[max(len(s.Path)-12, 0):]) }
	hasCSV := slices.ContainsFunc(f.Shards, isDelimited)
	hasSamples := f.hasSamples()

	fields := slices.Clone(f.Added)
	for i, field := range fields {
		if hasCSV && field.Type != table.Bool || hasSamples && field.Type == table.Timestamp {
			fields[i].Type = table.Text
		}
	}
	return fields
}

func parseMapping(text []byte) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("its header is no YAML mapping")
	}
	copier := plainCopier{room: maxSize}
	return copier.copy(document.Content[0], 0)
}

func spellYAML(root *yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}
