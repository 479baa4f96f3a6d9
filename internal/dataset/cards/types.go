package cards

// This file gives JSON values the types that the library gives them, and spells those as features.

import (
	"encoding/json"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// The names of types, as features spell them.
const (
	nullType   = "null"
	boolType   = "bool"
	intType    = "int64"
	floatType  = "float64"
	timeType   = "timestamp[s]"
	stringType = "string"
	mixedType  = "json"
	listType   = "list"
	structType = "struct"
)

// A valueType covers all the values that were seen in one place.
type valueType struct {
	name   string
	item   *valueType // of a list
	fields []field    // of a struct
}

type field struct {
	name string
	valueType
}

// A jsonTyper follows the loader of one format.
type jsonTyper struct {
	// ofLines is set for JSON files, whose loader parses times, and keeps objects with differing keys as JSON.
	ofLines bool
}

// arrowTime matches the text that Arrow's reader of JSON takes for a time.
var arrowTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d([T ]\d\d(:\d\d){0,2}(Z|[+-]\d\d(:?\d\d)?)?)?$`)

// read takes the next value from a decoder that uses numbers.
func (j jsonTyper) read(tokens *json.Decoder, depth int) (valueType, error) {
	token, err := tokens.Token()
	if err != nil {
		return valueType{}, err
	}

	switch value := token.(type) {
	case bool:
		return valueType{name: boolType}, nil
	case json.Number:
		if _, err := value.Int64(); err == nil {
			return valueType{name: intType}, nil
		}
		return valueType{name: floatType}, nil
	case string:
		if j.ofLines && arrowTime.MatchString(value) {
			return valueType{name: timeType}, nil
		}
		return valueType{name: stringType}, nil
	case json.Delim:
		if depth > maxDepth/4 { // each level takes up to three in the card
			return valueType{}, errNoFeatures
		}
		if value == '[' {
			return j.readList(tokens, depth)
		}
		return j.readStruct(tokens, depth)
	}
	return valueType{name: nullType}, nil
}

func (j jsonTyper) readList(tokens *json.Decoder, depth int) (valueType, error) {
	item := valueType{name: nullType}
	for tokens.More() {
		next, err := j.read(tokens, depth+1)
		if err != nil {
			return valueType{}, err
		}
		item = j.merge(item, next)
	}
	_, err := tokens.Token()
	return valueType{name: listType, item: &item}, err
}

func (j jsonTyper) readStruct(tokens *json.Decoder, depth int) (valueType, error) {
	object := valueType{name: structType}
	for tokens.More() {
		key, err := tokens.Token()
		if err != nil {
			return valueType{}, err
		}
		value, err := j.read(tokens, depth+1)
		if err != nil {
			return valueType{}, err
		}
		name, _ := key.(string) // the decoder has checked it
		object.fields = append(object.fields, field{name, value})
	}
	_, err := tokens.Token()
	return object, err
}

// merge returns the narrowest type that covers both. It may use the memory of the first.
func (j jsonTyper) merge(a, b valueType) valueType {
	are := func(x, y string) bool { return a.name == x && b.name == y || a.name == y && b.name == x }
	switch {
	case a.name == nullType:
		return b
	case b.name == nullType:
		return a
	case are(intType, floatType):
		return valueType{name: floatType}
	case are(timeType, stringType):
		return valueType{name: stringType}
	case a.name != b.name:
		return valueType{name: mixedType}
	case a.name == listType:
		return valueType{name: listType, item: new(j.merge(*a.item, *b.item))}
	case a.name != structType:
		return a
	}

	fields := j.mergeFields(a.fields, b.fields)
	if j.ofLines && (len(fields) != len(a.fields) || len(fields) != len(b.fields)) {
		return valueType{name: mixedType}
	}
	return valueType{name: structType, fields: fields}
}

func (j jsonTyper) mergeFields(fields, more []field) []field {
	for _, f := range more {
		i := slices.IndexFunc(fields, func(known field) bool { return known.name == f.name })
		if i < 0 {
			fields = append(fields, f)
		} else {
			fields[i].valueType = j.merge(fields[i].valueType, f.valueType)
		}
	}
	return fields
}

// featuresOf spells fields as a card's list of features.
func featuresOf(fields []field) *yaml.Node {
	features := list()
	for _, f := range fields {
		feature := mapping("name", scalar(f.name))
		feature.Content = append(feature.Content, f.spell().Content...)
		features.Content = append(features.Content, feature)
	}
	return features
}

func (t valueType) spell() *yaml.Node {
	switch t.name {
	case listType:
		return mapping(listType, t.item.spell())
	case structType:
		return mapping(structType, featuresOf(t.fields))
	}
	return mapping("dtype", scalar(t.name))
}
