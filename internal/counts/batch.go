package counts

import (
	"bytes"
	"math"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/prefetch"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// A cell is the size of some rows that were all kept or all dropped.
type cell struct{ rows, bytes, tokens int64 }

func (c *cell) add(size rowSize) {
	c.rows++
	c.bytes += size.bytes
	c.tokens += size.tokens
}

func (c *cell) tally(dropped bool) *audit.Tally {
	t := &audit.Tally{Rows: c.rows, Kept: c.rows, Bytes: c.bytes, Tokens: c.tokens}
	if dropped {
		t.Kept = 0
		t.Dropped = c.rows
		t.DroppedBytes = c.bytes
		t.DroppedTokens = c.tokens
	}
	return t
}

// failedOptOut is the notes that suggest that a site meant to opt out.
const failedOptOut = robotstxt.NearMiss | robotstxt.BadLabel | robotstxt.SlidToken

// rulingFlags is what the counting of a row needs of its ruling. The numbers are 0 or 1.
type rulingFlags struct {
	dropped    uint8
	unknown    uint8 // the grade NoEvidence
	hasCapture bool
	grade      policy.Grade
	notes      robotstxt.Notes // of a failed opt-out
}

// flagsOf gives the flags of each of a batch's rulings.
func flagsOf(b *batch.Rows) []rulingFlags {
	flags := make([]rulingFlags, len(b.Rulings))
	for i := range b.Rulings {
		r := &b.Rulings[i]
		flags[i].notes = r.Notes & failedOptOut
		flags[i].grade = r.Evidence
		flags[i].hasCapture = r.Basis != ""
		if !r.Keep {
			flags[i].dropped = 1
		}
		if r.Evidence == policy.NoEvidence {
			flags[i].unknown = 1
		}
	}
	return flags
}

// A rowSize is zero where it is not measured.
type rowSize struct{ bytes, tokens int64 }

func sizeOf(b *batch.Rows, row int) (size rowSize) {
	if row < len(b.Bytes) {
		size.bytes = b.Bytes[row]
	}
	if row < len(b.Tokens) {
		size.tokens = max(b.Tokens[row], 0)
	}
	return size
}

// OfBatch counts a batch whose rows are decided. The counts do not refer to it, and leave Matched out.
func OfBatch(b *batch.Rows) *audit.Counts { return countBatch(b, flagsOf(b), math.MaxUint32) }

// OfVerdicts gives the tables that the verdict columns determine, from the number of rows with each ruling.
func OfVerdicts(rows map[policy.Ruling]int64) *audit.Counts {
	c := &audit.Counts{}
	for ruling, n := range rows {
		size := audit.Tally{Rows: n, Dropped: n}
		if ruling.Keep {
			size = audit.Tally{Rows: n, Kept: n}
		}
		addRuling(c, &ruling, &size)
	}
	delete(c.Tables, audit.ByRefusing)
	delete(c.Tables, audit.ByChecked)
	delete(c.Tables, audit.ByNotes)
	return c
}

// countBatch takes no samples of a rank above worstRank.
func countBatch(b *batch.Rows, flags []rulingFlags, worstRank uint32) *audit.Counts {
	c := &audit.Counts{WithTokens: b.RowsWithTokens()}
	rulings := make([]cell, len(b.Rulings))
	months := newMonthCounter()
	for row, index := range b.Index {
		f := &flags[index]
		timing := b.Timings[row]
		fetched := b.Times[row]
		size := sizeOf(b, row)
		age := ageClass(f.hasCapture, timing, fetched-b.CapturedAt[row])
		rulings[index].add(size)
		months.at(fetched, timing)[f.dropped&1][f.grade][age].add(size)
	}
	c.Assumed = int64(bytes.Count(buffers.Raw(b.Timings), []byte{byte(batch.AssumedTime)}))
	takeSamples(c, b, flags, worstRank)

	for i := range rulings {
		ruling := &b.Rulings[i]
		tally := rulings[i].tally(!ruling.Keep)
		addRuling(c, ruling, tally)
		c.Evidence.AddBasis(ruling.Consulted, tally.Rows)
		if ruling.Overruled {
			c.Evidence.Overruled += tally.Rows
		}
	}
	for name, month := range months.counted {
		month.addTo(c, name)
	}
	countGroups(b, c, flags)
	return c
}

// takeSamples ranks the dropped rows by a hash of their URLs.
func takeSamples(c *audit.Counts, b *batch.Rows, flags []rulingFlags, worstRank uint32) {
	var arena buffers.Arena
	defer arena.Release()
	dropped := buffers.Numbers[int32](&arena, len(b.Index))
	n := 0
	for row, index := range b.Index {
		dropped[n] = int32(row)
		n += int(flags[index].dropped)
	}

	// By now the URLs have left the processor's cache.
	var lines prefetch.List
	for _, row := range dropped[:n] {
		lines.AddBytes(buffers.Bytes(b.URLs[row]))
	}
	lines.Flush()
	for _, row := range dropped[:n] {
		rank := uint32(xxh3.HashString(b.URLs[row]))
		if rank <= worstRank {
			worstRank = addSample(c, sampleOf(b, int(row), rank), worstRank)
		}
	}
}

// addSample returns the worst rank that is still worth offering.
func addSample(c *audit.Counts, s audit.Sample, worstRank uint32) uint32 {
	c.Samples = append(c.Samples, s)
	if len(c.Samples) < 2*audit.MaxSamples {
		return worstRank
	}

	c.Samples = audit.TrimSamples(c.Samples)
	if len(c.Samples) < audit.MaxSamples {
		return worstRank
	}
	return c.Samples[audit.MaxSamples-1].Rank
}

func sampleOf(b *batch.Rows, row int, rank uint32) audit.Sample {
	r := &b.Rulings[b.Index[row]]
	s := audit.Sample{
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

// addRuling counts some rows in each table that their ruling determines.
func addRuling(c *audit.Counts, r *policy.Ruling, t *audit.Tally) {
	decision := "dropped"
	if r.Keep {
		decision = "kept"
	}

	add := func(table, key string) { c.Add(table, key, t) }
	add(audit.ByDecision, decision)
	add(audit.ByPreference, r.Preference)
	add(audit.ByReason, r.Reason)
	add(audit.ByDecider, r.DecidedBy)
	add(audit.ByBasis, r.Basis)
	add(audit.ByCertainty, r.Certainty)
	add(audit.ByEvidence, r.Evidence.String())
	add(audit.ByRefusing, strings.Join(r.Refusing.Names(), ","))
	add(audit.ByOthers, r.OtherSignals)
	add(audit.ByChecked, strings.Join(outside(r.Checked).Names(), ","))
	// Not every index notes licences, and the tables must be the same for all that have one identity.
	add(audit.ByNotes, strings.Join((r.Notes&^robotstxt.License).Names(), ","))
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

func countGroups(b *batch.Rows, c *audit.Counts, flags []rulingFlags) {
	for name, values := range b.Groups {
		counted := map[string]*[2]cell{} // by whether the rows were dropped
		for row, value := range values {
			if counted[value] == nil {
				counted[value] = &[2]cell{}
			}
			counted[value][flags[b.Index[row]].dropped].add(sizeOf(b, row))
		}
		for value, cells := range counted {
			c.AddToGroup(name, humanize.Cut(value, 200), cells[0].tally(false))
			c.AddToGroup(name, humanize.Cut(value, 200), cells[1].tally(true))
		}
	}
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
