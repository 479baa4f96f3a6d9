// Package schemas fits the metadata that writers embed in a file to an output with more columns or fewer rows.
// A reader that trusts a stale schema hides the new columns, and a stale summary tells of rows that are gone.
package schemas

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

const (
	arrowKey = "ARROW:schema"
	// PandasKey is the key of the metadata that describes a pandas frame.
	PandasKey = "pandas"
)

// An Edit gives the value that an output has for a key of its input's metadata, if it keeps the key.
type Edit func(key, value string) (edited string, keep bool)

// Extending is the Edit for an output with more columns.
func Extending(added []table.Field) Edit {
	return func(key, value string) (string, bool) { return extend(key, value, added) }
}

type typeNames struct {
	arrow                             arrow.DataType
	spark, pandas, numpy, huggingface string
}

var namesByType = map[table.Type]typeNames{
	table.Text:  {arrow.BinaryTypes.String, "string", "unicode", "object", "string"},
	table.Bool:  {arrow.FixedWidthTypes.Boolean, "boolean", "bool", "bool", "bool"},
	table.Int32: {arrow.PrimitiveTypes.Int32, "integer", "int32", "Int32", "int32"},
	table.Int64: {arrow.PrimitiveTypes.Int64, "long", "int64", "Int64", "int64"},
	table.Timestamp: {
		arrow.FixedWidthTypes.Timestamp_us, "timestamp", "datetime", "datetime64[us]", "timestamp[us, tz=UTC]",
	},
}

// extend returns a metadata value for a file with more columns. A schema that
// cannot be extended is not kept.
func extend(key, value string, added []table.Field) (extended string, keep bool) {
	switch key {
	case arrowKey:
		extended, err := extendEncoded(value, added)
		return extended, err == nil
	case "org.apache.spark.sql.parquet.row.metadata":
		return splice(value, formatFields(added, typeNames.sparkField), "fields")
	case PandasKey:
		return splice(value, formatFields(added, typeNames.pandasColumn), "columns")
	case "huggingface":
		return splice(value, formatFields(added, typeNames.huggingfaceFeature), "info", "features")
	case "parquet.avro.schema", "avro.schema", "iceberg.schema", "writer.model.name", "_PL_SCHEMA":
		return "", false
	}
	return value, !strings.HasPrefix(key, "parquet.proto.") && !strings.HasPrefix(key, "thrift.")
}

// ExtendFeatures adds columns to the JSON object of a Hugging Face dataset's features.
func ExtendFeatures(features string, added []table.Field) (extended string, ok bool) {
	return splice(features, formatFields(added, typeNames.huggingfaceFeature))
}

// FeatureType is what Hugging Face's features call a type.
func FeatureType(t table.Type) string { return namesByType[t].huggingface }

// formatFields gives format each field's name as a JSON string, and joins the results with commas.
func formatFields(fields []table.Field, format func(s typeNames, name []byte) string) string {
	var items []string
	for _, field := range fields {
		name, _ := json.Marshal(field.Name)
		items = append(items, format(namesByType[field.Type], name))
	}
	return strings.Join(items, ",")
}

func (s typeNames) sparkField(name []byte) string {
	return fmt.Sprintf(`{"name":%s,"type":%q,"nullable":true,"metadata":{}}`, name, s.spark)
}

func (s typeNames) pandasColumn(name []byte) string {
	const column = `{"name":%s,"field_name":%[1]s,"pandas_type":%q,"numpy_type":%q,"metadata":null}`
	return fmt.Sprintf(column, name, s.pandas, s.numpy)
}

func (s typeNames) huggingfaceFeature(name []byte) string {
	return fmt.Sprintf(`%s:{"dtype":%q,"_type":"Value"}`, name, s.huggingface)
}

// splice appends items to the JSON array or object at path, keeping its order.
func splice(document, items string, path ...string) (string, bool) {
	if len(path) == 0 {
		end := len(document) - 1
		if end < 1 {
			return "", false
		}
		if strings.TrimSpace(document[1:end]) != "" {
			items = "," + items
		}
		document = document[:end] + items + document[end:]
		return document, json.Valid([]byte(document))
	}
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(document), &object) != nil {
		return "", false
	}
	inner, ok := splice(string(object[path[0]]), items, path[1:]...)
	if !ok {
		return "", false
	}
	object[path[0]] = json.RawMessage(inner)
	whole, err := json.Marshal(object)
	return string(whole), err == nil
}

// ExtendArrow extends an Arrow schema, and the copies in its own metadata.
func ExtendArrow(schema *arrow.Schema, added []table.Field) *arrow.Schema {
	return EditArrow(schema, added, Extending(added))
}

// EditArrow adds fields to an Arrow schema, and edits its metadata.
func EditArrow(schema *arrow.Schema, added []table.Field, edit Edit) *arrow.Schema {
	fields := slices.Clone(schema.Fields())
	for _, field := range added {
		fields = append(fields, arrow.Field{
			Name:     field.Name,
			Type:     namesByType[field.Type].arrow,
			Nullable: field.Nullable,
		})
	}

	var keys, values []string
	for i, key := range schema.Metadata().Keys() {
		if value, keep := edit(key, schema.Metadata().Values()[i]); keep {
			keys = append(keys, key)
			values = append(values, value)
		}
	}
	metadata := arrow.NewMetadata(keys, values)
	return arrow.NewSchema(fields, &metadata)
}
