package webdataset

import (
	"archive/tar"
	"bytes"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// addPairs puts a row's pairs after the last one of a valid object.
func addPairs(object []byte, pairs [][]string, added []table.Column, row int) []byte {
	brace := bytes.LastIndexByte(object, '}')
	at := len(bytes.TrimRight(object[:brace], " \t\r\n"))

	text := bytes.Clone(object[:at])
	if text[len(text)-1] != '{' {
		text = append(text, ',')
	}
	for c := range added {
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
