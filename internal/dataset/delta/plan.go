package delta

// This file keeps what is needed to write the log of a filtered copy once its files are written.

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// A Plan is the copy of a table, before it is written. A run records it as JSON.
type Plan struct {
	Definition
	// Partitions has the partition values of each file, by its path in the copy.
	Partitions map[string]map[string]string `json:"files"`

	source string // the folder of the table that is copied
}

// Plans are by their folders, which are empty or end in a slash.
type Plans map[string]*Plan

// Add notes that the copy of a file will be at rel.
func (all Plans) Add(m *Member, rel string) error {
	root := m.Root(rel)
	if all[root] == nil {
		all[root] = &Plan{
			Definition: m.Table.forCopy(),
			Partitions: map[string]map[string]string{},
			source:     m.Folder,
		}
	}
	p := all[root]
	if p.source != m.Folder {
		return fmt.Errorf("the Delta tables %s and %s would share an output folder: filter each in a job of its own",
			p.source, m.Folder)
	}
	p.Partitions[strings.TrimPrefix(rel, root)] = m.Values()
	return nil
}

// ParsePlan reads the JSON of a Plan.
func ParsePlan(text string) (*Plan, error) {
	var p Plan
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return nil, err
	}
	if p.Protocol == nil || p.Metadata == nil {
		return nil, errors.New("it has no protocol or no metadata")
	}
	return &p, nil
}

// Paths returns those of the copy's files, sorted.
func (p *Plan) Paths() []string { return slices.Sorted(maps.Keys(p.Partitions)) }

var typeNames = map[table.Type]string{
	table.Text:      "string",
	table.Int64:     "long",
	table.Timestamp: "timestamp",
	table.Int32:     "integer",
	table.Bool:      "boolean",
	table.Binary:    "binary",
}

type schemaField struct {
	Name     string   `json:"name"`
	Type     string   `json:"type"`
	Nullable bool     `json:"nullable"`
	Metadata struct{} `json:"metadata"`
}

// AddColumns appends to the schema.
func (p *Plan) AddColumns(fields []table.Field) error {
	var schema struct {
		Type   string            `json:"type"`
		Fields []json.RawMessage `json:"fields"`
	}
	if err := json.Unmarshal([]byte(p.Metadata.Schema), &schema); err != nil {
		return fmt.Errorf("the table's schema cannot be read: %w", err)
	}
	for _, f := range fields {
		field := schemaField{Name: f.Name, Type: typeNames[f.Type], Nullable: f.Nullable}
		text, _ := json.Marshal(field) // plain fields always marshal
		schema.Fields = append(schema.Fields, text)
	}
	text, err := json.Marshal(schema)
	p.Metadata.Schema = string(text)
	return err
}
