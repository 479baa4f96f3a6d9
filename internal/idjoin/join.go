// Package idjoin finds, for each row of some files, the verdicts on its id. Both sides are sorted on disk and
// then read once, so memory does not grow with the number of ids.
//
// A record's key is its id's loose hash. Its payload is the exact hash (16 bytes), and then either a verdict (1)
// or a row's file (4) and number (8). Verdicts are added first, and the sort keeps them first among equal keys.
//
// The sorts take about 25 bytes of disk for each verdict and 35 for each row. Past about 400 million records they take
// another pass and twice the disk.
package idjoin

import (
	"context"
	"encoding/binary"
	"io"
	"sync"

	"github.com/robotsieve/robotsieve/internal/extsort"
)

var le = binary.LittleEndian

const (
	verdictSize = 16 + 1
	rowSize     = 16 + 4 + 8
)

// Verdicts is a set, since an id may have been decided more than once.
type Verdicts uint8

// The verdicts.
const (
	Kept Verdicts = 1 << iota
	Dropped
)

// Match is what is known of one row's id.
type Match struct {
	File int
	Row  int64
	// Same has the verdicts on that very id.
	Same Verdicts
	// Alike has those on any spelling of it, such as 7.0 or 007 for 7.
	Alike Verdicts
}

// Join takes all verdicts, then all rows, and is then resolved. Adding is safe for concurrent use.
type Join struct {
	mu     sync.Mutex
	folder extsort.Folder
	sorter extsort.Sorter
}

// New sorts within so many bytes of memory. The caller removes the folder.
func New(folder extsort.Folder, memory int) *Join {
	return &Join{folder: folder, sorter: extsort.Sorter{Store: folder.Store, Dir: folder.Dir, Memory: memory}}
}

// AddVerdicts takes, for each id, whether its row was kept.
func (j *Join) AddVerdicts(ctx context.Context, ids []ID, keep []bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()

	var record [verdictSize]byte
	for i, id := range ids {
		if id == (ID{}) {
			continue
		}
		copy(record[:], id.exact[:])
		record[16] = byte(Dropped)
		if keep[i] {
			record[16] = byte(Kept)
		}
		j.sorter.Add(id.loose, record[:])
	}
	return j.sorter.Settle(ctx)
}

// AddRows takes the ids of a file's rows from first on.
func (j *Join) AddRows(ctx context.Context, file int, first int64, ids []ID) error {
	j.mu.Lock()
	defer j.mu.Unlock()

	var record [rowSize]byte
	le.PutUint32(record[16:], uint32(file))
	for i, id := range ids {
		copy(record[:], id.exact[:])
		le.PutUint64(record[20:], uint64(first)+uint64(i))
		j.sorter.Add(id.loose, record[:])
	}
	return j.sorter.Settle(ctx)
}

// Resolve visits every row once, in no useful order.
func (j *Join) Resolve(ctx context.Context, visit func(Match)) error {
	defer j.sorter.Release()
	combine := func(ctx context.Context, w io.Writer, runs []extsort.Run) error {
		return extsort.Combine(ctx, w, runs, extsort.All)
	}
	runs, err := j.folder.Narrow(ctx, j.sorter.Runs(), extsort.FanIn, 1, combine)
	if err != nil {
		return err
	}

	var g group
	return extsort.Merge(ctx, runs, extsort.All, func(key uint64, record []byte) error {
		if key != g.key {
			g = group{key: key}
		}
		exact := [16]byte(record)
		if len(record) == verdictSize {
			g.add(exact, Verdicts(record[16]))
			return nil
		}
		visit(Match{
			File:  int(le.Uint32(record[16:])),
			Row:   int64(le.Uint64(record[20:])),
			Same:  g.of(exact),
			Alike: g.all,
		})
		return nil
	})
}

// A group has the verdicts under one key. Nearly always they are on one id, which then needs no map.
type group struct {
	key     uint64
	all     Verdicts
	first   [16]byte
	onFirst Verdicts
	others  map[[16]byte]Verdicts
}

func (g *group) add(exact [16]byte, verdict Verdicts) {
	g.all |= verdict
	if g.onFirst == 0 || exact == g.first {
		g.first = exact
		g.onFirst |= verdict
		return
	}
	if g.others == nil {
		g.others = map[[16]byte]Verdicts{}
	}
	g.others[exact] |= verdict
}

func (g *group) of(exact [16]byte) Verdicts {
	if exact == g.first {
		return g.onFirst
	}
	return g.others[exact]
}
