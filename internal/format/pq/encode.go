package pq

import (
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// pageTarget is about how large a page of new plain values gets.
const pageTarget = 1 << 20

// newLeaf describes a new column.
func newLeaf(f table.Field) leaf {
	if f.Stored != "" {
		return storedLeaf(f)
	}
	physical, annotation := storedAs(f.Type)
	l := leaf{
		name:     f.Name,
		physical: physical,
		width:    widths[physical],
	}
	repetition := format.Required
	if f.Nullable {
		repetition = format.Optional
		l.maxDef = 1
	}

	l.element = thriftStruct{i32(elementType, physical), i32(elementRepetition, repetition), text(elementName, f.Name)}
	l.element = append(l.element, annotation...)
	return l
}

// storedAs returns a type's physical type, and the fields of a schema element that say what that means.
func storedAs(t table.Type) (format.Type, []field) {
	switch t {
	case table.Text:
		return format.ByteArray, []field{
			i32(elementConverted, convertedUTF8),
			nested(elementLogical, nested(logicalString)),
		}
	case table.Binary:
		return format.ByteArray, nil
	case table.Bool:
		return format.Boolean, nil
	case table.Int32:
		return format.Int32, nil
	case table.Timestamp:
		utc := field{id: timestampUTC, wireType: tTrue}
		unit := nested(timestampUnit, nested(unitMicros))
		return format.Int64, []field{
			i32(elementConverted, convertedTimestampMicros),
			nested(elementLogical, nested(logicalTimestamp, utc, unit)),
		}
	default:
		return format.Int64, nil
	}
}

type encoder struct {
	leaf   *leaf
	column *table.Column
	out    chunkBuilder
	nulls  int64
}

// encodeColumn makes a new chunk in the arena.
func encodeColumn(
	l *leaf, column *table.Column, codec format.CompressionCodec, arena *buffers.Arena,
) (builtChunk, error) {
	e := encoder{
		leaf:   l,
		column: column,
		out:    chunkBuilder{codec: codec, arena: arena},
	}
	var scratch buffers.Arena
	defer scratch.Release()

	var err error
	switch {
	case column.Index != nil:
		err = e.encodeIndexed(&scratch)
	case l.delta:
		err = e.encodeDelta(&scratch)
	default:
		err = e.encodePlain(&scratch)
	}
	return e.finish(), err
}

func (e *encoder) finish() builtChunk {
	return e.out.finish(thriftStruct{
		i32(metaType, e.leaf.physical),
		list(metaPath, tBinary, text(0, e.leaf.name).raw),
		nested(metaStatistics, i64(statsNulls, e.nulls)),
	})
}

func (e *encoder) appendValue(body []byte, i int) []byte {
	switch c := e.column; c.Type {
	case table.Text, table.Binary:
		if e.leaf.width > 0 { // a stored type
			return append(body, c.Text[i]...)
		}
		return append(le.AppendUint32(body, uint32(len(c.Text[i]))), c.Text[i]...)
	case table.Bool:
		return append(body, byte(c.Ints[i]))
	case table.Int32:
		return le.AppendUint32(body, uint32(c.Ints[i]))
	case table.Timestamp:
		return le.AppendUint64(body, uint64(c.Ints[i]*table.TimestampUnits))
	default:
		return le.AppendUint64(body, uint64(c.Ints[i]))
	}
}

func (e *encoder) encodePlain(scratch *buffers.Arena) error {
	values := scratch.Get(2 * pageTarget)[:0]
	def := scratch.Get(e.column.Len())[:0]
	n := e.column.Len()
	for i := range n {
		if e.column.IsNull(i) {
			def = append(def, 0)
			e.nulls++
		} else {
			def = append(def, 1)
			values = e.appendValue(values, i)
		}
		if len(values) < pageTarget && i < n-1 {
			continue
		}

		body := appendLevels(buffers.Get(len(values) + len(def) + 64)[:0], def, len(def), e.leaf.maxDef)
		if e.leaf.physical == format.Boolean {
			body = appendBooleans(body, values)
		} else {
			body = append(body, values...)
		}
		if err := e.out.writePage(format.DataPage, format.Plain, len(def), body); err != nil {
			return err
		}
		values = values[:0]
		def = def[:0]
	}
	return nil
}

// nullCode stands for a null among the dictionary's codes.
const nullCode = 1 << 31

// encodeIndexed writes a dictionary page and one data page.
func (e *encoder) encodeIndexed(scratch *buffers.Arena) error {
	codes, entries, dictionary := e.makeDictionary()
	rows := e.column.Index
	indices := buffers.Numbers[uint32](scratch, len(rows))
	var def []byte
	switch {
	case slices.Min(codes) == nullCode:
		indices = nil
		def = scratch.Get(len(rows))
		clear(def)
	case slices.Contains(codes, nullCode):
		def = scratch.Get(len(rows))
		indices = lookUpPresent(indices, def, codes, rows)
	case slices.Max(codes) == 0:
		clear(indices)
	default:
		lookUp(indices, codes, rows)
	}
	e.nulls = int64(len(rows) - len(indices))

	body := appendLevels(buffers.Get(len(rows) + 64)[:0], def, len(rows), e.leaf.maxDef)
	if e.leaf.physical == format.Boolean || entries == 0 {
		return e.out.writePage(format.DataPage, format.Plain, len(rows), pack(body, indices, 1, (len(indices)+7)/8))
	}
	if err := e.out.writePage(format.DictionaryPage, format.Plain, entries, dictionary); err != nil {
		return err
	}
	return e.out.writePage(format.DataPage, format.RLEDictionary, len(rows), appendIndices(body, indices, entries))
}

// lookUp gives each row its code. Like the other loops over rows here, it stays a function of its own:
// inlined, it would keep its variables on the stack.
//
//go:noinline
func lookUp(indices, codes []uint32, rows []int32) {
	indices = indices[:len(rows)]
	for row, at := range rows {
		indices[row] = codes[at]
	}
}

// lookUpPresent gives each row its definition level, and returns the codes of those that are not null.
//
//go:noinline
func lookUpPresent(indices []uint32, def []byte, codes []uint32, rows []int32) []uint32 {
	def = def[:len(rows)]
	n := 0
	for row, at := range rows {
		code := codes[at]
		present := ^code >> 31
		def[row] = byte(present)
		indices[n] = code
		n += int(present)
	}
	return indices[:n]
}

// scalePresent gives each row its definition level, and returns the values that are not null, times unit.
//
//go:noinline
func scalePresent(numbers []int64, def []byte, values []int64, null []bool, unit int64) []int64 {
	def = def[:len(values)]
	n := 0
	for row, value := range values {
		var present byte = 1
		if row < len(null) {
			present = levelOf(null[row])
		}
		def[row] = present
		numbers[n] = value * unit
		n += int(present)
	}
	return numbers[:n]
}

// levelOf compiles to no branch, which nulls at random would mislead.
func levelOf(null bool) byte {
	if null {
		return 0
	}
	return 1
}

// makeDictionary gives each value a code. That of a boolean is the value itself.
func (e *encoder) makeDictionary() (codes []uint32, entries int, dictionary []byte) {
	known := map[string]uint32{}
	codes = make([]uint32, e.column.Len())
	for i := range codes {
		switch {
		case e.column.IsNull(i):
			codes[i] = nullCode
		case e.leaf.physical == format.Boolean:
			codes[i] = uint32(e.column.Ints[i])
		default:
			grown := e.appendValue(dictionary, i)
			code, ok := known[string(grown[len(dictionary):])]
			if !ok {
				code = uint32(len(known))
				known[string(grown[len(dictionary):])] = code
				dictionary = grown
			}
			codes[i] = code
		}
	}
	return codes, len(known), dictionary
}

// encodeDelta writes 64-bit numbers in the encoding that suits counts and times, but that older readers lack.
func (e *encoder) encodeDelta(scratch *buffers.Arena) error {
	unit := int64(1)
	if e.column.Type == table.Timestamp {
		unit = table.TimestampUnits
	}

	rows := e.column.Len()
	numbers := e.column.Ints
	var def []byte
	if unit != 1 || e.leaf.maxDef > 0 {
		def = scratch.Get(rows)
		numbers = scalePresent(buffers.Numbers[int64](scratch, rows), def, numbers, e.column.Null, unit)
	}
	e.nulls = int64(rows - len(numbers))

	body := appendLevels(buffers.Get(9*rows + 4096)[:0], def, rows, e.leaf.maxDef)
	if len(numbers) == 0 {
		return e.out.writePage(format.DataPage, format.Plain, rows, body)
	}
	values, err := new(delta.BinaryPackedEncoding).EncodeInt64(scratch.Get(9*rows+4096), numbers)
	if err != nil {
		return err
	}
	return e.out.writePage(format.DataPage, format.DeltaBinaryPacked, rows, append(body, values...))
}
