package arrowipc

import (
	"encoding/binary"

	"github.com/apache/arrow/go/v17/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/robotsieve/robotsieve/internal/table"
)

// Places in the vtables of Arrow's Message.fbs and File.fbs, which the library keeps to itself.
const (
	footerBatches     = 10
	messageHeaderType = 6
	messageHeader     = 8
	dictionaryData    = 6
	batchCompression  = 10
	compressionCodec  = 4

	headerIsDictionary = 2
	codecZstd          = 1
)

// compression returns the options that write batches as the first one is written.
func (r *Reader) compression() (options []ipc.Option, err error) {
	defer table.Recover(&err)
	in := r.input // a copy, so that these reads are not counted
	at, err := in.firstBatch(r.isFile)
	if err != nil || at == 0 {
		return nil, err
	}
	message, _, err := in.message(at)
	if err != nil || len(message) == 0 {
		return nil, err
	}
	root := rootTable(message)
	batch := child(root, messageHeader)
	if root.GetByteSlot(messageHeaderType, 0) == headerIsDictionary {
		batch = child(batch, dictionaryData)
	}
	switch body := child(batch, batchCompression); {
	case body == nil:
		return nil, nil
	case body.GetByteSlot(compressionCodec, 0) == codecZstd:
		return []ipc.Option{ipc.WithZstd()}, nil
	}
	return []ipc.Option{ipc.WithLZ4()}, nil
}

func (in *input) section(offset, size int64) ([]byte, error) {
	if size > in.file.Size {
		return nil, errCut
	}
	b := make([]byte, size)
	_, err := in.ReadAt(b, offset)
	return b, err
}

// firstBatch returns 0 if there is none.
func (in *input) firstBatch(isFile bool) (int64, error) {
	if !isFile {
		_, afterSchema, err := in.message(0)
		return afterSchema, err
	}
	end := in.file.Size - int64(4+len(fileMagic))
	length, err := in.section(end, 4)
	if err != nil {
		return 0, err
	}
	size := int64(binary.LittleEndian.Uint32(length))
	raw, err := in.section(end-size, size)
	if err != nil {
		return 0, err
	}
	footer := rootTable(raw)
	batches := flatbuffers.UOffsetT(footer.Offset(footerBatches))
	if batches == 0 || footer.VectorLen(batches) == 0 {
		return 0, nil
	}
	return footer.GetInt64(footer.Vector(batches)), nil
}

func (in *input) message(at int64) (metadata []byte, end int64, err error) {
	const continuation = 0xFFFFFFFF
	size := int64(continuation)
	for ; size == continuation; at += 4 {
		word, err := in.section(at, 4)
		if err != nil {
			return nil, 0, err
		}
		size = int64(binary.LittleEndian.Uint32(word))
	}
	metadata, err = in.section(at, size)
	return metadata, at + size, err
}

func rootTable(b []byte) *flatbuffers.Table {
	return &flatbuffers.Table{Bytes: b, Pos: flatbuffers.GetUOffsetT(b)}
}

func child(t *flatbuffers.Table, slot flatbuffers.VOffsetT) *flatbuffers.Table {
	offset := flatbuffers.UOffsetT(t.Offset(slot))
	if offset == 0 {
		return nil
	}
	return &flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Pos + offset)}
}
