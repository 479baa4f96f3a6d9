package webdataset

import (
	"archive/tar"
	"bytes"
	"encoding/json"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// spellPairs returns "name":value for each value of each column.
func spellPairs(fields []table.Field, added []table.Column) [][]string {
	pairs := make([][]string, len(added))
	for c := range added {
		name := quote(fields[c].Name)
		for i := range added[c].Len() {
			pairs[c] = append(pairs[c], name+":"+spell(&added[c], i))
		}
	}
	return pairs
}

func spell(column *table.Column, i int) string {
	switch {
	case column.IsNull(i):
		return "null"
	case column.IsText() || column.Type == table.Timestamp:
		return quote(column.String(i))
	}
	return column.String(i)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}

// addPairs puts a row's pairs after the last one of a valid object.
func addPairs(object []byte, pairs [][]string, added []table.Column, row int) []byte {
	brace := bytes.LastIndexByte(object, '}')
	at := len(bytes.TrimRight(object[:brace], " \t\r\n"))

	text := bytes.Clone(object[:at])
	for c := range added {
		if text[len(text)-1] != '{' {
			text = append(text, ',')
		}
		text = append(text, pairs[c][added[c].At(row)]...)
	}
	return append(text, object[at:]...)
}

// withContent stores a member again, with a header that differs only in the size.
func withContent(m *member, content []byte) ([]byte, error) {
	header := *m.header
	header.Size = int64(len(content))

	var stored bytes.Buffer
	w := tar.NewWriter(&stored)
	if err := w.WriteHeader(&header); err != nil {
		return nil, err
	}
	if _, err := w.Write(content); err != nil {
		return nil, err
	}
	if err := w.Flush(); err != nil {
		return nil, err
	}
	return stored.Bytes(), nil
}
