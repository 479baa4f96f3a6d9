package extsort

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/internal/iocount"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

// FanIn is how many runs are merged at once.
const FanIn = 256

// Merge visits the records of all runs in order, those of an earlier run first
// on equal keys. A payload holds until visit returns.
func Merge(ctx context.Context, runs []Run, keys Range, visit func(key uint64, payload []byte) error) error {
	return mergeFunc(ctx, runs, keys, nil, visit)
}

// mergeFunc is Merge for runs in which the records of one key are in the order of compare, unless that is nil.
func mergeFunc(
	ctx context.Context, runs []Run, keys Range, compare func(a, b []byte) int,
	visit func(key uint64, payload []byte) error,
) error {
	cursors := make([]Cursor, len(runs))
	payloads := make([][]byte, len(runs))
	heap := make(heads, len(runs))
	err := ordered.EachIO(ctx, len(runs), func(_ context.Context, i int) (err error) {
		cursors[i], err = runs[i].Cursor(ctx, keys)
		if err != nil {
			return err
		}
		heap[i].run = i
		heap[i].key, payloads[i], err = cursors[i].Next()
		return err
	})
	if err != nil {
		return err
	}

	heap = slices.DeleteFunc(heap, func(h head) bool { return payloads[h.run] == nil })
	order := &headOrder{payloads, compare}
	for i := len(heap) / 2; i >= 0; i-- {
		heap.sink(i, order)
	}

	for len(heap) > 0 {
		top := &heap[0]
		if err := visit(top.key, payloads[top.run]); err != nil {
			return err
		}
		top.key, payloads[top.run], err = cursors[top.run].Next()
		if err != nil {
			return err
		}
		if payloads[top.run] == nil {
			heap[0] = heap[len(heap)-1]
			heap = heap[:len(heap)-1]
		}
		heap.sink(0, order)
	}
	return nil
}

// A head is the next key of a run.
type head struct {
	key uint64
	run int
}

// A headOrder puts heads in order.
type headOrder struct {
	payloads [][]byte // by run
	compare  func(a, b []byte) int
}

func (r *headOrder) before(a, b head) bool {
	return a.key < b.key || a.key == b.key && r.winsTie(a.run, b.run)
}

func (r *headOrder) winsTie(a, b int) bool {
	if r.compare == nil {
		return a < b
	}
	return cmp.Or(r.compare(r.payloads[a], r.payloads[b]), a-b) < 0
}

// heads is a binary heap. With container/heap, each comparison would be a call through an interface.
type heads []head

func (h heads) sink(i int, order *headOrder) {
	for child := 2*i + 1; child < len(h); child = 2*i + 1 {
		if child+1 < len(h) && order.before(h[child+1], h[child]) {
			child++
		}
		if !order.before(h[child], h[i]) {
			return
		}
		h[i], h[child] = h[child], h[i]
		i = child
	}
}

// Combine writes runs as one run.
func Combine(ctx context.Context, w io.Writer, runs []Run, keys Range) error {
	out := NewWriter(w)
	if err := Merge(ctx, runs, keys, out.Add); err != nil {
		return err
	}
	return out.Close()
}

// Folder is where runs are saved. The caller removes it.
type Folder struct {
	Store *storage.Store
	Dir   string
}

// Save writes a run under a new name. Unless it must be durable, the folder is local.
func (f Folder) Save(ctx context.Context, durable bool, fill func(io.Writer) error) (_ *File, err error) {
	name := storage.Join(f.Dir, rand.Text()+".run")
	var counter iocount.Writer
	counted := func(w io.Writer) error {
		counter.W = w
		return fill(&counter)
	}

	if durable {
		err = f.Store.Write(ctx, name, "", counted)
	} else {
		err = f.Store.WriteScratch(ctx, name, counted)
	}
	return NewFile(f.Store, name, counter.Size), err
}

// Narrow merges neighbouring runs into files, until at most fanIn are left.
// Combine writes several runs as one.
func (f Folder) Narrow(
	ctx context.Context, runs []Run, fanIn, workers int, combine func(context.Context, io.Writer, []Run) error,
) ([]Run, error) {
	for len(runs) > fanIn {
		groupSize := min(fanIn, (len(runs)+fanIn-1)/fanIn)
		groups := slices.Collect(slices.Chunk(runs, groupSize))
		runs = make([]Run, len(groups))
		err := ordered.Each(ctx, len(groups), workers, func(ctx context.Context, i int) (err error) {
			runs[i], err = f.Save(ctx, false, func(w io.Writer) error { return combine(ctx, w, groups[i]) })
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}
