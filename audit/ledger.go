package audit

import (
	"context"
	"io"
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/tally"
	"github.com/robotsieve/robotsieve/storage"
)

// A ledger spills to disk once its journal has so many bytes, or it holds so many origins by name.
const (
	maxJournal = 16 << 20
	maxNamed   = 1 << 17
)

// Ledger gathers the counts of one input file.
type Ledger struct {
	Counts
	// ExtraMemory is how many bytes of counts, beyond 16 MiB, it may hold before it spills. Set it before Add.
	ExtraMemory int64

	mu        sync.Mutex
	store     *storage.Store
	scratch   string
	worstRank atomic.Uint32 // that a sample can have, and still be kept

	originsMu sync.Mutex
	journal   journal
	named     map[string]*figures // of the rows that have no number
	spilled   []extsort.Run
}

// NewLedger may write files to a local folder, which the caller removes.
func NewLedger(store *storage.Store, scratch string) *Ledger {
	l := &Ledger{store: store, scratch: scratch, named: map[string]*figures{}}
	l.worstRank.Store(math.MaxUint32)
	return l
}

func (l *Ledger) folder(ctx context.Context) extsort.Folder {
	return extsort.Folder{Store: l.store, Dir: l.scratch}
}

// Add counts a batch whose rows are decided. It is safe for concurrent use.
func (l *Ledger) Add(ctx context.Context, b *batch.Rows) error {
	marks := tally.Marks(b)
	if err := l.addOrigins(ctx, b, marks); err != nil {
		return err
	}
	counts := tally.Count(b, marks, l.worstRank.Load())

	l.mu.Lock()
	defer l.mu.Unlock()
	l.Merge(counts)
	if len(l.Samples) == tally.MaxSamples {
		l.worstRank.Store(l.Samples[tally.MaxSamples-1].Rank)
	}
	tally.NoteMatched(&l.Counts, b.Matched)
	return l.CheckGroups()
}

func (l *Ledger) addOrigins(ctx context.Context, b *batch.Rows, marks []tally.Mark) error {
	byRuling := entriesOf(b, marks)

	l.originsMu.Lock()
	defer l.originsMu.Unlock()
	if !l.journal.takes(b.OriginNames, maxJournal+l.ExtraMemory) || len(l.named) > maxNamed {
		if err := l.spill(ctx); err != nil {
			return err
		}
	}

	l.journal.add(b, byRuling)
	for row := range b.Origins {
		if b.OriginIDs[row] == 0 {
			l.figuresOf(b.Origins[row].Name).addRow(byRuling[b.Index[row]], sizeOf(b, row))
		}
	}
	return nil
}

func (l *Ledger) figuresOf(origin string) *figures {
	f := l.named[origin]
	if f == nil {
		f = &figures{}
		l.named[strings.Clone(origin)] = f
	}
	return f
}

func (l *Ledger) spill(ctx context.Context) error {
	file, err := l.folder(ctx).Save(ctx, false, func(w io.Writer) error { return l.drain(ctx, w, nil) })
	l.spilled = append(l.spilled, file)
	return err
}

// drain writes the records of some files, and then what the ledger holds in memory, which it forgets.
func (l *Ledger) drain(ctx context.Context, w io.Writer, files []extsort.Run) error {
	out := newOriginWriter(w)
	for _, file := range files {
		if err := out.copy(ctx, file); err != nil {
			return err
		}
	}

	for origin, f := range l.named {
		if err := out.add(origin, f); err != nil {
			return err
		}
	}
	clear(l.named)

	if err := l.journal.drain(out.add); err != nil {
		return err
	}
	return out.run.Close()
}

// WriteOrigins writes the file's counts by origin, for Report.Origins, after the last Add.
func (l *Ledger) WriteOrigins(ctx context.Context, w io.Writer) (size int64, err error) {
	counter := &storage.Counter{W: w}
	err = l.drain(ctx, counter, l.spilled)
	return counter.Size, err
}
