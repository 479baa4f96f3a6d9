package textfile

import (
	"context"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Batch is the part of a table.Batch that treats rows as bytes.
type Batch struct {
	Text  []byte // from package buffers
	Arena buffers.Arena

	file        *File
	storedBytes int64
	rows        []row
	rejected    [][]byte
	prepared    [][]byte
}

type row struct {
	text []byte // with its line ending
	line int64
}

// NewBatch stands for what was read since the batch before.
func (f *File) NewBatch(text []byte) Batch {
	return Batch{
		Text:        text,
		file:        f,
		storedBytes: f.stream.Progress(),
		prepared:    make([][]byte, len(f.written)),
	}
}

// NewEmptyBatch is for a format that finds its rows one by one, and adds each with Keep.
func (f *File) NewEmptyBatch() Batch { return f.NewBatch(buffers.Get(BatchSize)[:0]) }

// maxRows bounds a batch of very short rows, whose verdicts take far more memory than their text.
const maxRows = 1 << 15

// HasRoom reports whether to add another row, given the bytes that outputs will add to the text.
func (b *Batch) HasRoom(padding int) bool {
	return len(b.Text)+padding < BatchSize*7/8 && len(b.rows) < maxRows
}

// Keep copies a row to the batch's text, and returns the copy.
func (b *Batch) Keep(raw []byte) []byte {
	b.Text = append(b.Text, raw...)
	return b.Text[len(b.Text)-len(raw):]
}

// AddRow notes a row and the line that it starts on.
func (b *Batch) AddRow(text []byte, line int64) { b.rows = append(b.rows, row{text, line}) }

// Rows counts the rows.
func (b *Batch) Rows() int { return len(b.rows) }

// Reject sets a line aside if the plan allows that, and otherwise returns the error.
func (b *Batch) Reject(text []byte, bad *table.BadLine) error {
	if b.file.plan.Reject == nil {
		return bad
	}
	b.rejected = append(b.rejected, text)
	return nil
}

// Weight implements table.Batch.
func (b *Batch) Weight() int64 { return 2 * int64(len(b.Text)) }

// Span implements table.Batch.
func (b *Batch) Span() int64 { return b.storedBytes }

// Place implements table.Batch.
func (b *Batch) Place(row int) int64 { return b.rows[row].line }

// Load has nothing left to wait for.
func (b *Batch) Load(context.Context) error { return nil }

// Select implements table.Batch.
func (b *Batch) Select(output int, marks []bool, want bool) error {
	text := buffers.Get(len(b.Text))[:0]
	for i, r := range b.rows {
		if marks[i] == want {
			text = append(b.file.separate(text), r.text...)
		}
	}
	b.prepare(output, text)
	return nil
}

// Insert prepares every row with the added columns at the place that cut finds in it.
// formatted has the text for each value of each column.
func (b *Batch) Insert(
	output int,
	added []table.Column,
	formatted [][]string,
	cut func(row int, text []byte) (at int, lead string),
) {
	text := buffers.Get(len(b.Text) + 32*len(added)*len(b.rows))[:0]
	for i, r := range b.rows {
		at, lead := cut(i, r.text)
		text = append(b.file.separate(text), r.text[:at]...)
		text = append(text, lead...)
		for c := range added {
			text = append(text, formatted[c][added[c].At(i)]...)
		}
		text = append(text, r.text[at:]...)
	}
	b.prepare(output, text)
}

func (b *Batch) prepare(output int, text []byte) {
	if b.file.codec == compress.None || len(text) == 0 {
		b.prepared[output] = text
		return
	}
	b.prepared[output] = b.file.codec.Append(buffers.Get(len(text))[:0], text)
	buffers.Put(text)
}

// Commit implements table.Batch.
func (b *Batch) Commit() error {
	for output, data := range b.prepared {
		if len(data) == 0 {
			continue
		}
		if err := b.file.lead(output); err != nil {
			return err
		}
		b.file.written[output] = true
		if _, err := b.file.plan.Outputs[output].W.Write(data); err != nil {
			return err
		}
	}

	for _, line := range b.rejected {
		if err := b.file.plan.Reject(line); err != nil {
			return err
		}
	}
	return nil
}

// Release implements table.Batch.
func (b *Batch) Release() {
	for _, data := range append(b.prepared, b.Text) {
		buffers.Put(data)
	}
	b.Arena.Release()
}
