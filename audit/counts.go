package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/humanize"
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
	t.Rows += o.Rows
	t.Kept += o.Kept
	t.Dropped += o.Dropped
	t.Bytes += o.Bytes
	t.DroppedBytes += o.DroppedBytes
	t.Tokens += o.Tokens
	t.DroppedTokens += o.DroppedTokens
}

// Table splits the rows by one property. Each row is in exactly one of its tallies.
type Table map[string]Tally

func (t Table) add(key string, o *Tally) {
	sum := t[key]
	sum.add(o)
	t[key] = sum
}

// sum adds up the keys that are wanted, or with nil all of them.
func (t Table) sum(wanted func(key string) bool) (sum Tally) {
	for key, tally := range t {
		if wanted == nil || wanted(key) {
			sum.add(&tally)
		}
	}
	return sum
}

// The names of the tables. A signal with a column has one too, under its own name.
const (
	ByDecision   = "decision"
	ByPreference = "preference"
	ByReason     = "reason"
	ByDecider    = "decided_by"
	ByBasis      = "basis"
	ByCertainty  = "certainty"
	ByEvidence   = "evidence"
	ByRefusing   = "refusing_signals"
	ByOthers     = "other_signals"
	ByChecked    = "checked_signals"
	ByNotes      = "notes"
	ByMonth      = "month"
	ByAge        = "capture_age"
)

// Absent is the key of the rows for which a property is null or empty.
const Absent = "(none)"

// AgeNames are the keys of the table ByAge, in their order.
var AgeNames = [...]string{
	"up to 1 day", "1 to 7 days", "7 to 30 days", "30 to 90 days", "90 to 365 days", "over 365 days",
	"later than the page", "page has no time", "no capture",
}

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

// MaxSamples is how many dropped rows a report shows.
const MaxSamples = 100

// TrimSamples sorts samples by rank, and keeps the first MaxSamples.
func TrimSamples(samples []Sample) []Sample {
	slices.SortFunc(samples, func(a, b Sample) int {
		return cmp.Or(
			cmp.Compare(a.Rank, b.Rank),
			strings.Compare(a.URL, b.URL),
			a.CapturedAt.Compare(b.CapturedAt),
			strings.Compare(a.DecidedBy, b.DecidedBy),
			cmp.Compare(a.Line, b.Line),
			strings.Compare(a.Rule, b.Rule),
		)
	})
	samples = slices.CompactFunc(samples, func(a, b Sample) bool { return a.URL == b.URL })
	return samples[:min(len(samples), MaxSamples)]
}

// Counts is everything that is counted but the origins. The zero value counts nothing.
type Counts struct {
	Tables   map[string]Table `json:"tables"`
	Groups   map[string]Table `json:"groups,omitempty"`
	Rejected int64            `json:"rejected,omitempty"`
	Assumed  int64            `json:"assumed,omitempty"`
	Expired  int64            `json:"expired,omitempty"`
	Licensed int64            `json:"licensed,omitempty"` // rows whose robots.txt has a License line
	Samples  []Sample         `json:"samples,omitempty"`
	Evidence Evidence         `json:"evidence,omitzero"`
	// WithTokens counts the rows that have a count of tokens.
	WithTokens int64 `json:"with_tokens,omitempty"`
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

// Add counts some rows under a key of a table. An empty key stands for Absent.
func (c *Counts) Add(table, key string, rows *Tally) {
	tableIn(&c.Tables, table).add(cmp.Or(key, Absent), rows)
}

// AddToGroup is Add for a value of a column that is grouped by.
func (c *Counts) AddToGroup(column, value string, rows *Tally) {
	tableIn(&c.Groups, column).add(cmp.Or(value, Absent), rows)
}

// Merge adds other to c.
func (c *Counts) Merge(other *Counts) {
	mergeTables(&c.Tables, other.Tables)
	mergeTables(&c.Groups, other.Groups)
	c.Rejected += other.Rejected
	c.Assumed += other.Assumed
	c.Expired += other.Expired
	c.Licensed += other.Licensed
	c.WithTokens += other.WithTokens
	c.Evidence.merge(&other.Evidence)
	c.Samples = TrimSamples(append(c.Samples, other.Samples...))
	for i, bits := range other.Matched {
		c.markByte(i, bits)
	}
}

// NoteMatched records that some overrides applied to a row.
func (c *Counts) NoteMatched(entries []int32) {
	for _, entry := range entries {
		c.markByte(int(entry/8), 1<<(entry%8))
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
	total := c.Tables[ByDecision].sum(nil)
	return Rows{
		Read:        total.Rows + c.Rejected,
		Kept:        total.Kept,
		Dropped:     total.Dropped,
		Rejected:    c.Rejected,
		AssumedTime: c.Assumed,
	}
}

// maxGroupValues bounds the distinct values of a grouped column in a run.
const maxGroupValues = 10000

// CheckGroups fails if a grouped column has more values than a run may have.
// Merging only adds values, so counts that fail go on failing whatever is merged into them.
func (c *Counts) CheckGroups() error {
	for _, name := range slices.Sorted(maps.Keys(c.Groups)) {
		if len(c.Groups[name]) > maxGroupValues {
			return fmt.Errorf("column %q has more than %s values, the limit of --group-by for a whole run: "+
				"group by a column with fewer", name, humanize.Number(maxGroupValues))
		}
	}
	return nil
}
