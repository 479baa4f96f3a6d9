package extsort

import (
	"context"
	"io"
	"sync"

	"github.com/robotsieve/robotsieve/internal/prefetch"
)

// BinBits is the width of a bin's number.
const BinBits = 9

// BinCount is how many bins there are.
const BinCount = 1 << BinBits

// Bins shares records out among numbered bins without sorting them, and spills
// them to files when they pass Memory. A record must tell its own length.
type Bins struct {
	Folder Folder
	Memory int
	Chunks *Chunks

	mu     sync.Mutex
	chunks [BinCount][][]byte // of whole records
	size   int
	files  []*File // whose keys are bins, and whose payloads are chunks
}

// A Dealer adds records to Bins. Each goroutine needs its own.
type Dealer struct {
	bins *Bins
	open [BinCount][]byte
}

// Dealer returns a new dealer.
func (b *Bins) Dealer() *Dealer { return &Dealer{bins: b} }

// Add copies a record, behind the 8 bytes of its key.
func (d *Dealer) Add(ctx context.Context, bin int, key uint64, record []byte) error {
	chunk := &d.open[bin]
	size := 8 + len(record)
	if cap(*chunk)-len(*chunk) < size {
		if err := d.bins.take(ctx, bin, *chunk); err != nil {
			return err
		}
		*chunk = d.bins.Chunks.get(size)
	}

	start := len(*chunk)
	*chunk = (*chunk)[:start+size]
	le.PutUint64((*chunk)[start:], key)
	copy((*chunk)[start+8:], record)

	// The processor cannot follow so many streams by itself.
	room := (*chunk)[:cap(*chunk)]
	prefetch.Line(&room[min(len(*chunk)+64, len(room)-1)])
	return nil
}

// Flush hands over the records that the dealer still holds.
func (d *Dealer) Flush(ctx context.Context) error {
	for bin, chunk := range &d.open {
		d.open[bin] = nil
		if err := d.bins.take(ctx, bin, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bins) take(ctx context.Context, bin int, chunk []byte) error {
	if len(chunk) == 0 {
		return nil
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.chunks[bin] = append(b.chunks[bin], chunk)
	b.size += cap(chunk)
	if b.size < b.Memory {
		return nil
	}

	file, err := b.Folder.Save(ctx, false, b.spill)
	if err != nil {
		return err
	}
	b.files = append(b.files, file)
	b.size = 0
	return nil
}

func (b *Bins) spill(w io.Writer) error {
	out := NewWriter(w)
	out.Stored = true
	for bin := range BinCount {
		if err := b.drainMemory(bin, func(chunk []byte) error { return out.Add(uint64(bin), chunk) }); err != nil {
			return err
		}
	}
	return out.Close()
}

func (b *Bins) drainMemory(bin int, visit func(records []byte) error) error {
	chunks := b.chunks[bin]
	b.chunks[bin] = nil
	for _, chunk := range chunks {
		for i := 0; i < len(chunk); i += 64 {
			prefetch.Line(&chunk[i])
		}
		if err := visit(chunk); err != nil {
			return err
		}
		b.Chunks.put(chunk)
	}
	return nil
}

// Drain visits the records of a bin in no order, several at a time. They hold until visit returns.
// Once every dealer is flushed, each bin may be drained once, beside any other.
func (b *Bins) Drain(ctx context.Context, bin int, visit func(records []byte) error) error {
	for _, file := range b.files {
		cursor, err := file.Cursor(ctx, Range{uint64(bin), uint64(bin)})
		if err != nil {
			return err
		}
		if err := Each(cursor, visit); err != nil {
			return err
		}
	}
	return b.drainMemory(bin, visit)
}
