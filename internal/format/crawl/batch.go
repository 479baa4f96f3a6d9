package crawl

import (
	"context"
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// A batch is some records that follow each other. It may have no rows.
type batch struct {
	reader      *reader
	text        []byte // from package buffers
	base        int64  // the offset of text in all of the file's text
	storedBytes int64
	weight      int // of the records, as the queue counts it
	records     []record
	rows        []int         // the records that are rows
	arena       buffers.Arena // of the packed records

	keep     []bool
	extended map[int][]byte // by output
}

func (b *batch) Weight() int64 { return 3 * int64(cap(b.text)) }

func (b *batch) Span() int64 { return b.storedBytes }

func (b *batch) Load(context.Context) error { return nil }

// Place is the offset after any decompression, since records may share a gzip member.
func (b *batch) Place(row int) int64 { return b.base + int64(b.records[b.rows[row]].start) }

// pack makes the bytes that an output stores of a record, unless the input gave them.
func (b *batch) pack(r *record) {
	if r.packed != nil {
		return
	}
	text := b.text[r.start:r.end]
	if r.unclosed {
		text = append(slices.Clip(text), r.closing()...)
	}
	if b.reader.compression.records == compress.None {
		r.packed = text
		return
	}
	packed := b.reader.compression.records.Append(buffers.Get(len(text))[:0], text)
	r.packed = b.arena.Keep(packed)
	buffers.Put(packed)
}

func (b *batch) packCompanions() {
	for i := range b.records {
		if !b.records[i].isRow {
			b.pack(&b.records[i])
		}
	}
}

// Select takes a true mark to mean that the page is kept.
func (b *batch) Select(output int, marks []bool, want bool) error {
	b.keep = slices.Clone(marks)
	for row, at := range b.rows {
		if marks[row] == want {
			b.records[at].outputs |= 1 << output
			b.pack(&b.records[at])
		}
	}
	b.packCompanions()
	return nil
}

// Extend adds the columns to each page's WARC header, which no digest covers.
func (b *batch) Extend(output int, added []table.Column) error {
	b.packCompanions()
	data := buffers.Get(len(b.text))[:0]
	var text []byte
	row := 0
	for i := range b.records {
		r := &b.records[i]
		if !r.isRow {
			data = append(data, r.packed...)
			continue
		}

		text = append(text[:0], b.text[r.start:r.fieldsEnd]...)
		for c, field := range b.reader.outputs[output].planned.Added {
			text = appendField(text, field.Name, added[c].String(added[c].At(row)))
		}
		text = append(text, b.text[r.fieldsEnd:r.end]...)
		text = append(text, r.closing()...)
		data = b.reader.compression.records.Append(data, text)
		row++
	}
	b.extended[output] = data
	return nil
}

func (b *batch) Commit() error {
	selected := false
	for i, out := range b.reader.outputs {
		if out.planned.Added == nil {
			selected = true
			continue
		}
		if err := b.writeExtended(i); err != nil {
			return err
		}
	}
	if !selected {
		return nil
	}
	return b.reader.queue.add(b.detach(), b.keep)
}

func (b *batch) writeExtended(output int) error {
	// Nobody extends a batch without rows.
	if len(b.rows) == 0 {
		if err := b.Extend(output, nil); err != nil {
			return err
		}
	}
	return b.reader.outputs[output].write(b.extended[output])
}

// detach gives away the records and their memory, which outlive the batch.
func (b *batch) detach() *queuedBatch {
	b.packCompanions()
	p := &queuedBatch{
		records: b.records,
		base:    b.base,
		arena:   b.arena,
	}
	b.arena = buffers.Arena{}
	if b.reader.compression.records == compress.None {
		p.arena.Adopt(b.text)
		b.text = nil
	}
	return p
}

func (b *batch) Release() {
	for _, data := range b.extended {
		buffers.Put(data)
	}
	buffers.Put(b.text)
	b.arena.Release()
}
