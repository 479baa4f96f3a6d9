package audit

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/plain"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/when"
	"github.com/robotsieve/robotsieve/policy"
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

	origins originScratch
}

// Part is the counts of one batch.
type Part struct {
	Counts
	origins extsort.Buffer
	matched []int32
}

// tallyOf sets t to one row.
func (b *Batch) tallyOf(row int, t *Tally) {
	*t = Tally{Rows: 1, Kept: 1}
	if len(b.Bytes) > 0 {
		t.Bytes = b.Bytes[row]
	}
	if len(b.Tokens) > 0 {
		t.Tokens = b.Tokens[row]
	}
	if !b.Rulings[b.Index[row]].Keep {
		t.Kept, t.Dropped, t.DroppedBytes, t.DroppedTokens = 0, 1, t.Bytes, t.Tokens
	}
}

// Count takes a batch whose rows are decided. The Part does not refer to it.
func (b *Batch) Count() *Part {
	p := &Part{matched: append([]int32(nil), b.Matched...)}
	c := &p.Counts
	rulings := make([]Tally, len(b.Rulings))
	var ages [len(ageNames)]Tally
	var one Tally
	months, worstRank, since := newMonthCounter(), uint32(math.MaxUint32), tokenDate.Unix()
	for row, index := range b.Index {
		b.tallyOf(row, &one)
		rulings[index].add(&one)
		timing, fetched := b.Timings[row], b.Times[row]
		months.at(fetched, timing).add(&one)
		ages[ageClass(b.Rulings[index].Basis != "", timing, fetched-b.CapturedAt[row])].add(&one)
		if timing == policy.AssumedTime {
			c.Assumed++
		}
		if timing != policy.NoTime && fetched >= since {
			c.SinceToken++
		}
		if one.Dropped == 0 {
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
		c.addRuling(&b.Rulings[i], &rulings[i])
	}
	for month, tally := range months.tallies {
		tableIn(&c.Tables, byMonth).add(month, tally)
	}
	for class := range ages {
		if ages[class].Rows > 0 {
			tableIn(&c.Tables, byAge).add(ageNames[class], &ages[class])
		}
	}
	b.countGroups(c)
	b.countOrigins(&p.origins)
	return p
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

func (b *Batch) countGroups(c *Counts) {
	var one Tally
	for name, values := range b.Groups {
		tallies := map[string]*Tally{}
		for row, value := range values {
			tally := tallies[value]
			if tally == nil {
				tally = &Tally{}
				tallies[value] = tally
			}
			b.tallyOf(row, &one)
			tally.add(&one)
		}
		for value, tally := range tallies {
			tableIn(&c.Groups, name).add(cmp.Or(plain.Cut(value, 200), absent), tally)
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
	tallies map[string]*Tally
	days    [1024]struct {
		day   int64
		tally *Tally
	}
}

func newMonthCounter() *monthCounter { return &monthCounter{tallies: map[string]*Tally{}} }

func (m *monthCounter) at(seconds int64, timing policy.Timing) *Tally {
	day := table.Seconds(seconds, when.Day)
	if timing == policy.NoTime {
		day = math.MinInt64
	}
	known := &m.days[uint64(day)%uint64(len(m.days))]
	if known.tally == nil || known.day != day {
		name := absent
		if timing != policy.NoTime {
			name = time.Unix(seconds, 0).UTC().Format("2006-01")
		}
		if m.tallies[name] == nil {
			m.tallies[name] = &Tally{}
		}
		known.day, known.tally = day, m.tallies[name]
	}
	return known.tally
}
