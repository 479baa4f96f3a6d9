package arrowipc

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

// A writer writes either form. It stands in for the library's, which miscounts the buffers of
// string views after a dictionary, and takes dictionaries of nearly equal floats for the same.
type writer struct {
	out      *bufio.Writer // which keeps the first error
	position int64
	isFile   bool
	schema   *message
	blocks   []block
	written  map[int64]arrow.ArrayData // dictionaries, by id
	packer   packer
}

func newWriter(out io.Writer, schema *arrow.Schema, isFile bool) (*writer, error) {
	var empty bytes.Buffer
	if err := ipc.NewWriter(&empty, ipc.WithSchema(schema)).Close(); err != nil {
		return nil, err
	}
	encoded, err := readMessage(&io.LimitedReader{R: &empty, N: int64(empty.Len())})
	if err != nil {
		return nil, err
	}
	return &writer{
		out:     bufio.NewWriterSize(out, 64<<10),
		isFile:  isFile,
		schema:  encoded,
		written: map[int64]arrow.ArrayData{},
	}, nil
}

func (w *writer) start() error {
	if w.position > 0 {
		return nil
	}
	if w.isFile {
		if err := w.put([]byte(fileMagic)); err != nil {
			return err
		}
	}
	return w.putMessage(w.schema.metadata, nil)
}

func (w *writer) write(rows contents) error {
	if err := w.start(); err != nil {
		return err
	}
	var nextID int64
	if err := w.writeDictionaries(rows.columns, &nextID, rows.codec); err != nil {
		return err
	}
	return w.writeBatch(typeBatch, 0, rows)
}

// writeDictionaries numbers the dictionaries as the library does in a schema: depth first.
func (w *writer) writeDictionaries(arrays []arrow.ArrayData, nextID *int64, codec codec) error {
	for _, data := range arrays {
		var err error
		if isDictionary(data) {
			err = w.writeDictionary(data.Dictionary(), nextID, codec)
		} else {
			err = w.writeDictionaries(data.Children(), nextID, codec)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) writeDictionary(values arrow.ArrayData, nextID *int64, codec codec) error {
	id := *nextID
	*nextID++
	if err := w.writeDictionaries(values.Children(), nextID, codec); err != nil {
		return err
	}

	if w.written[id] == values {
		return nil
	}
	if w.written[id] != nil && w.isFile {
		return errors.New("the file form of Arrow cannot replace a dictionary")
	}
	w.written[id] = values
	return w.writeBatch(typeDictionary, id, contents{values.Len(), []arrow.ArrayData{values}, codec})
}

func (w *writer) writeBatch(kind byte, id int64, rows contents) error {
	var body body
	for _, column := range rows.columns {
		body.add(column)
	}
	if err := w.packer.pack(body.buffers, rows.codec); err != nil {
		return err
	}

	b := flatbuffers.NewBuilder(1024)
	header, size := body.describe(b, rows)
	if kind == typeDictionary {
		b.StartObject(2)
		b.PrependInt64Slot(dictionaryID, id, 0)
		b.PrependUOffsetTSlot(dictionaryBatch, header, 0)
		header = b.EndObject()
	}
	metadata := finishMessage(b, kind, header, size)
	if w.isFile {
		w.blocks = append(w.blocks, block{kind, w.position, 8 + padded(len(metadata)), size})
	}
	return w.putMessage(metadata, body.buffers)
}

func (w *writer) putMessage(metadata []byte, buffers [][]byte) error {
	prefix := binary.LittleEndian.AppendUint32(nil, continuation)
	prefix = binary.LittleEndian.AppendUint32(prefix, uint32(padded(len(metadata))))
	for _, part := range slices.Concat([][]byte{prefix, metadata}, buffers) {
		if err := w.put(part); err != nil {
			return err
		}
	}
	return nil
}

func padded(size int) int64 { return int64(size+7) &^ 7 }

var padding [8]byte

func (w *writer) put(b []byte) error {
	w.position += padded(len(b))
	if _, err := w.out.Write(b); err != nil {
		return err
	}
	_, err := w.out.Write(padding[:int(padded(len(b)))-len(b)])
	return err
}

func (w *writer) finish() error {
	if err := w.start(); err != nil {
		return err
	}
	if err := w.putMessage(nil, nil); err != nil {
		return err
	}
	if w.isFile {
		footer := w.footer()
		footer = binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))
		if _, err := w.out.Write(append(footer, fileMagic...)); err != nil {
			return err
		}
	}
	return w.out.Flush()
}

func (w *writer) footer() []byte {
	b := flatbuffers.NewBuilder(1024)
	schema := embed(b, w.schema.header())
	lists := map[byte][]int64{}
	for _, block := range w.blocks {
		lists[block.headerType] = append(lists[block.headerType], block.offset, block.metadata, block.body)
	}
	dictionaries := addVector(b, lists[typeDictionary], 3)
	batches := addVector(b, lists[typeBatch], 3)

	b.StartObject(4)
	b.PrependUOffsetTSlot(footerSchema, schema, 0)
	b.PrependUOffsetTSlot(footerDictionaries, dictionaries, 0)
	b.PrependUOffsetTSlot(footerBatches, batches, 0)
	b.PrependInt16Slot(footerVersion, version5, 0)
	b.Finish(b.EndObject())
	return b.FinishedBytes()
}

// addVector adds a list of structs that have so many numbers each.
func addVector(b *flatbuffers.Builder, values []int64, each int) flatbuffers.UOffsetT {
	b.StartVector(8, len(values), 8)
	for _, value := range slices.Backward(values) {
		b.PrependInt64(value)
	}
	return b.EndVector(len(values) / each)
}
