package arrowipc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Field numbers in Arrow's Message.fbs, Schema.fbs and File.fbs, whose code the library keeps to itself.
const (
	messageVersion, messageHeaderType, messageHeader, messageBodyLength   = 0, 1, 2, 3
	batchRows, batchNodes, batchBuffers, batchCompression, batchVariadics = 0, 1, 2, 3, 4
	dictionaryID, dictionaryBatch, dictionaryIsDelta                      = 0, 1, 2
	footerVersion, footerSchema, footerDictionaries, footerBatches        = 0, 1, 2, 3
	schemaFields, schemaMetadata                                          = 1, 2
	fieldType, fieldDictionary, fieldChildren, fieldMetadata              = 2, 4, 5, 6
	compressionCodec                                                      = 0
)

const typeBinaryView, typeStringView = 23, 24

// The types of message.
const (
	typeSchema     = 1
	typeDictionary = 2
	typeBatch      = 3
)

const (
	fileMagic    = "ARROW1"
	continuation = 0xFFFFFFFF
	version5     = 4
)

type codec uint8

// After uncompressed, these are the format's numbers plus one.
const (
	uncompressed codec = iota
	lz4Codec
	zstdCodec
)

var (
	errCut = errors.New("the Arrow data is cut short: fetch or write the file again")
	// errEnd follows the last message. It is not io.EOF, which a failed read may wrap.
	errEnd = errors.New("no more messages")
)

func corrupt(format string, args ...any) error {
	return fmt.Errorf("the file is corrupt (%s): fetch or write it again", fmt.Sprintf(format, args...))
}

// A flatTable is a FlatBuffers table. Its methods panic if the bytes are corrupt.
type flatTable struct{ flatbuffers.Table }

func rootOf(b []byte) *flatTable {
	return &flatTable{flatbuffers.Table{Bytes: b, Pos: flatbuffers.GetUOffsetT(b)}}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (f *flatTable) int64(field int) int64 { return f.GetInt64Slot(slot(field), 0) }
func (f *flatTable) byte(field int) byte   { return f.GetByteSlot(slot(field), 0) }

func (f *flatTable) follow(at flatbuffers.UOffsetT) *flatTable {
	return &flatTable{flatbuffers.Table{Bytes: f.Bytes, Pos: f.Indirect(at)}}
}

// child returns nil if the field is absent.
func (f *flatTable) child(field int) *flatTable {
	offset := flatbuffers.UOffsetT(f.Offset(slot(field)))
	if offset == 0 {
		return nil
	}
	return f.follow(f.Pos + offset)
}

// vector returns where each element starts.
func (f *flatTable) vector(field, width int) []flatbuffers.UOffsetT {
	offset := flatbuffers.UOffsetT(f.Offset(slot(field)))
	if offset == 0 {
		return nil
	}
	start := int(f.Vector(offset))
	count := f.VectorLen(offset)
	if start+count*width > len(f.Bytes) {
		panic("a list is longer than its message")
	}
	places := make([]flatbuffers.UOffsetT, count)
	for i := range places {
		places[i] = flatbuffers.UOffsetT(start + i*width)
	}
	return places
}

// A message is a schema, a dictionary or a record batch.
type message struct {
	metadata, body []byte
}

func (m *message) headerType() byte   { return rootOf(m.metadata).byte(messageHeaderType) }
func (m *message) header() *flatTable { return rootOf(m.metadata).child(messageHeader) }

// batch describes the arrays of a dictionary or a record batch.
func (m *message) batch() *flatTable {
	if m.headerType() == typeDictionary {
		return m.header().child(dictionaryBatch)
	}
	return m.header()
}

func (m *message) codec() codec {
	compression := m.batch().child(batchCompression)
	if compression == nil {
		return uncompressed
	}
	return codec(min(compression.byte(compressionCodec), 2) + 1)
}

// readMessage returns errEnd at the marker that ends a stream.
func readMessage(r *io.LimitedReader) (*message, error) {
	size := uint32(continuation)
	for words := 0; size == continuation && words < 2; words++ {
		word, err := readBytes(r, 4)
		if err != nil {
			return nil, err
		}
		size = binary.LittleEndian.Uint32(word)
	}
	if size == 0 {
		return nil, errEnd
	}

	metadata, err := readBytes(r, int64(size))
	if err != nil {
		return nil, err
	}
	body, err := readBytes(r, rootOf(metadata).int64(messageBodyLength))
	if err != nil {
		return nil, err
	}
	return &message{metadata, body}, nil
}

// readBytes never returns io.EOF, which the library takes for the end of the stream however early it comes.
func readBytes(r *io.LimitedReader, size int64) ([]byte, error) {
	if size < 0 || size > r.N {
		return nil, errCut
	}
	if size > maxBatchBytes {
		return nil, errTooLarge
	}
	b := make([]byte, size)
	_, err := io.ReadFull(r, b)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errCut
	}
	return b, err
}

// embed copies the bytes that hold a table into a builder, and returns the table's offset there.
func embed(b *flatbuffers.Builder, table *flatTable) flatbuffers.UOffsetT {
	b.Prep(8, len(table.Bytes))
	for i := len(table.Bytes) - 1; i >= 0; i-- {
		b.PlaceByte(table.Bytes[i])
	}
	return b.Offset() - table.Pos
}

// finishMessage wraps a header, and returns the metadata of the message.
func finishMessage(b *flatbuffers.Builder, kind byte, header flatbuffers.UOffsetT, bodyLength int64) []byte {
	b.StartObject(4)
	b.PrependInt64Slot(messageBodyLength, bodyLength, 0)
	b.PrependUOffsetTSlot(messageHeader, header, 0)
	b.PrependInt16Slot(messageVersion, version5, 0)
	b.PrependByteSlot(messageHeaderType, kind, 0)
	b.Finish(b.EndObject())
	return b.FinishedBytes()
}
