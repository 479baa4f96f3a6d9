package rowfile

// This file stores rows that are on their way to a table, which costs far less than a table does.

import (
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

// appendRow encodes a row's weight and its number of cells, and then each cell behind its length, all in uvarints.
func appendRow(block []byte, cells []string, weight int) []byte {
	block = binary.AppendUvarint(block, uint64(weight))
	block = binary.AppendUvarint(block, uint64(len(cells)))
	for _, cell := range cells {
		block = append(binary.AppendUvarint(block, uint64(len(cell))), cell...)
	}
	return block
}

// eachRow gives views of the block, which must not change afterwards.
func eachRow(block []byte, write func(cells []string, weight int) error) error {
	number := func() int {
		value, size := binary.Uvarint(block)
		block = block[size:]
		return int(value)
	}
	var cells []string
	for len(block) > 0 {
		weight := number()
		cells = buffers.Resize(cells, number())
		for i := range cells {
			size := number()
			cells[i] = buffers.String(block[:size])
			block = block[size:]
		}
		if err := write(cells, weight); err != nil {
			return err
		}
	}
	return nil
}

// blockSize is about how many bytes of rows share a record.
const blockSize = 32 << 10

type storer struct {
	run   *extsort.Writer
	block []byte
}

// NewStorer writes rows for Copy, in the layout of a sorted run.
func NewStorer(w io.Writer) table.Writer { return &storer{run: extsort.NewWriter(w)} }

func (s *storer) Write(cells []string, weight int) error {
	s.block = appendRow(s.block, cells, weight)
	if len(s.block) < blockSize {
		return nil
	}
	return s.flush()
}

func (s *storer) flush() error {
	err := s.run.Add(0, s.block)
	s.block = s.block[:0]
	return err
}

func (s *storer) Close() error {
	if err := s.flush(); err != nil {
		return err
	}
	return s.run.Close()
}

// Copy writes the rows that storers wrote to some files, in order. It reads ahead.
func Copy(ctx context.Context, to table.Writer, store *storage.Store, files []storage.Info) error {
	const piecesAhead = 16
	pieces, err := extsort.PiecesOf(ctx, store, files)
	if err != nil {
		return err
	}

	return ordered.Run(ctx, ordered.NewBudget(piecesAhead, 1), func() (ordered.Task, error) {
		if len(pieces) == 0 {
			return ordered.Task{}, io.EOF
		}
		piece := pieces[0]
		pieces = pieces[1:]

		var blocks extsort.Cursor
		load := func(ctx context.Context) (err error) {
			blocks, err = piece.Load(ctx)
			return err
		}
		write := func() error {
			return extsort.Each(blocks, func(block []byte) error { return eachRow(slices.Clone(block), to.Write) })
		}
		return ordered.Task{Weight: 1, Work: load, Commit: write}, nil
	})
}
