package site

import (
	"strconv"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/weburl"
)

// These limits hold for all the runs of a letter together.
const (
	maxLetterRows     = 400 // of the kept, and as many of the dropped
	maxLetterCaptures = 200 // further rows, each listed because another capture decided it
)

// A letterRow is one of the site's rows with its verdict.
type letterRow struct {
	url       string
	otherURLs []string
	time      time.Time // zero if the row has none

	keep                    bool
	reason, decidedBy, rule string
	basis, evidence         string
	vendors, otherSignals   string
	preference              string
	contentUsage            string
	contentSignal           string
	line, status            int
	capturedAt              time.Time
	twin                    string // the origin whose capture stood in, if any
}

// A rowSelection picks the rows of one run that a letter lists. It is a table.Writer.
type rowSelection struct {
	columns       map[string]int // without the verdicts' prefix
	kept, dropped int            // how many more may be listed
	captures      int
	seen          map[captureKey]bool
	rows          []letterRow
}

type captureKey struct {
	origin string
	time   int64
}

// newRowSelection gives a run its share of the limits.
func newRowSelection(columns map[string]int, runs int) *rowSelection {
	rows := max(maxLetterRows/runs, 1)
	return &rowSelection{
		columns:  columns,
		kept:     rows,
		dropped:  rows,
		captures: maxLetterCaptures / runs,
		seen:     map[captureKey]bool{},
	}
}

func (s *rowSelection) Write(cells []string, _ int) error {
	row := s.parse(cells)
	room := &s.dropped
	if row.keep {
		room = &s.kept
	}

	key := captureKey{row.origin(), row.capturedAt.Unix()}
	switch {
	case *room > 0:
		*room--
	case s.captures > 0 && !row.capturedAt.IsZero() && !s.seen[key]:
		s.captures--
	default:
		return nil
	}
	s.seen[key] = true
	s.rows = append(s.rows, row)
	return nil
}

func (s *rowSelection) Close() error { return nil }

func (s *rowSelection) parse(cells []string) letterRow {
	cell := func(name string) string {
		place, found := s.columns[name]
		if !found {
			return ""
		}
		return cells[place]
	}
	number := func(name string) int {
		n, _ := strconv.Atoi(cell(name)) // a null is 0
		return n
	}
	moment := func(name string) time.Time {
		at, _ := time.Parse(time.RFC3339, cell(name)) // a null is the zero time
		return at
	}

	return letterRow{
		url:           cell("url"),
		otherURLs:     strings.Fields(cell("other_urls")),
		time:          moment("time"),
		keep:          cell("keep") == "true",
		preference:    cell("preference"),
		reason:        cell("reason"),
		decidedBy:     cell("decided_by"),
		rule:          cell("rule"),
		basis:         cell("basis"),
		evidence:      cell("evidence"),
		vendors:       cell("vendors"),
		otherSignals:  cell("other_signals"),
		contentUsage:  cell("content_usage"),
		contentSignal: cell("content_signal"),
		line:          number("line"),
		status:        number("status"),
		capturedAt:    moment("captured_at"),
		twin:          cell("origin"),
	}
}

// origin is the one whose capture was consulted, if the verdict is about url itself.
func (r *letterRow) origin() string {
	if r.twin != "" {
		return r.twin
	}
	origin, _, _ := weburl.Split(r.url)
	return origin
}
