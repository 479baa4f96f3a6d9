package extsort

import (
	"context"
	"crypto/rand"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/storage"
)

// FanIn is how many runs are merged at once.
const FanIn = 256

// Merge visits the records of all runs in order, those of an earlier run first
// on equal keys. A payload holds until visit returns.
func Merge(ctx context.Context, runs []Run, keys Range, visit func(key uint64, payload []byte) error) error {
	type head struct {
		key uint64
		run int
	}
	cursors, payloads, heap := make([]Cursor, len(runs)), make([][]byte, len(runs)), make([]head, len(runs))
	err := storage.Each(ctx, len(runs), func(_ context.Context, i int) (err error) {
		if cursors[i], err = runs[i].Cursor(ctx, keys); err == nil {
			heap[i].key, payloads[i], err = cursors[i].Next()
		}
		heap[i].run = i
		return err
	})
	if err != nil {
		return err
	}
	heap = slices.DeleteFunc(heap, func(h head) bool { return payloads[h.run] == nil })
	before := func(a, b head) bool { return a.key < b.key || a.key == b.key && a.run < b.run }
	sink := func(i int) {
		for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
			if child+1 < len(heap) && before(heap[child+1], heap[child]) {
				child++
			}
			if !before(heap[child], heap[i]) {
				return
			}
			heap[i], heap[child] = heap[child], heap[i]
		}
	}
	for i := len(heap) / 2; i >= 0; i-- {
		sink(i)
	}
	for len(heap) > 0 {
		top := &heap[0]
		if err := visit(top.key, payloads[top.run]); err != nil {
			return err
		}
		if top.key, payloads[top.run], err = cursors[top.run].Next(); err != nil {
			return err
		}
		if payloads[top.run] == nil {
			heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
		sink(0)
	}
	return nil
}

// Combine writes runs as one run.
func Combine(ctx context.Context, w io.Writer, runs []Run, keys Range) error {
	out := NewWriter(w)
	if err := Merge(ctx, runs, keys, out.Add); err != nil {
		return err
	}
	return out.Close()
}

// Save writes a run under a new name in dir. Unless it must be durable, dir is local.
func Save(ctx context.Context, dir string, durable bool, fill func(io.Writer) error) (_ *File, err error) {
	name, counter := storage.Join(dir, rand.Text()+".run"), &storage.Counter{}
	counted := func(w io.Writer) error {
		counter.W = w
		return fill(counter)
	}
	if durable {
		err = storage.Write(ctx, name, "", counted)
	} else {
		err = storage.WriteScratch(ctx, name, counted)
	}
	return NewFile(name, counter.Size), err
}

// Narrow uses combine to merge neighbouring runs into files in dir, until at
// most fanIn are left. The caller removes dir.
func Narrow(ctx context.Context, runs []Run, fanIn, workers int, dir string, combine func(context.Context, io.Writer, []Run) error) ([]Run, error) {
	for len(runs) > fanIn {
		groups := slices.Collect(slices.Chunk(runs, min(fanIn, (len(runs)+fanIn-1)/fanIn)))
		runs = make([]Run, len(groups))
		err := ordered.Each(ctx, len(groups), workers, func(ctx context.Context, i int) (err error) {
			runs[i], err = Save(ctx, dir, false, func(w io.Writer) error { return combine(ctx, w, groups[i]) })
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}
