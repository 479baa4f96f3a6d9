// Package audit counts what a run did, in counts that merge in any order, and
// renders them as the report.
package audit

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Tally is the size of some rows. Bytes and tokens are zero where they are not measured.
type Tally struct {
	Rows          int64 `json:"rows"`
	Kept          int64 `json:"kept"`
	Dropped       int64 `json:"dropped"`
	Bytes         int64 `json:"bytes"`
	DroppedBytes  int64 `json:"dropped_bytes"`
	Tokens        int64 `json:"tokens"`
	DroppedTokens int64 `json:"dropped_tokens"`
}

func (t *Tally) add(o *Tally) {
	t.Rows, t.Kept, t.Dropped = t.Rows+o.Rows, t.Kept+o.Kept, t.Dropped+o.Dropped
	t.Bytes, t.DroppedBytes, t.Tokens, t.DroppedTokens = t.Bytes+o.Bytes, t.DroppedBytes+o.DroppedBytes, t.Tokens+o.Tokens, t.DroppedTokens+o.DroppedTokens
}

// Table splits the rows by one property. Each row is in exactly one of its tallies.
type Table map[string]Tally

func (t Table) add(key string, o *Tally) {
	sum := t[key]
	sum.add(o)
	t[key] = sum
}

func (t Table) sum(wanted func(key string) bool) (sum Tally) {
	for key, tally := range t {
		if wanted == nil || wanted(key) {
			sum.add(&tally)
		}
	}
	return sum
}

// The names of the tables.
const (
	byDecision      = "decision"
	byPreference    = "preference"
	byReason        = "reason"
	byDecider       = "decided_by"
	byVendors       = "vendors"
	byBasis         = "basis"
	byCertainty     = "certainty"
	byContentUsage  = "content_usage"
	byContentSignal = "content_signal"
	byRefusing      = "refusing_signals"
	byNotes         = "notes"
	byMonth         = "month"
	byAge           = "capture_age"
)

// absent is the key of the rows for which a property is null or empty.
const absent = "(none)"

// Sample is a dropped row.
type Sample struct {
	URL        string    `json:"url"`
	DecidedBy  string    `json:"decided_by"`
	Rule       string    `json:"rule,omitempty"`
	Line       int       `json:"line,omitempty"`
	CapturedAt time.Time `json:"captured_at,omitzero"`
	// Rank is a hash of the URL. The lowest are kept, so the choice is even, and the same for any sharding.
	Rank uint32 `json:"rank"`
}

const maxSamples = 100

func trimSamples(samples []Sample) []Sample {
	slices.SortFunc(samples, func(a, b Sample) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), strings.Compare(a.URL, b.URL), a.CapturedAt.Compare(b.CapturedAt),
			strings.Compare(a.DecidedBy, b.DecidedBy), cmp.Compare(a.Line, b.Line), strings.Compare(a.Rule, b.Rule))
	})
	samples = slices.CompactFunc(samples, func(a, b Sample) bool { return a.URL == b.URL })
	return samples[:min(len(samples), maxSamples)]
}

// Counts is everything that is counted but the origins. The zero value counts nothing.
type Counts struct {
	Tables     map[string]Table `json:"tables"`
	Groups     map[string]Table `json:"groups,omitempty"`
	Rejected   int64            `json:"rejected,omitempty"`
	Assumed    int64            `json:"assumed,omitempty"`
	Expired    int64            `json:"expired,omitempty"`
	SinceToken int64            `json:"since_token,omitempty"` // rows fetched on or after the token's date
	Samples    []Sample         `json:"samples,omitempty"`
	// Matched has a bit for each override that applied to a row.
	Matched []byte `json:"matched,omitempty"`
}

func tableIn(tables *map[string]Table, name string) Table {
	if *tables == nil {
		*tables = map[string]Table{}
	}
	if (*tables)[name] == nil {
		(*tables)[name] = Table{}
	}
	return (*tables)[name]
}

func mergeTables(into *map[string]Table, from map[string]Table) {
	for name, table := range from {
		sums := tableIn(into, name)
		for key, tally := range table {
			sums.add(key, &tally)
		}
	}
}

// Merge adds other to c.
func (c *Counts) Merge(other *Counts) {
	mergeTables(&c.Tables, other.Tables)
	mergeTables(&c.Groups, other.Groups)
	c.Rejected, c.Assumed, c.Expired, c.SinceToken = c.Rejected+other.Rejected, c.Assumed+other.Assumed, c.Expired+other.Expired, c.SinceToken+other.SinceToken
	c.Samples = trimSamples(append(c.Samples, other.Samples...))
	for i, bits := range other.Matched {
		c.markByte(i, bits)
	}
}

func (c *Counts) markByte(i int, bits byte) {
	if i >= len(c.Matched) {
		c.Matched = append(c.Matched, make([]byte, i+1-len(c.Matched))...)
	}
	c.Matched[i] |= bits
}

// Rows is where the rows went: Read is Kept, Dropped and Rejected together.
type Rows struct {
	Read        int64 `json:"read"`
	Kept        int64 `json:"kept"`
	Dropped     int64 `json:"dropped"`
	Rejected    int64 `json:"rejected"`
	AssumedTime int64 `json:"assumed_time"`
}

// Rows adds the counts up.
func (c *Counts) Rows() Rows {
	total := c.Tables[byDecision].sum(nil)
	return Rows{total.Rows + c.Rejected, total.Kept, total.Dropped, c.Rejected, c.Assumed}
}
