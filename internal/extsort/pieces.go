package extsort

import (
	"context"
	"slices"

	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

const pieceSize = 256 << 10

// A Piece is some neighbouring blocks of a file. Reading by pieces does not need the records to be in order.
type Piece struct {
	file   *File
	table  []byte
	offset int64
	size   int
}

// PiecesOf cuts some files into pieces that can be read at once, and gives them in order.
func PiecesOf(ctx context.Context, store *storage.Store, files []storage.Info) ([]Piece, error) {
	pieces := make([][]Piece, len(files))
	err := ordered.EachIO(ctx, len(files), func(ctx context.Context, i int) (err error) {
		pieces[i], err = NewFile(store, files[i].Name, files[i].Size).Pieces(ctx)
		return err
	})
	return slices.Concat(pieces...), err
}

// Pieces is PiecesOf for one file.
func (f *File) Pieces(ctx context.Context) ([]Piece, error) {
	table, err := f.readTable(ctx)
	if err != nil {
		return nil, err
	}

	enough := max(pieceSize, storage.TraitsOf(f.Name).MinRead)
	var pieces []Piece
	var offset int64
	for len(table) > 0 {
		var end, size int
		for ; end < len(table) && size < enough; end += entrySize {
			size += int(le.Uint32(table[end+16:]))
		}
		pieces = append(pieces, Piece{file: f, table: table[:end], offset: offset, size: size})
		table = table[end:]
		offset += int64(size)
	}
	return pieces, nil
}

// Load reads the piece into memory.
func (p Piece) Load(ctx context.Context) (Cursor, error) {
	c := &fileCursor{
		file:    p.file,
		readAt:  func(b []byte, offset int64) error { return p.file.readAt(ctx, b, offset) },
		minRead: p.size,
		keys:    All,
		table:   p.table,
		offset:  p.offset,
	}
	return c, c.fetch()
}

// Each visits the payloads that a cursor has left.
func Each(cursor Cursor, visit func(payload []byte) error) error {
	for {
		_, payload, err := cursor.Next()
		if err != nil || payload == nil {
			return err
		}
		if err := visit(payload); err != nil {
			return err
		}
	}
}
