// Package batch holds what the stages of a run hand each other.
package batch

import (
	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// Timing says where a row's time comes from.
type Timing uint8

// The timings.
const (
	OwnTime Timing = iota
	AssumedTime
	NoTime // the row has none, or one that cannot be read
)

// Rows is a batch of pages and their verdicts. Using one again saves its memory.
type Rows struct {
	// These are given, one for each row. Times are in seconds since 1970.
	URLs    []string
	Times   []int64
	Timings []Timing
	// MoreURLs holds the URLs that rows have beside the one in URLs. They are in order, and none is blank.
	// MoreRows gives the row of each. Once a row is decided, URLs has the one that its verdict describes.
	MoreURLs []string
	MoreRows []int32
	// Pages holds what each row's own headers and meta tags say. It is empty unless the corpus has them.
	Pages []pagemeta.Reading
	// Bytes and Tokens are empty where they are not measured. A row's tokens may also be Uncounted.
	Bytes, Tokens []int64
	// Groups holds the values of each column that is grouped by.
	Groups map[string][]string

	// Rulings holds what the rows came to, and Index which of them each row has.
	Rulings []policy.Ruling
	Index   []int32
	// CapturedAt counts where the ruling has a basis.
	CapturedAt []int64
	// Origins are those of the URLs that the verdicts describe, and empty for an invalid URL.
	// They may share the URLs' memory.
	Origins []robotsindex.Origin
	// Twins holds, by row, the origins that were fallen back on.
	Twins map[int]string
	// Matched lists the overrides that applied to a row.
	Matched []int32
	// OriginIDs gives each row's origin as its id in OriginNames, or 0 if it has none there.
	OriginIDs   []uint32
	OriginNames *NameTable
}

// TimeOf is the time of a row.
func (r *Rows) TimeOf(row int) policy.RowTime {
	timing := r.Timings[row]
	return policy.RowTime{Seconds: r.Times[row], Known: timing != NoTime, Assumed: timing == AssumedTime}
}

// Add appends a row that is still to be decided.
func (r *Rows) Add(page policy.TimedURL) {
	timing := OwnTime
	if page.Time.Assumed {
		timing = AssumedTime
	}
	if !page.Time.Known {
		timing = NoTime
	}

	r.URLs = append(r.URLs, page.URL)
	r.Times = append(r.Times, page.Time.Seconds)
	r.Timings = append(r.Timings, timing)
}

// Uncounted stands in Tokens for a row without a count.
const Uncounted = -1

// RowsWithTokens counts the rows that have a count of tokens, even if it is 0.
func (r *Rows) RowsWithTokens() (rows int64) {
	for _, tokens := range r.Tokens {
		if tokens != Uncounted {
			rows++
		}
	}
	return rows
}
