package webdataset

// This file makes one JSON object of a sample's JSON members.

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/internal/format/jsonl"
)

// mainSuffix is that of KEY.json.
const mainSuffix = "json"

func (m *member) jsonText() []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(m.content, []byte("\ufeff")))
}

func (m *member) holdsObject() bool {
	return bytes.HasPrefix(m.jsonText(), []byte("{")) && json.Valid(m.jsonText())
}

// joinJSON returns the member that takes added columns, and the object that gives the sample's columns. That has the
// keys of KEY.json, or without one those of all the members. Each other member is also there whole, under its suffix.
// If no member can be read, the object is the first one's text, so that its fault is reported.
func joinJSON(members []*member) (*member, []byte) {
	first := members[0]
	hasMain := first.suffix == mainSuffix
	if hasMain && (len(members) == 1 || !first.holdsObject()) {
		return first, first.jsonText()
	}
	members = slices.DeleteFunc(members, func(m *member) bool { return !m.holdsObject() })
	if len(members) == 0 {
		return first, first.jsonText()
	}

	var pairs [][]byte
	if hasMain || len(members) == 1 {
		pairs = pairsOf(members[0].jsonText())
	} else {
		pairs = mergedPairs(members)
	}
	for _, m := range members {
		if m.suffix != mainSuffix {
			pairs = append(pairs, pair(m.suffix, m.jsonText()))
		}
	}
	return members[0], enclose('{', pairs, '}')
}

// pairsOf returns the inside of an object as one item, or no item if it is empty.
func pairsOf(object []byte) [][]byte {
	inside := bytes.TrimSpace(object[1 : len(object)-1])
	if len(inside) == 0 {
		return nil
	}
	return [][]byte{inside}
}

// mergedPairs gives a key on which the members differ an array of its values, so that each of its URLs is evaluated.
func mergedPairs(members []*member) (pairs [][]byte) {
	values := map[string][][]byte{}
	for _, m := range members {
		var object map[string]json.RawMessage
		_ = json.Unmarshal(m.jsonText(), &object) // it holds an object
		for key, value := range object {
			isKnown := slices.ContainsFunc(values[key], func(known []byte) bool { return bytes.Equal(known, value) })
			if !isKnown && string(value) != "null" {
				values[key] = append(values[key], value)
			}
		}
	}

	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key][0]
		if len(values[key]) > 1 {
			value = enclose('[', values[key], ']')
		}
		pairs = append(pairs, pair(key, value))
	}
	return pairs
}

func pair(key string, value []byte) []byte { return append([]byte(jsonl.Quote(key)+":"), value...) }

func enclose(opening byte, items [][]byte, closing byte) []byte {
	return slices.Concat([]byte{opening}, bytes.Join(items, []byte{','}), []byte{closing})
}
