package rows

import "github.com/robotsieve/robotsieve/internal/pagemeta"

// Timing says where a row's time comes from.
type Timing uint8

// The timings.
const (
	OwnTime Timing = iota
	AssumedTime
	NoTime // the row has none, or one that cannot be read
)

// Ruling is the part of a verdict that many rows share. Its fields are the
// output columns of the same names, with a zero value for a null.
type Ruling struct {
	Keep          bool   `json:"keep"`
	Preference    string `json:"preference"`
	Reason        string `json:"reason"`
	DecidedBy     string `json:"decided_by,omitempty"`
	Rule          string `json:"rule,omitempty"`
	Line          int    `json:"line,omitempty"`
	Status        int    `json:"status,omitempty"`
	Basis         string `json:"basis,omitempty"`
	Certainty     string `json:"certainty,omitempty"`
	Evidence      string `json:"evidence"`
	ContentUsage  string `json:"content_usage"`
	ContentSignal string `json:"content_signal"`
	Vendors       string `json:"vendors"`
	OtherSignals  string `json:"other_signals"`

	// Refusing is the signals that would drop the row if the policy acted on them.
	Refusing Signals `json:"-"`
	// Checked is the signals for which there was evidence, whatever it said. The silence of any other means nothing.
	// tdmrep is among them if either the site's file or the page was seen, and usage_header only if the page was.
	Checked Signals `json:"-"`
	// Expired marks a row that a capture past max_age would have dropped.
	Expired bool  `json:"-"`
	Notes   Notes `json:"-"`
}

// Rows is a batch of pages and their verdicts. Using one again saves its memory.
type Rows struct {
	// These are given, one for each row. Times are in seconds since 1970.
	URLs    []string
	Times   []int64
	Timings []Timing
	// Pages holds what each row's own headers and meta tags say. It is empty unless the corpus has them.
	Pages []pagemeta.Reading

	// Rulings holds what the rows came to, and Index which of them each row has.
	Rulings []Ruling
	Index   []int32
	// Grounds has an entry for each of Rulings.
	Grounds []Grounds
	// CapturedAt counts where the ruling has a basis.
	CapturedAt []int64
	// Origins are those of the URLs that the verdicts describe, and empty for an invalid URL.
	// They may share the URLs' memory.
	Origins []Origin
	// Twins holds, by row, the origins that were fallen back on.
	Twins map[int]string
	// Matched lists the overrides that applied to a row. An entry may come twice.
	Matched []int32

	numbers *Numbers
}
