package diff

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/sources"
)

// A Tracker compares the verdicts of a run that is under way with earlier ones, on one input.
type Tracker struct {
	comparison
	sameURLColumns bool
}

// NewTracker writes the changed rows with the columns of Fields. It fails with rundir.ErrOutputChanged unless the
// earlier verdicts are as they were written.
func NewTracker(
	ctx context.Context, file *sources.File, before Side, now *rundir.Settings, out table.Writer,
) (*Tracker, error) {
	earlier, err := before.openVerdicts(ctx)
	if err != nil {
		return nil, err
	}
	input := inputRows{
		in:       before.Input,
		find:     func(context.Context, *audit.Input) (*sources.File, error) { return file, nil },
		settings: [2]*rundir.Settings{before.Settings, now},
	}
	return &Tracker{
		comparison:     comparison{path: before.Input.Path, earlier: earlier, input: input, out: out},
		sameURLColumns: slices.Equal(before.Settings.URLColumns(), now.URLColumns()),
	}, nil
}

// Decided is what a Tracker needs of a batch. It holds until the batch is released.
type Decided struct {
	rulings []policy.Ruling
	index   []int32
	urls    []string // spare most inputs a second reading; empty if a row has several
}

var spareDecided = sync.Pool{New: func() any { return &Decided{} }}

// DecidedOf copies what it needs of the pages. It is safe for concurrent use.
func (t *Tracker) DecidedOf(pages *sources.Pages) *Decided {
	d := spareDecided.Get().(*Decided)
	d.rulings = append(d.rulings[:0], pages.Rulings...)
	d.index = append(d.index[:0], pages.Index...)
	d.urls = d.urls[:0]
	if t.sameURLColumns && len(pages.MoreURLs) == 0 {
		d.urls = append(d.urls, pages.URLs...)
	}
	return d
}

// Add takes the batches in order, and uses each up.
func (t *Tracker) Add(ctx context.Context, d *Decided) error {
	defer spareDecided.Put(d)
	for row, index := range d.index {
		ruling := &d.rulings[index]
		differs, err := t.next(ruling.Keep)
		if err != nil {
			return err
		}
		if !differs {
			continue
		}

		urls, err := t.urlsOf(ctx, d, row)
		if err != nil {
			return err
		}
		if err := t.note(ctx, grounds{ruling.Reason, ruling.DecidedBy}, ruling.Keep, urls); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tracker) urlsOf(ctx context.Context, d *Decided, row int) ([]string, error) {
	if len(d.urls) == 0 {
		return t.input.urlsAt(ctx, t.earlier.Row)
	}
	if strings.TrimSpace(d.urls[row]) == "" {
		return nil, nil
	}
	return d.urls[row : row+1], nil
}

// Changes counts the rows that have changed so far.
func (t *Tracker) Changes() (total Change) {
	for _, count := range t.kinds {
		total = total.plus(count.Change)
	}
	return total
}
