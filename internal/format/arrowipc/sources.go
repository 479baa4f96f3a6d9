package arrowipc

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// A messageSource gives the messages of a file, the schema first.
type messageSource interface {
	// next returns errEnd after the last message.
	next() (*message, error)
	close()
}

type streamSource struct {
	source io.Closer
	rest   io.LimitedReader
}

func openStream(ctx context.Context, source table.Source) *streamSource {
	stream := source.Store.Open(ctx, source.File)
	return &streamSource{
		source: stream,
		rest:   io.LimitedReader{R: bufio.NewReaderSize(stream, 64<<10), N: source.File.Size},
	}
}

func (s *streamSource) next() (*message, error) {
	m, err := readMessage(&s.rest)
	if errors.Is(err, errEnd) && s.rest.N > 0 {
		return nil, errors.New("data follows the end of the stream: keep one stream in a file, or fetch the file again")
	}
	return m, err
}

func (s *streamSource) close() { _ = s.source.Close() } // it was only read

// A block is a footer's entry for a message.
type block struct {
	headerType             byte
	offset, metadata, body int64
}

const blockSize = 24

func (b block) end() int64 { return b.offset + b.metadata + b.body }

type fileSource struct {
	readAt func(p []byte, offset int64) error
	size   int64
	schema *message // until it is handed out
	blocks []block
}

func openFile(ctx context.Context, source table.Source) (*fileSource, error) {
	f := &fileSource{
		readAt: func(p []byte, offset int64) error { return source.Store.ReadAt(ctx, source.File, p, offset) },
		size:   source.File.Size,
	}
	footerEnd := f.size - int64(4+len(fileMagic))
	tail, err := f.read(footerEnd, f.size-footerEnd)
	if err != nil {
		return nil, err
	}
	if string(tail[4:]) != fileMagic {
		return nil, errCut
	}
	footerStart := footerEnd - int64(binary.LittleEndian.Uint32(tail))
	raw, err := f.read(footerStart, footerEnd-footerStart)
	if err != nil {
		return nil, err
	}

	footer := rootOf(raw)
	builder := flatbuffers.NewBuilder(len(raw) + 64)
	schema := embed(builder, footer.child(footerSchema))
	f.schema = &message{metadata: finishMessage(builder, typeSchema, schema, 0)}
	f.addBlocks(footer, footerDictionaries, typeDictionary)
	f.addBlocks(footer, footerBatches, typeBatch)
	return f, f.checkBlocks(footerStart)
}

func (f *fileSource) addBlocks(footer *flatTable, field int, kind byte) {
	for _, at := range footer.vector(field, blockSize) {
		f.blocks = append(f.blocks, block{
			headerType: kind,
			offset:     footer.GetInt64(at),
			metadata:   int64(footer.GetInt32(at + 8)),
			body:       footer.GetInt64(at + 16),
		})
	}
}

// maxPadding is room for alignment and an end marker, and too little for a batch.
const maxPadding = 72

// checkBlocks makes sure that the footer lists each message once: the blocks must fill the file.
func (f *fileSource) checkBlocks(footerStart int64) error {
	byOffset := func(a, b block) int { return cmp.Compare(a.offset, b.offset) }
	blocks := slices.SortedFunc(slices.Values(f.blocks), byOffset)
	blocks = append(blocks, block{offset: footerStart})
	end, err := f.schemaEnd()
	if err != nil {
		return err
	}

	for _, b := range blocks {
		switch {
		case b.metadata < 0 || b.body < 0 || b.offset > footerStart || b.body > footerStart || b.end() > footerStart:
			return corrupt("the footer puts a batch at offset %d, past the end of the data", b.offset)
		case b.offset < end:
			return corrupt("the footer puts two messages at offset %d", b.offset)
		case b.offset-end > maxPadding && end > 0:
			return corrupt("the footer lists no batch for offsets %d to %d", end, b.offset)
		}
		end = b.end()
	}
	return nil
}

// schemaEnd returns 0 if the schema after the magic has no length before it, as some writers have it.
func (f *fileSource) schemaEnd() (int64, error) {
	head, err := f.read(0, min(f.size, maxPadding))
	if err != nil {
		return 0, err
	}
	for at := 8; at+8 <= len(head); at += 8 {
		word := binary.LittleEndian.Uint64(head[at:])
		if uint32(word) == continuation {
			return int64(at) + 8 + int64(word>>32), nil
		}
		if word != 0 {
			break
		}
	}
	return 0, nil
}

func (f *fileSource) next() (*message, error) {
	if schema := f.schema; schema != nil {
		f.schema = nil
		return schema, nil
	}
	if len(f.blocks) == 0 {
		return nil, errEnd
	}

	b := f.blocks[0]
	f.blocks = f.blocks[1:]
	raw, err := f.read(b.offset, b.metadata+b.body)
	if err != nil {
		return nil, err
	}
	prefix := 4
	if binary.LittleEndian.Uint32(raw) == continuation {
		prefix = 8
	}
	m := &message{metadata: raw[prefix:b.metadata:b.metadata], body: raw[b.metadata:]}
	if m.headerType() != b.headerType || int(binary.LittleEndian.Uint32(raw[prefix-4:])) != len(m.metadata) {
		return nil, corrupt("the message at offset %d is not the one that the footer describes", b.offset)
	}
	return m, nil
}

func (f *fileSource) read(offset, size int64) ([]byte, error) {
	if offset < 0 || offset+size > f.size {
		return nil, errCut
	}
	if size > maxBatchBytes {
		return nil, errTooLarge
	}
	b := make([]byte, size)
	return b, f.readAt(b, offset)
}

func (f *fileSource) close() {}
