package demand

import (
	"context"
	"io"
	"os"
	"sync"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/prefetch"
)

const (
	firstCells = 16
	// lead is how many visits before its turn a cell is pulled into the processor's cache.
	lead = 8
	// levelFiles is how many files of one level are added up to make one of the next.
	levelFiles = 32
)

// A cellID is the hash of an origin and a period, and long enough to stand for them.
type cellID = xxh3.Uint128

// A cell is the rows of one origin in one period. A free one has none.
type cell struct {
	id                 cellID
	rows, first, last  int64
	nameStart, nameEnd uint32
}

// A stripe counts some of the families: in a hash table, and in files of what the table held whenever it was full.
type stripe struct {
	memory int
	folder extsort.Folder

	mu     sync.Mutex
	cells  []cell // a power of two of them, probed in turn
	used   int
	names  []byte
	levels [][]*extsort.File
	rest   extsort.Buffer // what the table held at the end, if it never was full
}

func (s *stripe) add(ctx context.Context, visits []visit, cuts []int64) error {
	if len(visits) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()

	for i := range visits {
		if 4*s.used >= 3*len(s.cells) || len(s.names) > s.memory/2 {
			if err := s.makeRoom(ctx, cuts); err != nil {
				return err
			}
		}
		if i+lead < len(visits) {
			prefetch.Line(&s.cells[visits[i+lead].id.Lo&uint64(len(s.cells)-1)])
		}
		s.count(&visits[i])
	}
	return nil
}

func (s *stripe) count(v *visit) {
	c := s.find(v.id)
	if c.rows > 0 {
		c.rows++
		c.first = min(c.first, v.time)
		c.last = max(c.last, v.time)
		return
	}

	*c = cell{
		id:        v.id,
		rows:      1,
		first:     v.time,
		last:      v.time,
		nameStart: uint32(len(s.names)),
		nameEnd:   uint32(len(s.names) + len(v.origin)),
	}
	s.names = append(s.names, v.origin...)
	s.used++
}

// find returns the cell of that ID, or the free one where it belongs.
func (s *stripe) find(id cellID) *cell {
	mask := uint64(len(s.cells) - 1)
	for i := id.Lo; ; i++ {
		c := &s.cells[i&mask]
		if c.rows == 0 || c.id == id {
			return c
		}
	}
}

// makeRoom doubles the table if the memory allows it, and otherwise empties it into a file.
func (s *stripe) makeRoom(ctx context.Context, cuts []int64) error {
	old := s.cells
	doubled := 2*len(old)*int(unsafe.Sizeof(cell{})) + len(s.names)
	if s.used > 0 && (doubled > s.memory || len(s.names) > s.memory/2) {
		return s.spill(ctx, cuts)
	}

	s.cells = make([]cell, max(2*len(old), firstCells))
	for i := range old {
		if old[i].rows > 0 {
			*s.find(old[i].id) = old[i]
		}
	}
	return nil
}

// drain moves the cells into a sorted buffer, each as a family of its own.
func (s *stripe) drain(into *extsort.Buffer, cuts []int64) {
	var record []byte
	for i := range s.cells {
		c := &s.cells[i]
		if c.rows == 0 {
			continue
		}

		origin := buffers.String(s.names[c.nameStart:c.nameEnd])
		only := span{
			period: periodOf(cuts, c.first),
			rows:   c.rows,
			first:  c.first,
			last:   c.last,
		}
		record = appendMember(record[:0], origin, []span{only})
		into.Add(familyKey(origin), record)
	}
	into.Sort()

	clear(s.cells)
	s.names = s.names[:0]
	s.used = 0
}

func (s *stripe) spill(ctx context.Context, cuts []int64) error {
	var sorted extsort.Buffer
	defer sorted.Release()
	s.drain(&sorted, cuts)
	return s.save(ctx, 0, []extsort.Run{&sorted})
}

// save adds runs up into a file of a level. Once the level is full, its files go the same way into the next.
func (s *stripe) save(ctx context.Context, level int, runs []extsort.Run) error {
	file, err := s.folder.Save(ctx, false, func(w io.Writer) error { return writeFamilies(ctx, w, runs) })
	if err != nil {
		return err
	}
	if level == len(s.levels) {
		s.levels = append(s.levels, nil)
	}
	s.levels[level] = append(s.levels[level], file)
	if len(s.levels[level]) < levelFiles {
		return nil
	}

	full := s.levels[level]
	s.levels[level] = nil
	if err := s.save(ctx, level+1, appendRuns(nil, full)); err != nil {
		return err
	}
	for _, file := range full {
		if err := os.Remove(file.Name); err != nil {
			return err
		}
	}
	return nil
}

// finish gives up the table. A stripe that has files keeps nothing in memory, to leave room for the ranking.
func (s *stripe) finish(ctx context.Context, cuts []int64) (err error) {
	if len(s.levels) > 0 {
		err = s.spill(ctx, cuts)
	} else {
		s.drain(&s.rest, cuts)
	}
	s.cells = nil
	s.names = nil
	return err
}

func (s *stripe) runs() []extsort.Run {
	runs := []extsort.Run{&s.rest}
	for _, files := range s.levels {
		runs = appendRuns(runs, files)
	}
	return runs
}

func appendRuns(runs []extsort.Run, files []*extsort.File) []extsort.Run {
	for _, file := range files {
		runs = append(runs, file)
	}
	return runs
}
