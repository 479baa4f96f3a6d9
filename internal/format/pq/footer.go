package pq

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

const (
	magic = "PAR1"
	// tailSize is a guess at the footer's size that mostly saves a second request.
	tailSize       = 128 << 10
	maxFooterSize  = 1 << 30
	maxSchemaDepth = 200
)

var le = binary.LittleEndian

// A leaf is a column of the schema.
type leaf struct {
	name           string
	shortName      string // without the levels that only make up a list
	wrapsElement   bool   // it is the middle one of a list's three levels
	mapName        string // of the map whose keys the leaf holds, if that map can be read as one column
	entryDef       byte   // for the keys and values of such a map, the least definition level of an entry
	element        thriftStruct
	physical       format.Type
	width          int // of a value, or 0 for byte arrays; a boolean takes a byte here
	maxDef, maxRep byte
	delta          bool     // for a new column, how to encode it
	category       bool     // known only if there are outputs
	limiter        *limiter // of the file that is read
}

type rowGroup struct {
	sorting thriftStruct
	rows    int64
	chunks  []chunkInfo
	skipped int64 // the rows before it that Narrow left out
}

type chunkInfo struct {
	meta                               []byte
	offset, size, uncompressed, values int64
	codec                              format.CompressionCodec
}

type footer struct {
	metadata thriftStruct // without the row groups
	limiter  limiter
	leaves   []leaf
	groups   []rowGroup
	rows     int64
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("the Parquet file is corrupt or cut short (%s): fetch or write it again",
		fmt.Sprintf(format, args...))
}

var errEncrypted = errors.New("the Parquet file is encrypted: decrypt it first")

// readFooterBytes returns the bytes of a file's metadata.
func readFooterBytes(ctx context.Context, source table.Source) ([]byte, error) {
	file := source.File
	if file.Size < 0 {
		return nil, errors.New("the server gives no size, which reading Parquet needs: download the file first")
	}
	if file.Size < 12 {
		return nil, corrupt("it has %d bytes", file.Size)
	}

	tail := buffers.Get(int(min(file.Size, tailSize)))
	defer buffers.Put(tail)
	if err := readAt(ctx, source, tail, file.Size-int64(len(tail))); err != nil {
		return nil, err
	}

	end := len(tail) - 8
	size := int64(le.Uint32(tail[end:]))
	switch ending := string(tail[end+4:]); {
	case ending == "PARE":
		return nil, errEncrypted
	case table.StartsLFSPointer(tail):
		return nil, table.ErrLFSPointer
	case ending != magic:
		return nil, corrupt("it does not end in %s", magic)
	case size > file.Size-12 || size > maxFooterSize:
		return nil, corrupt("a footer of %d bytes", size)
	case size <= int64(end):
		return slices.Clone(tail[end-int(size) : end]), nil
	}

	whole := make([]byte, size)
	copy(whole[int(size)-end:], tail)
	return whole, readAt(ctx, source, whole[:int(size)-end], file.Size-8-size)
}

func parseFooter(raw []byte, fileSize int64) (*footer, error) {
	r, _, err := readStruct(raw)
	if err != nil {
		return nil, corrupt("%v", err)
	}
	if r.has(fileEncryption) {
		return nil, errEncrypted
	}

	f := &footer{metadata: r.only(fileVersion, fileSchema, fileKeyValues, fileCreatedBy, fileColumnOrders)}
	f.limiter.fileSize = fileSize
	elements := r.structs(fileSchema)
	if len(elements) == 0 || r.get(fileGroups).wireType != tList || !r.has(fileRows) {
		return nil, corrupt("the footer lacks its schema or its rows")
	}

	rest, err := f.readChildren(elements[1:], leaf{element: parsed(elements[0])}, 0)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, corrupt("the schema has elements to spare")
	}

	for i, raw := range r.structs(fileGroups) {
		if err := f.readGroup(parsed(raw), fileSize-int64(8)); err != nil {
			return nil, fmt.Errorf("row group %d: %w", i, err)
		}
	}

	// Some early writers left the total at zero.
	if total := r.int(fileRows); total != f.rows && total != 0 {
		return nil, corrupt("the footer counts %d rows and its row groups %d", total, f.rows)
	}
	return f, f.limiter.checkCounts(f)
}

var widths = map[format.Type]int{
	format.Boolean: 1,
	format.Int32:   4,
	format.Int64:   8,
	format.Int96:   12,
	format.Float:   4,
	format.Double:  8,
}

