package audit

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/plain"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/when"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// tokenDate is when the policy token was first published.
var tokenDate = time.Date(2026, time.October, 30, 0, 0, 0, 0, time.UTC)

// Batch is rows with what the report needs of them. Using one again saves its memory.
type Batch struct {
	policy.Rows
	// Bytes and Tokens are empty where they are not measured.
	Bytes, Tokens []int64
	// Groups holds the values of each column that is grouped by.
	Groups map[string][]string
}

// A cell is the size of some rows that were all kept or all dropped.
type cell struct{ rows, bytes, tokens int64 }

// cells is indexed by whether the rows were dropped.
type cells [2]cell

func (c *cells) add(dropped uint8, bytes, tokens int64) {
	one := &c[dropped&1]
	one.rows, one.bytes, one.tokens = one.rows+1, one.bytes+bytes, one.tokens+tokens
}

func (c *cells) tally() *Tally {
	kept, dropped := &c[0], &c[1]
	return &Tally{kept.rows + dropped.rows, kept.rows, dropped.rows, kept.bytes + dropped.bytes, dropped.bytes, kept.tokens + dropped.tokens, dropped.tokens}
}

// A mark is what the counting of a row needs of its ruling. The numbers are 0 or 1.
type mark struct {
	dropped, unknown uint8
	notes            robotstxt.Notes
}

func (b *Batch) marks() []mark {
	marks := make([]mark, len(b.Rulings))
	for i := range b.Rulings {
		r := &b.Rulings[i]
		if marks[i].notes = r.Notes & failedOptOut; !r.Keep {
			marks[i].dropped = 1
		}
		if r.Basis == "" {
			marks[i].unknown = 1
		}
	}
	return marks
}

func (b *Batch) size(row int) (bytes, tokens int64) {
	if row < len(b.Bytes) {
		bytes = b.Bytes[row]
	}
	if row < len(b.Tokens) {
		tokens = b.Tokens[row]
	}
	return bytes, tokens
}

// Count takes a batch whose rows are decided. The Counts do not refer to it, and leave Matched out.
func (b *Batch) Count() *Counts { return b.count(b.marks(), math.MaxUint32) }

// count takes no samples of a rank above worstRank.
func (b *Batch) count(marks []mark, worstRank uint32) *Counts {
	c := &Counts{}
	rulings := make([]cells, len(b.Rulings))
	var ages [len(ageNames)]cells
	months, since := newMonthCounter(), tokenDate.Unix()
	for row, index := range b.Index {
		m, timing, fetched := marks[index], b.Timings[row], b.Times[row]
		bytes, tokens := b.size(row)
		rulings[index].add(m.dropped, bytes, tokens)
		months.at(fetched, timing).add(m.dropped, bytes, tokens)
		ages[ageClass(m.unknown == 0, timing, fetched-b.CapturedAt[row])].add(m.dropped, bytes, tokens)
		if timing == policy.AssumedTime {
			c.Assumed++
		}
		if timing != policy.NoTime && fetched >= since {
			c.SinceToken++
		}
		if m.dropped == 0 {
			continue
		}
		if rank := uint32(xxh3.HashString(b.URLs[row])); rank <= worstRank {
			if c.Samples = append(c.Samples, b.sample(row, rank)); len(c.Samples) == 2*maxSamples {
				if c.Samples = trimSamples(c.Samples); len(c.Samples) == maxSamples {
					worstRank = c.Samples[maxSamples-1].Rank
				}
			}
		}
	}
	for i := range rulings {
		c.addRuling(&b.Rulings[i], rulings[i].tally())
	}
	for month, counted := range months.counted {
		tableIn(&c.Tables, byMonth).add(month, counted.tally())
	}
	for class := range ages {
		if tally := ages[class].tally(); tally.Rows > 0 {
			tableIn(&c.Tables, byAge).add(ageNames[class], tally)
		}
	}
	b.countGroups(c, marks)
	return c
}

func (b *Batch) sample(row int, rank uint32) Sample {
	r := &b.Rulings[b.Index[row]]
	s := Sample{URL: plain.Cut(b.URLs[row], 500), DecidedBy: r.DecidedBy, Rule: plain.Cut(r.Rule, 200), Line: r.Line, Rank: rank}
	if r.Basis != "" {
		s.CapturedAt = time.Unix(b.CapturedAt[row], 0).UTC()
	}
	return s
}

func (c *Counts) addRuling(r *policy.Ruling, t *Tally) {
	decision := "dropped"
	if r.Keep {
		decision = "kept"
	}
	for _, entry := range [...][2]string{
		{byDecision, decision}, {byPreference, r.Preference}, {byReason, r.Reason}, {byDecider, r.DecidedBy}, {byVendors, r.Vendors},
		{byBasis, r.Basis}, {byCertainty, r.Certainty}, {byContentUsage, r.ContentUsage}, {byContentSignal, r.ContentSignal},
		{byRefusing, strings.Join(r.Refusing.Names(), ",")}, {byNotes, strings.Join(r.Notes.Names(), ",")},
	} {
		tableIn(&c.Tables, entry[0]).add(cmp.Or(entry[1], absent), t)
	}
	if r.Expired {
		c.Expired += t.Rows
	}
}

func (b *Batch) countGroups(c *Counts, marks []mark) {
	for name, values := range b.Groups {
		counted := map[string]*cells{}
		for row, value := range values {
			if counted[value] == nil {
				counted[value] = &cells{}
			}
			bytes, tokens := b.size(row)
			counted[value].add(marks[b.Index[row]].dropped, bytes, tokens)
		}
		for value, cells := range counted {
			tableIn(&c.Groups, name).add(cmp.Or(plain.Cut(value, 200), absent), cells.tally())
		}
	}
}

var (
	ageNames = [...]string{"up to 1 day", "1 to 7 days", "7 to 30 days", "30 to 90 days", "90 to 365 days", "over 365 days",
		"later than the page", "page has no time", "no capture"}
	ageLimits = [...]int64{when.Day, 7 * when.Day, 30 * when.Day, 90 * when.Day, 365 * when.Day}
)

func ageClass(captured bool, timing policy.Timing, age int64) (class int) {
	switch {
	case !captured:
		return len(ageNames) - 1
	case timing == policy.NoTime:
		return len(ageNames) - 2
	case age < 0:
		return len(ageNames) - 3
	}
	for _, limit := range ageLimits {
		class += int(uint64(limit-age) >> 63)
	}
	return class
}

// A monthCounter remembers the month of each day that it has seen lately.
type monthCounter struct {
	counted map[string]*cells
	days    [1024]struct {
		day   int64
		month *cells
	}
}

func newMonthCounter() *monthCounter { return &monthCounter{counted: map[string]*cells{}} }

func (m *monthCounter) at(seconds int64, timing policy.Timing) *cells {
	day := table.Seconds(seconds, when.Day)
	if timing == policy.NoTime {
		day = math.MinInt64
	}
	known := &m.days[uint64(day)%uint64(len(m.days))]
	if known.month == nil || known.day != day {
		name := absent
		if timing != policy.NoTime {
			name = time.Unix(seconds, 0).UTC().Format("2006-01")
		}
		if m.counted[name] == nil {
			m.counted[name] = &cells{}
		}
		known.day, known.month = day, m.counted[name]
	}
	return known.month
}
