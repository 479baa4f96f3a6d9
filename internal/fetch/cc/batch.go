package cc

import (
	"context"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/storage"
)

const sortMemory = 48 << 20

// A batch gathers any number of index rows within a bound on memory, and sorts them by the WARC file to read for them.
type batch struct {
	mu               sync.Mutex
	byDigest, byFile extsort.Sorter
	size             int64
}

func newBatch(store *storage.Store, dir string) *batch {
	return &batch{
		byDigest: extsort.Sorter{Store: store, Memory: sortMemory, Dir: dir},
		byFile:   extsort.Sorter{Store: store, Memory: sortMemory, Dir: dir},
	}
}

// add is safe for concurrent use. With share, one record is read for all index rows of a digest.
func (b *batch) add(ctx context.Context, h *indexRow, share bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.size++
	h.body = h.place
	if !share {
		return b.file(ctx, h)
	}
	b.byDigest.Add(xxh3.HashString(h.digest), h.encode())
	return b.byDigest.Settle(ctx)
}

func (b *batch) file(ctx context.Context, h *indexRow) error {
	b.byFile.Add(xxh3.HashString(h.body.file), h.encode())
	return b.byFile.Settle(ctx)
}

// eachFile empties the batch. It visits together the index rows whose bodies lie in one file.
func (b *batch) eachFile(ctx context.Context, visit func([]*indexRow) error) error {
	defer b.byFile.Release()
	if err := b.shareBodies(ctx); err != nil {
		return err
	}

	var indexRows []*indexRow
	err := extsort.Merge(ctx, b.byFile.Runs(), extsort.All, func(_ uint64, payload []byte) error {
		h := decodeIndexRow(payload)
		if len(indexRows) == 0 || indexRows[0].body.file == h.body.file {
			indexRows = append(indexRows, h)
			return nil
		}
		full := indexRows
		indexRows = []*indexRow{h}
		return visit(full)
	})
	if err != nil || len(indexRows) == 0 {
		return err
	}
	return visit(indexRows)
}

func (b *batch) shareBodies(ctx context.Context) error {
	defer b.byDigest.Release()
	first := &indexRow{}
	return extsort.Merge(ctx, b.byDigest.Runs(), extsort.All, func(_ uint64, payload []byte) error {
		h := decodeIndexRow(payload)
		if h.digest != first.digest {
			first = h
		}
		h.body = first.place
		return b.file(ctx, h)
	})
}
