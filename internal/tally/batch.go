package tally

import (
	"cmp"
	"math"
	"strings"
	"time"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/prefetch"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// A cell is the size of some rows that were all kept or all dropped.
type cell struct{ rows, bytes, tokens int64 }

// cells is indexed by whether the rows were dropped.
type cells [2]cell

func (c *cells) add(dropped uint8, bytes, tokens int64) {
	one := &c[dropped&1]
	one.rows++
	one.bytes += bytes
	one.tokens += tokens
}

func (c *cells) tally() *Tally {
	kept := &c[0]
	dropped := &c[1]
	return &Tally{
		Rows:          kept.rows + dropped.rows,
		Kept:          kept.rows,
		Dropped:       dropped.rows,
		Bytes:         kept.bytes + dropped.bytes,
		DroppedBytes:  dropped.bytes,
		Tokens:        kept.tokens + dropped.tokens,
		DroppedTokens: dropped.tokens,
	}
}

// failedOptOut is the notes that suggest that a site meant to opt out.
const failedOptOut = robotstxt.NearMiss | robotstxt.BadLabel | robotstxt.SlidToken

// A Mark is what the counting of a row needs of its ruling. The numbers are 0 or 1.
type Mark struct {
	// Unknown marks the grade NoEvidence.
	Dropped, Unknown uint8
	HasCapture       bool
	Notes            robotstxt.Notes // of a failed opt-out
}

// Marks gives one for each of a batch's rulings.
func Marks(b *batch.Rows) []Mark {
	marks := make([]Mark, len(b.Rulings))
	for i := range b.Rulings {
		r := &b.Rulings[i]
		marks[i].Notes = r.Notes & failedOptOut
		if !r.Keep {
			marks[i].Dropped = 1
		}
		marks[i].HasCapture = r.Basis != ""
		if r.Evidence == policy.NoEvidence {
			marks[i].Unknown = 1
		}
	}
	return marks
}

// Size measures a row. What is not measured is zero.
func Size(b *batch.Rows, row int) (bytes, tokens int64) {
	if row < len(b.Bytes) {
		bytes = b.Bytes[row]
	}
	if row < len(b.Tokens) {
		tokens = b.Tokens[row]
	}
	return bytes, tokens
}

// CountAll takes a batch whose rows are decided. The Counts do not refer to it, and leave Matched out.
func CountAll(b *batch.Rows) *Counts { return Count(b, Marks(b), math.MaxUint32) }

// Count is CountAll, but takes no samples of a rank above worstRank.
func Count(b *batch.Rows, marks []Mark, worstRank uint32) *Counts {
	c := &Counts{}
	rulings := make([]cells, len(b.Rulings))
	var ages [len(AgeNames)]cells
	months := newMonthCounter()
	grades := make([]policy.Grade, len(b.Rulings))
	for i := range grades {
		grades[i] = b.Rulings[i].Evidence
	}

	for row, index := range b.Index {
		m := marks[index]
		timing := b.Timings[row]
		fetched := b.Times[row]
		bytes, tokens := Size(b, row)

		rulings[index].add(m.Dropped, bytes, tokens)
		month := months.at(fetched, timing)
		month.add(m.Dropped, bytes, tokens)
		month.graded[grades[index]]++
		ages[ageClass(m.HasCapture, timing, fetched-b.CapturedAt[row])].add(m.Dropped, bytes, tokens)
		if timing == batch.AssumedTime {
			c.Assumed++
		}
	}
	c.takeSamples(b, marks, worstRank)

	for i := range rulings {
		AddRuling(c, &b.Rulings[i], rulings[i].tally())
	}
	for month, counted := range months.counted {
		Add(tableIn(&c.Tables, ByMonth), month, counted.tally())
	}
	for class := range ages {
		if tally := ages[class].tally(); tally.Rows > 0 {
			Add(tableIn(&c.Tables, ByAge), AgeNames[class], tally)
		}
	}
	c.Evidence = countEvidence(b, rulings, months)
	countGroups(b, c, marks)
	return c
}

// takeSamples ranks the dropped rows by a hash of their URLs.
func (c *Counts) takeSamples(b *batch.Rows, marks []Mark, worstRank uint32) {
	var arena buffers.Arena
	defer arena.Release()
	dropped := buffers.Numbers[int32](&arena, len(b.Index))
	n := 0
	for row, index := range b.Index {
		dropped[n] = int32(row)
		n += int(marks[index].Dropped)
	}

	// By now the URLs have left the processor's cache.
	const lead = 8
	for i, row := range dropped[:n] {
		if i+lead < n {
			prefetch.Lines(unsafe.StringData(b.URLs[dropped[i+lead]]), 2)
		}
		rank := uint32(xxh3.HashString(b.URLs[row]))
		if rank <= worstRank {
			worstRank = c.addSample(sampleOf(b, int(row), rank), worstRank)
		}
	}
}

// addSample returns the worst rank that is still worth offering.
func (c *Counts) addSample(s Sample, worstRank uint32) uint32 {
	c.Samples = append(c.Samples, s)
	if len(c.Samples) < 2*MaxSamples {
		return worstRank
	}

	c.Samples = trimSamples(c.Samples)
	if len(c.Samples) < MaxSamples {
		return worstRank
	}
	return c.Samples[MaxSamples-1].Rank
}

func sampleOf(b *batch.Rows, row int, rank uint32) Sample {
	r := &b.Rulings[b.Index[row]]
	s := Sample{
		URL:       humanize.Cut(b.URLs[row], 500),
		DecidedBy: r.DecidedBy,
		Rule:      humanize.Cut(r.Rule, 200),
		Line:      r.Line,
		Rank:      rank,
	}
	if r.Basis != "" {
		s.CapturedAt = time.Unix(b.CapturedAt[row], 0).UTC()
	}
	return s
}

// AddRuling counts some rows in each table that their ruling determines.
func AddRuling(c *Counts, r *policy.Ruling, t *Tally) {
	decision := "dropped"
	if r.Keep {
		decision = "kept"
	}

	add := func(table, key string) { Add(tableIn(&c.Tables, table), cmp.Or(key, Absent), t) }
	add(ByDecision, decision)
	add(ByPreference, r.Preference)
	add(ByReason, r.Reason)
	add(ByDecider, r.DecidedBy)
	add(ByBasis, r.Basis)
	add(ByCertainty, r.Certainty)
	add(ByEvidence, r.Evidence.String())
	add(ByRefusing, strings.Join(r.Refusing.Names(), ","))
	add(ByOthers, r.OtherSignals)
	add(ByChecked, strings.Join(outside(r.Checked).Names(), ","))
	// Not every index notes licences, and the tables must be the same for all that have one identity.
	add(ByNotes, strings.Join((r.Notes&^robotstxt.License).Names(), ","))
	for _, signal := range policy.AllSignals() {
		if signal.Field != nil {
			add(signal.Name, *signal.Field(r))
		}
	}

	if r.Expired {
		c.Expired += t.Rows
	}
	if r.Notes&robotstxt.License != 0 {
		c.Licensed += t.Rows
	}
}

func countGroups(b *batch.Rows, c *Counts, marks []Mark) {
	for name, values := range b.Groups {
		counted := map[string]*cells{}
		for row, value := range values {
			if counted[value] == nil {
				counted[value] = &cells{}
			}
			bytes, tokens := Size(b, row)
			counted[value].add(marks[b.Index[row]].Dropped, bytes, tokens)
		}
		for value, cells := range counted {
			Add(tableIn(&c.Groups, name), cmp.Or(humanize.Cut(value, 200), Absent), cells.tally())
		}
	}
}

// AgeNames are the keys of the table ByAge, in their order.
var AgeNames = [...]string{
	"up to 1 day", "1 to 7 days", "7 to 30 days", "30 to 90 days", "90 to 365 days", "over 365 days",
	"later than the page", "page has no time", "no capture",
}

var ageLimits = [...]int64{timeparse.Day, 7 * timeparse.Day, 30 * timeparse.Day, 90 * timeparse.Day, 365 * timeparse.Day}

func ageClass(captured bool, timing batch.Timing, age int64) (class int) {
	switch {
	case !captured:
		return len(AgeNames) - 1
	case timing == batch.NoTime:
		return len(AgeNames) - 2
	case age < 0:
		return len(AgeNames) - 3
	}
	for _, limit := range ageLimits {
		class += int(uint64(limit-age) >> 63)
	}
	return class
}

// monthCells is the rows of one month.
type monthCells struct {
	cells
	graded rowsByGrade
}

// A monthCounter remembers the month of each day that it has seen lately.
type monthCounter struct {
	counted map[string]*monthCells
	days    [1024]struct {
		day   int64
		month *monthCells
	}
}

func newMonthCounter() *monthCounter { return &monthCounter{counted: map[string]*monthCells{}} }

func (m *monthCounter) at(seconds int64, timing batch.Timing) *monthCells {
	day := table.Seconds(seconds, timeparse.Day)
	if timing == batch.NoTime {
		day = math.MinInt64
	}
	known := &m.days[uint64(day)%uint64(len(m.days))]
	if known.month == nil || known.day != day {
		name := Absent
		if timing != batch.NoTime {
			name = time.Unix(seconds, 0).UTC().Format("2006-01")
		}
		if m.counted[name] == nil {
			m.counted[name] = &monthCells{}
		}
		known.day = day
		known.month = m.counted[name]
	}
	return known.month
}

// outside leaves out the signals of robots.txt, for which the tables of evidence speak.
func outside(signals policy.Signals) policy.Signals {
	for i, signal := range policy.AllSignals() {
		if !signal.Outside {
			signals &^= 1 << i
		}
	}
	return signals
}
