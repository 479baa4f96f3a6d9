package counts

import (
	"encoding/binary"
	"sync"

	"github.com/robotsieve/robotsieve/internal/batch"
)

// RunSums adds up the origins of all the inputs that one process counts, by their ids. If that comes to every row of
// the run, the report need not read the stored counts and group them by name. The zero value is ready.
// It is safe for concurrent use until it is read.
type RunSums struct {
	mu    sync.Mutex
	names *batch.NameTable
	pages []*summedPage
	rows  int64
	// invalid is set once the sums can no longer be those of the stored counts.
	invalid bool
}

// A summedPage holds records of one page of ids: a place (2 bytes) and its figures. A place may have several.
type summedPage struct {
	mu      sync.Mutex
	records []byte
	compact int // the length that the records had when each place last had one
}

// Invalidate gives the sums up, and their memory. Call it if counts that were written may not be the ones that stay.
func (s *RunSums) Invalidate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.invalid = true
	s.names = nil
	s.pages = nil
}

// take counts a journal's rows, and returns the pages that its sums are to be added to, or nil.
func (s *RunSums) take(j *journal) []*summedPage {
	if s == nil || j.names == nil {
		return nil
	}
	if !s.adopt(j.names) {
		s.Invalidate()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.invalid {
		return nil
	}
	for len(s.pages) < len(j.entries) {
		s.pages = append(s.pages, &summedPage{})
	}
	for _, entries := range j.entries {
		s.rows += int64(len(entries))
	}
	return s.pages
}

// adopt reports whether the ids are those of all earlier journals.
func (s *RunSums) adopt(names *batch.NameTable) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil && !s.invalid {
		s.names = names
	}
	return s.names == names
}

// hasAll is false for nil.
func (s *RunSums) hasAll(rows int64) bool { return s != nil && !s.invalid && s.rows == rows }

// add takes the sums of a page. It uses the scratch, which is empty before and after.
func (p *summedPage) add(records []byte, scratch *pageSums) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.records = append(p.records, records...)
	if len(p.records) < 2*p.compact+batch.PageSize {
		return
	}

	scratch.addRecords(p.records)
	p.records = p.records[:0]
	for place, f := range scratch.takeAll() {
		p.records = appendPlaced(p.records, place, f)
	}
	p.compact = len(p.records)
}

func appendPlaced(records []byte, place int, f *figures) []byte {
	return appendFigures(binary.LittleEndian.AppendUint16(records, uint16(place)), f)
}

// visitPage visits the origins of one page, each once. It uses the sums as its scratch.
func (s *RunSums) visitPage(page int, sums *pageSums, visit func(origin string, f *figures) error) error {
	sums.addRecords(s.pages[page].records)
	for place, f := range sums.takeAll() {
		if err := visit(s.names.Pages[page].Name(place), f); err != nil {
			return err
		}
	}
	return nil
}
