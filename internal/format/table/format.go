package table

import (
	"context"
	"io"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/storage"
)

// Format is all that the rest of the program knows of a file format. Package formats lists them.
type Format struct {
	Name string
	// Endings are those that messages name, and Aliases the rarer ones. All are in lower case, with their dot.
	Endings []string
	Aliases []string
	Packing Packing
	// Place is the word for what Decoder.Place counts.
	Place string
	// NoNulls is set if the format writes a missing value as it does an empty text.
	NoNulls bool

	// Open gives the file's reader and rewriter. It is nil for a format that holds no table.
	Open Opener
	// Footer, if set, returns bytes that change whenever the file's rows do, without reading the rows.
	Footer func(context.Context, Source) ([]byte, error)
	// Writers make new tables, by the ending that asks for each.
	Writers map[string]NewWriter
}

// Packing says what a compression's ending, such as .gz, means after a format's own.
type Packing uint8

// The packings.
const (
	NeverPacked  Packing = iota // no corpus file is named so
	PackedWhole                 // the whole file is compressed, and so are its outputs
	PackedInside                // it tells of the parts, whose compression the file itself states
)

// Source is a file to be read.
type Source struct {
	Store *storage.Store
	File  storage.Info
	Codec compress.Codec
	// IsColumn knows some of the names that a header may hold, for a format that has to look for its header.
	IsColumn func(name string) bool
	// Escape is the character that escapes a quote in CSV, or 0.
	Escape byte
}

// Opener opens a file of one format.
type Opener func(context.Context, Source) (Reader, error)

// OpenerOf takes a format's constructor. The result refuses a Git LFS pointer.
func OpenerOf[R Reader](open func(context.Context, Source) (R, error)) Opener {
	return func(ctx context.Context, source Source) (Reader, error) {
		if err := RefuseLFSPointer(ctx, source); err != nil {
			return nil, err
		}
		reader, err := open(ctx, source)
		if err != nil {
			return nil, err
		}
		return reader, nil
	}
}

// Writer writes a new table, and holds about BlockBytes of it at most.
type Writer interface {
	// Write takes a row as Column.String formats it, in UTF-8, and about how much memory the row takes.
	// It may keep the cells, but not the slice.
	Write(cells []string, weight int) error
	// Close ends the table, and leaves the io.Writer open.
	Close() error
}

// BlockBytes is how much a Writer gathers before it writes.
const BlockBytes = 8 << 20

// NewWriter starts a table.
type NewWriter func(w io.Writer, fields []Field, codec compress.Codec) Writer

// Stream is the bytes of a Source, decompressed.
type Stream struct {
	file     io.Closer
	stored   compress.Counter
	plain    io.ReadCloser
	reported int64
}

// OpenStream starts to read the file. Errors come from Read.
func (s Source) OpenStream(ctx context.Context) *Stream {
	file := s.Store.Open(ctx, s.File)
	stream := &Stream{file: file, stored: compress.Counter{Reader: file}}
	stream.plain = s.Codec.NewReader(&stream.stored)
	return stream
}

func (s *Stream) Read(p []byte) (int, error) { return s.plain.Read(p) }

// Progress returns how many stored bytes were read since it was last called.
func (s *Stream) Progress() int64 {
	before := s.reported
	s.reported = s.stored.Count()
	return s.reported - before
}

// Close has no error to give, since the file was only read.
func (s *Stream) Close() {
	_ = s.plain.Close()
	_ = s.file.Close()
}
