package schemas

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// The value of ARROW:schema is an Arrow IPC message in base64. It is handled
// here as a bare flatbuffer, because the Arrow library changes or refuses the
// types that are newer than it is.

// The slots of the tables in Arrow's Message.fbs and Schema.fbs.
const (
	messageVersion    = 0
	messageHeaderType = 1
	messageHeader     = 2
	messageSlots      = 3

	schemaEndianness = 0
	schemaFields     = 1
	schemaMetadata   = 2
	schemaSlots      = 3

	fieldDictionary = 4
	fieldChildren   = 5

	pairKey   = 0
	pairValue = 1
	pairSlots = 2
)

const (
	headerIsSchema = 1
	continuation   = 0xffffffff
)

var errNoSchema = errors.New("not an Arrow schema")

// A node is a flatbuffer table. Its methods panic if the bytes are corrupt.
type node struct{ flatbuffers.Table }

func vtableEntry(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

// place is relative to the table, and 0 for an absent field.
func (n node) place(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(n.Offset(vtableEntry(slot)))
}

func (n node) follow(at flatbuffers.UOffsetT) node {
	return node{flatbuffers.Table{Bytes: n.Bytes, Pos: n.Indirect(at)}}
}

func (n node) bytes(slot int) []byte {
	if n.place(slot) == 0 {
		return nil
	}
	return n.ByteVector(n.Pos + n.place(slot))
}

func (n node) text(slot int) string { return string(n.bytes(slot)) }

func (n node) list(slot int) []node {
	place := n.place(slot)
	if place == 0 {
		return nil
	}
	var items []node
	for i := range n.VectorLen(place) {
		items = append(items, n.follow(n.Vector(place)+flatbuffers.UOffsetT(4*i)))
	}
	return items
}

// openMessage reads the first message of an IPC stream.
func openMessage(stream []byte) (message, schema node, err error) {
	if binary.LittleEndian.Uint32(stream) == continuation {
		stream = stream[4:]
	}
	size := binary.LittleEndian.Uint32(stream)
	message = node{flatbuffers.Table{Bytes: slices.Clip(stream[4:])[:size:size]}}.follow(0)
	if message.GetByteSlot(vtableEntry(messageHeaderType), 0) != headerIsSchema {
		return node{}, node{}, errNoSchema
	}
	return message, message.follow(message.Pos + message.place(messageHeader)), nil
}

func openEncoded(value string) (message, schema node, err error) {
	stream, err := base64.StdEncoding.DecodeString(value)
	if err != nil {
		return node{}, node{}, err
	}
	return openMessage(stream)
}

func extendEncoded(value string, added []table.Field) (string, error) {
	return editEncoded(value, added, Extending(added))
}

// editEncoded builds a message that holds the old one, and points into it for the old fields.
// It returns the value itself if nothing changes.
func editEncoded(value string, added []table.Field, edit Edit) (_ string, err error) {
	defer table.Recover(&err)
	message, schema, err := openEncoded(value)
	if err != nil {
		return "", err
	}
	more, err := schemaOf(added)
	if err != nil {
		return "", err
	}

	b := flatbuffers.NewBuilder(2 * len(value))
	metadata, stale := editMetadata(b, schema, edit)
	if len(stale) == 0 && len(added) == 0 {
		return value, nil
	}
	for _, text := range stale {
		clear(text) // or the copy of the old message would still hold it
	}
	fields := b.CreateVectorOfTables(slices.Concat(embedFields(b, schema), embedFields(b, more)))

	b.StartObject(schemaSlots)
	b.PrependInt16Slot(schemaEndianness, schema.GetInt16Slot(vtableEntry(schemaEndianness), 0), 0)
	b.PrependUOffsetTSlot(schemaFields, fields, 0)
	b.PrependUOffsetTSlot(schemaMetadata, metadata, 0)
	header := b.EndObject()

	b.StartObject(messageSlots)
	b.PrependInt16Slot(messageVersion, message.GetInt16Slot(vtableEntry(messageVersion), 0), 0)
	b.PrependByteSlot(messageHeaderType, headerIsSchema, 0)
	b.PrependUOffsetTSlot(messageHeader, header, 0)
	b.Finish(b.EndObject())

	stream := binary.LittleEndian.AppendUint32(nil, continuation)
	stream = binary.LittleEndian.AppendUint32(stream, uint32(len(b.FinishedBytes())))
	return base64.StdEncoding.EncodeToString(append(stream, b.FinishedBytes()...)), nil
}

func schemaOf(fields []table.Field) (node, error) {
	var stream bytes.Buffer
	writer := ipc.NewWriter(&stream, ipc.WithSchema(ExtendArrow(arrow.NewSchema(nil, nil), fields)))
	if err := writer.Close(); err != nil {
		return node{}, err
	}
	_, schema, err := openMessage(stream.Bytes())
	return schema, err
}

// embedFields copies a schema's whole buffer, in which all offsets are relative, and returns where its fields are.
func embedFields(b *flatbuffers.Builder, schema node) []flatbuffers.UOffsetT {
	const widestScalar = 8
	b.Prep(widestScalar, len(schema.Bytes))
	start := b.CreateByteVector(schema.Bytes) - flatbuffers.SizeUOffsetT

	var fields []flatbuffers.UOffsetT
	for _, field := range schema.list(schemaFields) {
		fields = append(fields, start-field.Pos) // a builder counts from the end
	}
	return fields
}

// editMetadata returns 0 if no pair is left. It also returns the schema's bytes of the values that changed.
func editMetadata(b *flatbuffers.Builder, schema node, edit Edit) (_ flatbuffers.UOffsetT, stale [][]byte) {
	var pairs []flatbuffers.UOffsetT
	room := len(schema.Bytes) // pairs that share their text could otherwise grow without bound
	for _, pair := range schema.list(schemaMetadata) {
		key := pair.text(pairKey)
		value := pair.text(pairValue)
		room -= len(key) + len(value)
		if room < 0 {
			break
		}
		edited, keep := edit(key, value)
		if !keep || edited != value {
			stale = append(stale, pair.bytes(pairValue))
		}
		if !keep {
			continue
		}
		keyAt := b.CreateString(key)
		valueAt := b.CreateString(edited)
		b.StartObject(pairSlots)
		b.PrependUOffsetTSlot(pairKey, keyAt, 0)
		b.PrependUOffsetTSlot(pairValue, valueAt, 0)
		pairs = append(pairs, b.EndObject())
	}
	if len(pairs) == 0 {
		return 0, stale
	}
	return b.CreateVectorOfTables(pairs), stale
}
