package counts

import (
	"context"
	"io"
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/iocount"
	"github.com/robotsieve/robotsieve/storage"
)

// A counter spills to disk once its journal has so many bytes, or it holds so many origins by name.
const (
	maxJournal = 16 << 20
	maxNamed   = 1 << 17
	// journalPerOrigin is how many bytes all journals may take for each origin, if that is more.
	journalPerOrigin = 16
)

// A TableCounter counts rows by everything but their origins. The zero value is ready.
type TableCounter struct {
	audit.Counts

	mu sync.Mutex
	// lostRanks is how many of the highest ranks no sample can have any more, and still be kept.
	lostRanks atomic.Uint32
}

// AddToTables counts a batch whose rows are decided. It is safe for concurrent use.
func (c *TableCounter) AddToTables(b *batch.Rows) {
	counts := countBatch(b, flagsOf(b), math.MaxUint32-c.lostRanks.Load())

	c.mu.Lock()
	defer c.mu.Unlock()
	c.Merge(counts)
	if len(c.Samples) == audit.MaxSamples {
		c.lostRanks.Store(math.MaxUint32 - c.Samples[audit.MaxSamples-1].Rank)
	}
	c.NoteMatched(b.Matched)
}

// Counter counts the rows of one input file.
type Counter struct {
	TableCounter
	// Sharers is how many counters share the memory that comes with the run's origins. Set it before Add.
	Sharers int
	// Run, if set, is given the origins as they are written or spilled.
	Run *RunSums

	scratch extsort.Folder

	originsMu sync.Mutex
	journal   journal
	named     map[string]*figures // of the rows whose origin has no id
	spilled   []extsort.Run
	isWritten bool
}

// NewCounter may write files to a local folder, which the caller removes.
func NewCounter(store *storage.Store, scratch string) *Counter {
	return &Counter{scratch: extsort.Folder{Store: store, Dir: scratch}, named: map[string]*figures{}}
}

// Add counts a batch whose rows are decided. It is safe for concurrent use.
func (c *Counter) Add(ctx context.Context, b *batch.Rows) error {
	if err := c.addOrigins(ctx, b, flagsOf(b)); err != nil {
		return err
	}
	c.AddToTables(b)

	c.mu.Lock()
	defer c.mu.Unlock()
	return c.CheckGroups()
}

func (c *Counter) addOrigins(ctx context.Context, b *batch.Rows, flags []rulingFlags) error {
	byRuling := entriesOf(b, flags)

	c.originsMu.Lock()
	defer c.originsMu.Unlock()
	if !c.journal.takes(b.OriginNames, c.journalLimit()) || len(c.named) > maxNamed {
		if err := c.spill(ctx); err != nil {
			return err
		}
	}

	c.journal.add(b, byRuling)
	for row := range b.Origins {
		if b.OriginIDs[row] == 0 {
			c.figuresOf(b.Origins[row].Name).addRow(byRuling[b.Index[row]], sizeOf(b, row))
		}
	}
	return nil
}

// journalLimit grows with the origins, since a journal that spills early writes each of them again and again.
func (c *Counter) journalLimit() int64 {
	origins := int64(len(c.journal.entries)) * batch.PageSize
	return max(maxJournal, origins*journalPerOrigin/int64(max(c.Sharers, 1)))
}

func (c *Counter) figuresOf(origin string) *figures {
	f := c.named[origin]
	if f == nil {
		f = &figures{}
		c.named[strings.Clone(origin)] = f
	}
	return f
}

func (c *Counter) spill(ctx context.Context) error {
	file, err := c.scratch.Save(ctx, false, func(w io.Writer) error { return c.drain(ctx, w, nil) })
	c.spilled = append(c.spilled, file)
	return err
}

// drain writes the records of some files, and then what the counter holds in memory, which it forgets.
func (c *Counter) drain(ctx context.Context, w io.Writer, files []extsort.Run) error {
	out := newOriginWriter(w)
	for _, file := range files {
		if err := out.copy(ctx, file); err != nil {
			return err
		}
	}

	for origin, f := range c.named {
		if err := out.add(origin, f); err != nil {
			return err
		}
	}
	clear(c.named)

	if err := c.journal.drain(ctx, c.Run, out.addRecords); err != nil {
		return err
	}
	return out.close()
}

// Discard is for a counter whose input did not come to a checkpoint.
func (c *Counter) Discard() {
	if c.Run != nil && (len(c.spilled) > 0 || c.isWritten) {
		c.Run.Invalidate()
	}
}

// WriteOrigins writes the file's counts by origin, for Report.Origins, after the last Add.
func (c *Counter) WriteOrigins(ctx context.Context, w io.Writer) (size int64, err error) {
	c.isWritten = true
	counter := &iocount.Writer{W: w}
	err = c.drain(ctx, counter, c.spilled)
	return counter.Size, err
}
