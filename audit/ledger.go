package audit

import (
	"context"
	"io"
	"math"
	"sync"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/rows/tally"
	"github.com/robotsieve/robotsieve/internal/storage"
)

// A file's origins are shared out by hash among stripes, each under its own lock.
const stripeBits = 4

// Ledger gathers the counts of one input file.
type Ledger struct {
	Counts
	mu        sync.Mutex
	store     *storage.Store // nil for that of pipeline.WithStorage
	scratch   string
	worstRank atomic.Uint32 // that a sample can have, and still be kept
	stripes   [1 << stripeBits]stripe
}

// NewLedger may write files to a local folder, which the caller removes.
func NewLedger(scratch string) *Ledger { return NewLedgerIn(nil, scratch) }

// NewLedgerIn is NewLedger with the store that writes those files.
func NewLedgerIn(store *storage.Store, scratch string) *Ledger {
	l := &Ledger{store: store, scratch: scratch}
	l.worstRank.Store(math.MaxUint32)
	return l
}

func (l *Ledger) folder(ctx context.Context) extsort.Folder {
	return extsort.Folder{Store: storage.Or(ctx, l.store), Dir: l.scratch}
}

// Add counts a batch whose rows are decided. It is safe for concurrent use.
func (l *Ledger) Add(ctx context.Context, b *Batch) error {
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

// addOrigins takes few enough rows at a time for their URLs to stay in the processor's cache.
func (l *Ledger) addOrigins(ctx context.Context, b *Batch, marks []tally.Mark) error {
	const step = 2048
	scratch := l.folder(ctx)
	var rows rowsByStripe
	for start := 0; start < len(b.Origins); start += step {
		for i, origin := range b.Origins[start:min(start+step, len(b.Origins))] {
			own := &rows[origin.Hash>>(64-stripeBits)]
			*own = append(*own, stripeRow{
				hash:  origin.Hash,
				check: origin.Check,
				row:   int32(start + i),
				Mark:  marks[b.Index[start+i]],
			})
		}

		// A first round passes over the stripes that another goroutine is at.
		if err := l.deal(ctx, scratch, b, &rows, false); err != nil {
			return err
		}
		if err := l.deal(ctx, scratch, b, &rows, true); err != nil {
			return err
		}
	}
	return nil
}

type rowsByStripe [1 << stripeBits][]stripeRow

// deal hands the stripes their rows. Unless it may wait, those of a busy stripe stay where they are.
func (l *Ledger) deal(ctx context.Context, scratch extsort.Folder, b *Batch, rows *rowsByStripe, wait bool) error {
	for i := range l.stripes {
		if len(rows[i]) == 0 {
			continue
		}

		s := &l.stripes[i]
		if wait {
			s.mu.Lock()
		} else if !s.mu.TryLock() {
			continue
		}
		err := s.add(ctx, scratch, b, rows[i])
		s.mu.Unlock()
		if err != nil {
			return err
		}
		rows[i] = rows[i][:0]
	}
	return nil
}

// WriteOrigins writes the file's counts by origin, for Report.Origins, after the last Add.
func (l *Ledger) WriteOrigins(ctx context.Context, w io.Writer) (size int64, err error) {
	scratch := l.folder(ctx)
	counter := &storage.Counter{W: w}
	err = writeRun(counter, func(visit visitor) error {
		for i := range l.stripes {
			if err := l.stripes[i].drainAll(ctx, scratch, visit); err != nil {
				return err
			}
		}
		return nil
	})
	return counter.Size, err
}
