package jsonl

// This file knows a table that was written as one JSON object, which would otherwise pass for a single row.

import (
	"errors"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/storage"
)

var errWholeTable = errors.New("the file is one JSON object that holds a whole table: write a row on each line, " +
	`as to_json(orient="records", lines=True) does in pandas`)

// A shape describes an array or an object. The columns of one table have the same shape, and so have its rows.
type shape struct {
	opener   byte
	size     int
	keys     uint64 // the sum of their hashes
	numbered bool   // the first key is a number, as in pandas's default index
}

// isWholeTable reports whether the whole text of a file is an object of columns or of rows,
// or has the rows under "data" beside their "columns" or "schema".
func isWholeTable(name, text string) bool {
	text = strings.Trim(text, spaces)
	s := scanner{}
	if s.scan(text) != nil {
		return false
	}

	var shapes []shape
	var hasData, hasColumns bool
	for key, value := range children(text) {
		shapes = append(shapes, shapeOf(value))
		hasData = hasData || key == `"data"` && value[0] == '['
		hasColumns = hasColumns || key == `"columns"` && value[0] == '[' || key == `"schema"` && value[0] == '{'
	}
	if hasData && hasColumns {
		return true
	}
	if len(shapes) == 0 || len(slices.Compact(slices.Clone(shapes))) > 1 {
		return false
	}

	// One row, too, may have nothing but lists of one length. JSON Lines is then told by its name.
	column := shapes[0]
	isLines := !strings.Contains(strings.ToLower(path.Base(storage.Public(name)))+".", ".json.")
	if column.opener == '[' {
		return column.size > 1 && (len(shapes) > 1 || !isLines)
	}
	return column.size > 0 && (len(shapes) > 1 || column.numbered)
}

// shapeOf gives the zero shape for a value that is no array or object.
func shapeOf(value string) (s shape) {
	if value[0] != '[' && value[0] != '{' {
		return s
	}
	s.opener = value[0]
	for key := range children(value) {
		s.numbered = s.numbered || s.size == 0 && key != "" && strings.Trim(key, `"0123456789`) == ""
		s.size++
		s.keys += xxh3.HashString(key)
	}
	return s
}

// children yields the keys and values of a checked object, or the items of a checked array, as they are written.
func children(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		s := scanner{text: text}
		for i := s.skipSpace(1); i < len(text)-1; {
			key := ""
			if text[0] == '{' {
				end := s.string(i)
				key = text[i:end]
				colon := s.skipSpace(end)
				i = s.skipSpace(colon + 1)
			}
			end := s.value(i, 0, nil)
			if !yield(key, text[i:end]) {
				return
			}
			comma := s.skipSpace(end)
			i = s.skipSpace(comma + 1)
		}
	}
}
