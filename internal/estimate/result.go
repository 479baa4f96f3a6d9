package estimate

import "github.com/robotsieve/robotsieve/internal/fetch"

// Result is what each policy would drop.
type Result struct {
	// RowsSampled is how many rows were judged, and RowsWithTokens how many of them have a count of tokens.
	RowsSampled    int64 `json:"rows_sampled"`
	RowsWithTokens int64 `json:"rows_with_tokens"`
	// Exact is set if those were all the rows.
	Exact  bool       `json:"exact"`
	Corpus CorpusSize `json:"corpus"`
	// FilesDrawn is how many files the rows could come from. FilesReadWhole is how many of them were read to
	// their end for a sample, since they have no row groups to pick from.
	FilesDrawn     int `json:"files_drawn"`
	FilesReadWhole int `json:"files_read_whole"`
	// Policies goes by the names that were given, and Names has those in their order.
	Policies map[string]*Outcome `json:"policies"`
	Names    []string            `json:"-"`
	// Index is empty for one that lasted for this job.
	Index    string        `json:"index,omitempty"`
	Fetched  *fetch.Result `json:"fetched,omitempty"`
	FullJob  FullJob       `json:"full_job"`
	Warnings []string      `json:"warnings"`
}

// CorpusSize has an estimate for Rows unless every file was drawn.
type CorpusSize struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	Rows  int64 `json:"rows"`
}

// Outcome is what one policy does to the corpus.
type Outcome struct {
	Shares
	// Groups goes by column, and then by value.
	Groups map[string]map[string]Shares `json:"groups,omitempty"`
}

// Shares describes the corpus, or a group of its rows.
type Shares struct {
	RowsSampled int64 `json:"rows_sampled"`
	// Rows and Tokens are what is dropped. Tokens is of the rows that have a count, and nil if none has.
	Rows   *Share `json:"rows"`
	Tokens *Share `json:"tokens"`
	// NoEvidence is a share of the rows.
	NoEvidence *Share `json:"no_evidence"`
}

func (o *Outcome) addGroup(column, value string, shares Shares) {
	if o.Groups == nil {
		o.Groups = map[string]map[string]Shares{}
	}
	if o.Groups[column] == nil {
		o.Groups[column] = map[string]Shares{}
	}
	o.Groups[column][value] = shares
}

// FullJob is a run over the whole corpus, under the first of the policies.
type FullJob struct {
	Policy string `json:"policy"`
	// Command is left to the caller, who knows the flags.
	Command string `json:"command"`
	// Fetch is what the run would ask for first. It is nil if the run would fetch nothing.
	Fetch *fetch.Work `json:"fetch"`
	// Scale is the factor by which Fetch is extrapolated from the sample's origins, or 0 if it is not.
	Scale float64 `json:"origin_scale,omitempty"`
}
