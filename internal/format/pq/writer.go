package pq

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/schemas"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

type builtGroup struct {
	sorting thriftStruct
	rows    int
	chunks  []builtChunk
}

// A fileWriter lays row groups out one after the other.
type fileWriter struct {
	w            *bufio.Writer
	footer       thriftStruct
	added        []leaf
	groups       [][]byte
	offset, rows int64
}

var bufferedWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

const createdBy = "robotsieve"

// forOutput returns the metadata that a file of the same columns starts from.
// The writer's name stays, since readers go by it to distrust the statistics of
// some versions, and those are copied. But fastparquet reads a file that bears
// its name as if every page were laid out in its own way.
func (f *footer) forOutput() thriftStruct {
	if strings.Contains(f.metadata.text(fileCreatedBy), "fastparquet") {
		return f.metadata.with(text(fileCreatedBy, createdBy))
	}
	return f.metadata
}

// keyValue returns "" for a key that the footer's metadata lacks.
func (f *footer) keyValue(key string) string {
	for _, raw := range f.metadata.structs(fileKeyValues) {
		pair := parsed(raw)
		if pair.text(pairKey) == key {
			return pair.text(pairValue)
		}
	}
	return ""
}

// newFileWriter starts a file with the given footer's columns, and then the added ones.
func newFileWriter(w io.Writer, footer thriftStruct, added []table.Field, edit schemas.Edit) *fileWriter {
	f := &fileWriter{
		w:      bufferedWriters.Get().(*bufio.Writer),
		footer: editKeyValues(footer, edit),
		offset: int64(len(magic)),
	}
	f.w.Reset(w)
	_, _ = f.w.WriteString(magic) // a bufio.Writer keeps its error
	if len(added) == 0 {
		return f
	}

	for _, field := range added {
		f.added = append(f.added, newLeaf(field))
	}
	f.footer = extendSchema(f.footer, f.added)
	return f
}

// extendSchema returns the footer with more columns.
func extendSchema(footer thriftStruct, added []leaf) thriftStruct {
	const orderOfType = 1
	elements := footer.structs(fileSchema)
	orders := footer.structs(fileColumnOrders)
	for _, l := range added {
		elements = append(elements, l.element.encode())
		orders = append(orders, thriftStruct{nested(orderOfType)}.encode())
	}

	root := parsed(elements[0])
	children := root.int(elementChildren) + int64(len(added))
	elements[0] = root.with(i32(elementChildren, children)).encode()

	if footer.has(fileColumnOrders) {
		footer = footer.with(list(fileColumnOrders, tStruct, orders...))
	}
	return footer.with(list(fileSchema, tStruct, elements...))
}

// editKeyValues edits the metadata that other writers left in the footer.
func editKeyValues(footer thriftStruct, edit schemas.Edit) thriftStruct {
	if !footer.has(fileKeyValues) {
		return footer
	}

	var pairs [][]byte
	for _, raw := range footer.structs(fileKeyValues) {
		pair := parsed(raw)
		value, keep := edit(pair.text(pairKey), pair.text(pairValue))
		if !keep {
			continue
		}
		if pair.has(pairValue) {
			raw = pair.with(text(pairValue, value)).encode()
		}
		pairs = append(pairs, raw)
	}
	return footer.with(list(fileKeyValues, tStruct, pairs...))
}

func (f *fileWriter) write(g builtGroup) error {
	start := f.offset
	var columns [][]byte
	var uncompressed int64
	for _, c := range g.chunks {
		place := []field{i64(metaCompressedBytes, c.size), i64(metaDataOffset, f.offset+c.dictionarySize)}
		if c.dictionarySize > 0 {
			place = append(place, i64(metaDictionaryOffset, f.offset))
		}
		column := thriftStruct{i64(chunkOffset, 0), nested(chunkMeta, c.meta.with(place...)...)}
		columns = append(columns, column.encode())
		for _, part := range c.parts {
			if _, err := f.w.Write(part); err != nil {
				return err
			}
		}
		f.offset += c.size
		uncompressed += c.meta.int(metaBytes)
	}

	group := g.sorting.with(
		list(groupColumns, tStruct, columns...),
		i64(groupBytes, uncompressed),
		i64(groupRows, int64(g.rows)),
		i64(groupOffset, start),
		i64(groupCompressedBytes, f.offset-start),
	)
	f.groups = append(f.groups, group.encode())
	f.rows += int64(g.rows)
	return nil
}

