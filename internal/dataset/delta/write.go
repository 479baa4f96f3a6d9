package delta

// This file writes the log of a filtered copy.

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// FirstCommit is the place of a new table's only commit, below its folder.
const FirstCommit = LogFolder + "/00000000000000000000.json"

// schemaFeatures give meaning to a schema or bind its writers. The others are about the
// old table's history and upkeep, and some of them call for state that a copy does not have.
var schemaFeatures = []string{
	"timestampNtz", "variantType",
	"appendOnly", "invariants", "checkConstraints", "generatedColumns", "identityColumns", "allowColumnDefaults",
}

// forCopy returns the definition of a new table with the same schema, partitions and constraints. It has no ID yet.
func (d Definition) forCopy() Definition {
	metadata := *d.Metadata
	metadata.ID = ""
	metadata.PartitionColumns = append([]string{}, metadata.PartitionColumns...)
	metadata.Configuration = map[string]string{}
	for key, value := range d.Metadata.Configuration {
		isDeltas := strings.HasPrefix(strings.ToLower(key), "delta.")
		if !isDeltas || key == "delta.appendOnly" || strings.HasPrefix(key, "delta.constraints.") {
			metadata.Configuration[key] = value
		}
	}
	return Definition{Protocol: d.Protocol.forCopy(), Metadata: &metadata}
}

func (p *Protocol) forCopy() *Protocol {
	if p.MinWriterVersion < namedWriterFeatures {
		return &Protocol{MinReaderVersion: p.MinReaderVersion, MinWriterVersion: p.MinWriterVersion}
	}

	ofSchema := func(features []string) []string {
		isOther := func(feature string) bool { return !slices.Contains(schemaFeatures, feature) }
		kept := slices.DeleteFunc(append([]string{}, features...), isOther)
		slices.Sort(kept)
		return kept
	}
	copied := &Protocol{
		MinReaderVersion: 1,
		MinWriterVersion: namedWriterFeatures,
		WriterFeatures:   ofSchema(p.WriterFeatures),
	}
	if features := ofSchema(p.ReaderFeatures); len(features) > 0 {
		copied.MinReaderVersion = namedReaderFeatures
		copied.ReaderFeatures = features
	}
	return copied
}

// Written is a data file of a new table.
type Written struct {
	Path string
	Size int64
	Rows int64
}

// An addition has no time, so that the same job gives the same bytes. Its only statistic is the count of rows.
type addition struct {
	Path             string             `json:"path"`
	PartitionValues  map[string]*string `json:"partitionValues"`
	Size             int64              `json:"size"`
	ModificationTime int64              `json:"modificationTime"`
	DataChange       bool               `json:"dataChange"`
	Stats            string             `json:"stats"`
}

// Commit returns the text of the copy's FirstCommit. The seed decides the table's ID.
func (p *Plan) Commit(seed string, files []Written) string {
	metadata := *p.Metadata
	metadata.ID = uuidOf(seed)

	var text strings.Builder
	lines := json.NewEncoder(&text) // plain fields always marshal
	_ = lines.Encode(Definition{Protocol: p.Protocol})
	_ = lines.Encode(Definition{Metadata: &metadata})
	for _, f := range files {
		_ = lines.Encode(map[string]addition{"add": p.addition(f)})
	}
	return text.String()
}

func (p *Plan) addition(f Written) addition {
	values := map[string]*string{}
	for column, value := range p.Partitions[f.Path] {
		values[column] = nil
		if value != "" {
			values[column] = &value
		}
	}
	return addition{
		Path:            encodePath(f.Path),
		PartitionValues: values,
		Size:            f.Size,
		DataChange:      true,
		Stats:           fmt.Sprintf(`{"numRecords":%d}`, f.Rows),
	}
}

// encodePath also escapes colons, which could make the start of a path a scheme.
func encodePath(path string) string {
	return strings.ReplaceAll((&url.URL{Path: path}).EscapedPath(), ":", "%3A")
}

// uuidOf returns a UUID of version 8, which is the one for any other way of making them.
func uuidOf(seed string) string {
	id := sha256.Sum256([]byte(seed))
	id[6] = id[6]&0x0f | 0x80
	id[8] = id[8]&0x3f | 0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}