func (f *footer) readChildren(elements [][]byte, parent leaf, depth int) (rest [][]byte, err error) {
	if depth > maxSchemaDepth {
		return nil, fmt.Errorf("the schema nests deeper than the limit of %d levels", maxSchemaDepth)
	}
	for range parent.element.int(elementChildren) {
		if len(elements) == 0 {
			return nil, corrupt("the schema lacks elements")
		}
		l := parent.child(parsed(elements[0]), depth)
		l.limiter = &f.limiter
		elements = elements[1:]

		if l.element.int(elementChildren) > 0 || !l.element.has(elementType) {
			first := len(f.leaves)
			elements, err = f.readChildren(elements, l, depth+1)
			noteMap(&l, f.leaves[first:])
		} else {
			err = f.addLeaf(l)
		}
		if err != nil {
			return nil, err
		}
	}
	return elements, nil
}

// child returns an element's name and levels. At depth 0, l is the root, whose name is no part of any other.
func (l *leaf) child(element thriftStruct, depth int) leaf {
	child := leaf{
		name:    element.text(elementName),
		element: element,
		maxDef:  l.maxDef,
		maxRep:  l.maxRep,
	}

	repetition := format.FieldRepetitionType(element.int(elementRepetition))
	if repetition == format.Optional || repetition == format.Repeated {
		child.maxDef++
	}
	if repetition == format.Repeated {
		child.maxRep++
	}

	child.shortName = child.name
	if depth > 0 {
		child.name = l.name + "." + child.name
		l.shorten(&child)
	}
	return child
}

func (f *footer) addLeaf(l leaf) error {
	l.physical = format.Type(l.element.int(elementType))
	l.width = widths[l.physical]
	if l.physical == format.FixedLenByteArray {
		l.width = int(int32(l.element.int(elementLength)))
	}
	if l.width <= 0 && l.physical != format.ByteArray {
		return corrupt("column %q has type %d and width %d", l.name, l.physical, l.width)
	}
	f.leaves = append(f.leaves, l)
	return nil
}

func (f *footer) readGroup(r thriftStruct, end int64) error {
	g := rowGroup{sorting: r.only(groupSorting), rows: r.int(groupRows)}
	columns := r.structs(groupColumns)
	if len(columns) != len(f.leaves) || g.rows < 0 || g.rows > 1<<40 {
		return corrupt("%d rows in %d of %d columns", g.rows, len(columns), len(f.leaves))
	}
	if g.rows == 0 {
		return f.checkEmpty(columns)
	}

	for i, raw := range columns {
		column := parsed(raw)
		if column.text(chunkFile) != "" {
			return errors.New("the data is in other files: name those, not this summary of them")
		}
		c := readChunkInfo(column)
		if err := c.check(&f.leaves[i], g.rows, end); err != nil {
			return err
		}
		g.chunks = append(g.chunks, c)
	}

	f.groups = append(f.groups, g)
	f.rows += g.rows
	return nil
}

func readChunkInfo(column thriftStruct) chunkInfo {
	meta := column.child(chunkMeta)
	c := chunkInfo{
		meta:         column.get(chunkMeta).raw,
		offset:       meta.int(metaDataOffset),
		size:         meta.int(metaCompressedBytes),
		uncompressed: min(max(meta.int(metaBytes), 0), 1<<44),
		values:       meta.int(metaValues),
		codec:        format.CompressionCodec(meta.int(metaCodec)),
	}
	if at := meta.int(metaDictionaryOffset); at > 0 && (at < c.offset || c.offset == 0) {
		c.offset = at
	}
	return c
}

// check is given the rows of the chunk's group, and the offset that no chunk may pass.
func (c *chunkInfo) check(l *leaf, rows, end int64) error {
	inFile := c.offset >= int64(len(magic)) && c.size > 0 && c.size <= end-c.offset
	fitsRows := c.values == rows || l.maxRep > 0 && c.values > rows
	if !inFile || !fitsRows {
		return corrupt("column %q has %d values for %d rows in %d bytes at offset %d",
			l.name, c.values, rows, c.size, c.offset)
	}
	return checkCodec(c.codec)
}

// checkEmpty keeps a row group whose count was lost from being passed over.
func (f *footer) checkEmpty(columns [][]byte) error {
	for i, raw := range columns {
		values := parsed(raw).child(chunkMeta).int(metaValues)
		if values != 0 {
			return corrupt("column %q has %d values for 0 rows", f.leaves[i].name, values)
		}
	}
	return nil
}

// leafIndex takes a leaf's full name before any leaf's short one.
func (f *footer) leafIndex(name string, mayBeList bool) (int, error) {
	i := slices.IndexFunc(f.leaves, func(l leaf) bool { return l.name == name })
	if i < 0 {
		i = slices.IndexFunc(f.leaves, func(l leaf) bool { return l.shortName == name })
	}
	if i >= 0 && (mayBeList || f.leaves[i].maxRep == 0) {
		return i, nil
	}
	if i >= 0 || slices.ContainsFunc(f.leaves, func(l leaf) bool { return strings.HasPrefix(l.name, name+".") }) {
		return 0, fmt.Errorf("column %q is a list or a group: name a column with one value in each row", name)
	}
	return 0, table.NoColumn(name)
}