func (f *fileWriter) close() error {
	footer := f.footer.with(i64(fileRows, f.rows), list(fileGroups, tStruct, f.groups...)).encode()
	if _, err := f.w.Write(append(le.AppendUint32(footer, uint32(len(footer))), magic...)); err != nil {
		return err
	}
	err := f.w.Flush()
	f.w.Reset(nil)
	bufferedWriters.Put(f.w)
	f.w = nil
	return err
}

// Writer writes a new file of flat columns.
type Writer struct {
	file     *fileWriter
	codec    format.CompressionCodec
	numbered bool

	encoding errgroup.Group
	pending  *Group // of the last Flush
}

// WriterOptions shape a new file.
type WriterOptions struct {
	Zstd bool // rather than snappy
	// RowNumber, if set, names a first column that counts the rows from 0.
	RowNumber string
}

// NewWriter starts a file.
func NewWriter(w io.Writer, fields []table.Field, options WriterOptions) *Writer {
	out := &Writer{codec: format.Snappy, numbered: options.RowNumber != ""}
	if options.Zstd {
		out.codec = format.Zstd
	}
	if out.numbered {
		fields = slices.Insert(slices.Clone(fields), 0, table.Field{Name: options.RowNumber, Type: table.Int64})
	}

	root := thriftStruct{text(elementName, "schema")}.encode()
	footer := thriftStruct{
		i32(fileVersion, 2),
		list(fileSchema, tStruct, root),
		text(fileCreatedBy, createdBy),
		list(fileColumnOrders, tStruct),
	}
	out.file = newFileWriter(w, footer, fields, schemas.Extending(fields))
	for i := range out.file.added {
		out.file.added[i].delta = out.file.added[i].physical == format.Int64 && fields[i].Stored == ""
	}
	return out
}

// Group is an encoded row group.
type Group struct {
	builtGroup
	arena buffers.Arena
}

// Encode is safe for concurrent use. The Group does not refer to the columns.
func (w *Writer) Encode(columns []table.Column) (*Group, error) {
	g := &Group{builtGroup: builtGroup{rows: columns[0].Rows()}}
	leaves := w.file.added[len(w.file.added)-len(columns):]
	for i := 0; i < len(columns) && g.rows > 0; i++ {
		built, err := encodeColumn(&leaves[i], &columns[i], w.codec, &g.arena)
		if err != nil {
			return nil, err
		}
		g.chunks = append(g.chunks, built)
	}
	return g, nil
}

// Write appends a group, and uses it up.
func (w *Writer) Write(g *Group) error {
	defer g.arena.Release()
	if g.rows == 0 {
		return nil
	}
	if w.numbered {
		column := table.Column{Type: table.Int64, Ints: buffers.Numbers[int64](&g.arena, g.rows)}
		for i := range column.Ints {
			column.Ints[i] = w.file.rows + int64(i)
		}
		numbers, err := encodeColumn(&w.file.added[0], &column, w.codec, &g.arena)
		if err != nil {
			return err
		}
		g.chunks = slices.Insert(g.chunks, 0, numbers)
	}
	return w.file.write(g.builtGroup)
}

// Flush makes the columns a row group, and gives the caller empty ones. The group is encoded while the caller fills
// those, and the next Flush or Close writes it. So the columns' text must not change afterwards.
func (w *Writer) Flush(columns []table.Column) error {
	full := slices.Clone(columns)
	for i := range columns {
		columns[i] = table.Column{Type: columns[i].Type}
	}
	if err := w.writePending(); err != nil {
		return err
	}

	w.encoding.Go(func() (err error) {
		w.pending, err = w.Encode(full)
		return err
	})
	return nil
}

func (w *Writer) writePending() error {
	if err := w.encoding.Wait(); err != nil || w.pending == nil {
		return err
	}
	g := w.pending
	w.pending = nil
	return w.Write(g)
}

// Close writes the footer.
func (w *Writer) Close() error {
	if err := w.writePending(); err != nil {
		return err
	}
	return w.file.close()
}
