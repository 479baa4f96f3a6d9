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
	scratch   string
	worstRank atomic.Uint32 // that a sample can have, and still be kept
	stripes   [1 << stripeBits]stripe
}

// NewLedger may write files to a local folder, which the caller removes.
func NewLedger(scratch string) *Ledger {
	l := &Ledger{scratch: scratch}
	l.worstRank.Store(math.MaxUint32)
	return l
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
	if l.Merge(counts); len(l.Samples) == tally.MaxSamples {
		l.worstRank.Store(l.Samples[tally.MaxSamples-1].Rank)
	}
	tally.NoteMatched(&l.Counts, b.Matched)
	return l.CheckGroups()
}

// addOrigins takes few enough rows at a time for their URLs to stay in the processor's cache.
func (l *Ledger) addOrigins(ctx context.Context, b *Batch, marks []tally.Mark) error {
	const step = 2048
	var rows [len(l.stripes)][]stripeRow
	for start := 0; start < len(b.Origins); start += step {
		for i, origin := range b.Origins[start:min(start+step, len(b.Origins))] {
			own := &rows[origin.Hash>>(64-stripeBits)]
			*own = append(*own, stripeRow{origin.Hash, origin.Check, int32(start + i), marks[b.Index[start+i]]})
		}
		// A first round passes over the stripes that another goroutine is at.
		for round := range 2 {
			for i := range l.stripes {
				s := &l.stripes[i]
				if len(rows[i]) == 0 || round == 0 && !s.mu.TryLock() {
					continue
				} else if round == 1 {
					s.mu.Lock()
				}
				err := s.add(ctx, l.scratch, b, rows[i])
				if s.mu.Unlock(); err != nil {
					return err
				}
				rows[i] = rows[i][:0]
			}
		}
	}
	return nil
}

// WriteOrigins writes the file's counts by origin, for Report.Origins, after the last Add.
func (l *Ledger) WriteOrigins(ctx context.Context, w io.Writer) (size int64, err error) {
	counter := &storage.Counter{W: w}
	err = writeRun(counter, func(visit visitor) (err error) {
		for i := 0; i < len(l.stripes) && err == nil; i++ {
			s := &l.stripes[i]
			if len(s.spilled) == 0 {
				err = s.drain(visit)
				continue
			}
			if err = s.spill(ctx, l.scratch); err == nil {
				s.spilled, err = extsort.Narrow(ctx, s.spilled, extsort.FanIn, 1, l.scratch, writeFolded)
			}
			if err == nil {
				err = fold(ctx, s.spilled, extsort.All, visit)
			}
		}
		return err
	})
	return counter.Size, err
}
