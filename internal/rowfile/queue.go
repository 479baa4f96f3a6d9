package rowfile

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/tempfile"
)

// MaxWaitingBytes bounds the rows that an input holds in memory while it waits for its turn to write them.
const MaxWaitingBytes = 1 << 20

// A Queue holds the rows found in one input until those of the inputs before it are written.
type Queue struct {
	writers []table.Writer
	turn    <-chan struct{} // closed once the inputs before this one are written
	hasTurn bool

	waiting []byte         // as appendRow makes them
	spilled *tempfile.File // holds the rows before those, in blocks that each come behind their length
}

// Write takes a row as table.Writer does.
func (q *Queue) Write(cells []string, weight int) error {
	if q.hasTurn {
		return q.writeRow(cells, weight)
	}

	q.waiting = appendRow(q.waiting, cells, weight)
	if len(q.waiting) < MaxWaitingBytes {
		return nil
	}
	select {
	case <-q.turn:
		return q.flush()
	default:
		return q.spill()
	}
}

func (q *Queue) writeRow(cells []string, weight int) error {
	for _, w := range q.writers {
		if err := w.Write(cells, weight); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) spill() error {
	if err := q.writeBlock(); err != nil {
		return fmt.Errorf("rows wait in a temporary file: %w: set TMPDIR to a folder with room", err)
	}
	q.waiting = q.waiting[:0]
	return nil
}

func (q *Queue) writeBlock() (err error) {
	if q.spilled == nil {
		q.spilled, err = tempfile.New("robotsieve-rows-")
	}
	if err != nil {
		return err
	}

	length := binary.AppendUvarint(nil, uint64(len(q.waiting)))
	if _, err := q.spilled.Write(length); err != nil {
		return err
	}
	_, err = q.spilled.Write(q.waiting)
	return err
}

// flush may be called only once it is this input's turn.
func (q *Queue) flush() error {
	q.hasTurn = true
	defer q.release()
	if q.spilled != nil {
		if err := q.writeSpilled(); err != nil {
			return err
		}
	}
	return eachRow(q.waiting, q.writeRow)
}

func (q *Queue) writeSpilled() error {
	if _, err := q.spilled.Seek(0, io.SeekStart); err != nil {
		return err
	}
	file := bufio.NewReader(q.spilled)
	for {
		size, err := binary.ReadUvarint(file)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}

		block := make([]byte, size)
		if _, err := io.ReadFull(file, block); err != nil {
			return err
		}
		if err := eachRow(block, q.writeRow); err != nil {
			return err
		}
	}
}

func (q *Queue) release() {
	if q.spilled != nil {
		q.spilled.Discard()
	}
	q.spilled = nil
	q.waiting = nil
}
