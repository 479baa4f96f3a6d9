package delta

// This file reads a Parquet checkpoint. It goes by leaf columns, because writers name the inner
// levels of lists and maps differently, and the statistics, which are most of the file, are not needed.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

type readerAt func(p []byte, offset int64) error

func (read readerAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := read(p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

// A row has the values of its leaves, as text.
type row map[string][]string

// leaves are named by leafName.
var leaves = []string{
	"add.path", "add.size", "add.partitionValues.key", "add.partitionValues.value", "add.deletionVector.storageType",
	"sidecar.path",
	"protocol.minReaderVersion", "protocol.minWriterVersion", "protocol.readerFeatures", "protocol.writerFeatures",
	"metaData.id", "metaData.description", "metaData.format.provider", "metaData.schemaString",
	"metaData.partitionColumns", "metaData.configuration.key", "metaData.configuration.value",
}

// leafName leaves out the inner levels of a list or a map.
func leafName(path []string) string {
	if len(path) < 3 {
		return strings.Join(path, ".")
	}
	field := path[0] + "." + path[1]
	if slices.Contains(leaves, field) {
		return field
	}
	return field + "." + path[len(path)-1]
}

func parseParquet(r io.ReaderAt, size int64) (actions []action, err error) {
	defer func() {
		if fault := recover(); fault != nil { // the library trusts much of what it reads
			err = fmt.Errorf("it is not valid Parquet: %v", fault)
		}
	}()
	if err := checkFooterSize(r, size); err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(io.NewSectionReader(r, 0, size), size,
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(1<<20))
	if err != nil {
		return nil, err
	}

	for _, group := range file.RowGroups() {
		more, err := readGroup(group)
		if err != nil {
			return nil, err
		}
		actions = append(actions, more...)
	}
	if int64(len(actions)) != file.NumRows() {
		return nil, fmt.Errorf("it has %d rows of %d", len(actions), file.NumRows())
	}
	return actions, nil
}

// checkFooterSize comes before the library, which allocates whatever the file's end asks for.
func checkFooterSize(r io.ReaderAt, size int64) error {
	var end [8]byte
	if size < int64(len(end)) {
		return errors.New("it is cut short")
	}
	if _, err := r.ReadAt(end[:], size-int64(len(end))); err != nil {
		return err
	}
	if string(end[4:]) != "PAR1" || int64(binary.LittleEndian.Uint32(end[:])) > size {
		return errors.New("it is cut short, or is not Parquet")
	}
	return nil
}

func readGroup(group parquet.RowGroup) ([]action, error) {
	columns := map[string]*column{}
	for i, path := range group.Schema().Columns() {
		name := leafName(path)
		if slices.Contains(leaves, name) {
			values := parquet.NewColumnChunkValueReader(group.ColumnChunks()[i])
			defer values.Close()
			columns[name] = &column{values: values}
		}
	}
	// A part may lack the columns of the actions that it has none of.
	if !slices.ContainsFunc(group.Schema().Fields(), isAction) {
		return nil, errors.New("it has no column of actions")
	}
	if slices.ContainsFunc(group.Schema().Fields(), isAdd) && columns["add.path"] == nil {
		return nil, errors.New("it has no column add.path")
	}

	var actions []action
	cells := row{}
	for range group.NumRows() {
		for name, c := range columns {
			var err error
			cells[name], err = c.next(cells[name][:0])
			if err != nil {
				return nil, fmt.Errorf("column %s: %w", name, err)
			}
		}
		actions = append(actions, cells.action())
	}
	return actions, nil
}

var actionNames = []string{
	"add", "remove", "metaData", "protocol", "txn", "sidecar", "domainMetadata", "checkpointMetadata",
}

func isAction(field parquet.Field) bool { return slices.Contains(actionNames, field.Name()) }
func isAdd(field parquet.Field) bool    { return field.Name() == "add" }

// A column hands out a leaf's values row by row.
type column struct {
	values parquet.ValueReader
	buffer [256]parquet.Value
	unread []parquet.Value
}

// next appends the values of a row as text. A null is empty, and so is the one value of an empty list.
func (c *column) next(texts []string) ([]string, error) {
	for {
		if len(c.unread) == 0 {
			n, err := c.values.ReadValues(c.buffer[:])
			switch {
			case err != nil && err != io.EOF:
				return nil, err
			case n == 0 && len(texts) == 0:
				return nil, io.ErrUnexpectedEOF
			case n == 0:
				return texts, nil
			}
			c.unread = c.buffer[:n]
		}

		value := c.unread[0]
		if value.RepetitionLevel() == 0 && len(texts) > 0 {
			return texts, nil
		}
		c.unread = c.unread[1:]
		if value.IsNull() {
			texts = append(texts, "")
		} else {
			texts = append(texts, value.String())
		}
	}
}

func (r row) action() action {
	var a action
	switch {
	case r.text("add.path") != "":
		a.Add = &File{
			Path:      r.text("add.path"),
			Size:      r.number("add.size"),
			Partition: r.pairs("add.partitionValues"),
		}
		if r.text("add.deletionVector.storageType") != "" {
			a.Add.DeletionVector = &struct{}{}
		}
	case r.text("sidecar.path") != "":
		a.Sidecar = &reference{Path: r.text("sidecar.path")}
	case r.text("protocol.minReaderVersion") != "":
		a.Protocol = &Protocol{
			MinReaderVersion: int(r.number("protocol.minReaderVersion")),
			MinWriterVersion: int(r.number("protocol.minWriterVersion")),
			ReaderFeatures:   r.list("protocol.readerFeatures"),
			WriterFeatures:   r.list("protocol.writerFeatures"),
		}
	case r.text("metaData.schemaString") != "":
		a.Metadata = &Metadata{
			ID:               r.text("metaData.id"),
			Description:      r.text("metaData.description"),
			Format:           Format{Provider: r.text("metaData.format.provider")},
			Schema:           r.text("metaData.schemaString"),
			PartitionColumns: r.list("metaData.partitionColumns"),
			Configuration:    r.pairs("metaData.configuration"),
		}
	}
	return a
}

func (r row) text(leaf string) string {
	if len(r[leaf]) == 0 {
		return ""
	}
	return r[leaf][0]
}

// number gives 0 for anything else, which is no file's size and no protocol's version.
func (r row) number(leaf string) int64 {
	n, _ := strconv.ParseInt(r.text(leaf), 10, 64)
	return n
}

func (r row) list(leaf string) []string {
	if r.text(leaf) == "" {
		return nil
	}
	return slices.Clone(r[leaf])
}

func (r row) pairs(field string) map[string]string {
	pairs := map[string]string{}
	values := r[field+".value"]
	for i, key := range r.list(field + ".key") {
		pairs[key] = values[i]
	}
	return pairs
}
