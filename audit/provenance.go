package audit

import (
	"slices"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

// Provenance is what someone else needs to repeat a run.
type Provenance struct {
	Tool string `json:"tool"`
	// Job is a hash of everything that affects the output.
	Job    string           `json:"job"`
	Policy PolicyInfo       `json:"policy"`
	Index  robotsindex.Info `json:"index"`
	// Measured is the column whose bytes were counted, if any.
	Measured string   `json:"measured_column,omitempty"`
	Inputs   []Input  `json:"inputs"`
	Outputs  []Output `json:"outputs"`
	// Wrote lists the kinds of output that the job asked for.
	Wrote []string `json:"wrote"`
	// StartedAt is when the job's first attempt began. It is zero if that was not recorded.
	StartedAt time.Time `json:"started_at,omitzero"`
	// EvidenceSources says where the index's captures came from. Reports of earlier releases lack it.
	EvidenceSources []robotsindex.SourceSummary `json:"evidence_sources,omitempty"`
	// Update is set if the run brought an earlier whole run up to date.
	Update *Update `json:"update,omitempty"`
	// FetchCommand is what the warnings advise where evidence is lacking. A summary without warnings has none.
	FetchCommand string `json:"fetch_command,omitempty"`
	// Fetch is how the last fetch for this corpus into the index ended, if that is known.
	Fetch Fetch `json:"fetch,omitzero"`
	// NoTDMRepFiles is set if the index is known to have no capture of a tdmrep.json.
	NoTDMRepFiles bool `json:"no_tdmrep_files,omitempty"`

	// Summarize fills these in.
	Standards    []string `json:"standards"`
	NotEvaluated []string `json:"not_evaluated"`
	Fingerprints string   `json:"about_fingerprints"`
	Checksum     string   `json:"checksum_algorithm"`
}

// Update is what changed since the last whole run in the same folder.
type Update struct {
	// EarlierStartedAt and EarlierManifestSHA256 name that run. They are zero if they were not recorded.
	EarlierStartedAt      time.Time `json:"earlier_started_at,omitzero"`
	EarlierManifestSHA256 string    `json:"earlier_manifest_sha256,omitempty"`

	NewInputs     int `json:"new_inputs"`
	ChangedInputs int `json:"changed_inputs"`
	RemovedInputs int `json:"removed_inputs"`
	// DecidedAgain is set if the index, the policy or another setting differs.
	DecidedAgain bool `json:"decided_again"`
	// RowsCompared is set if there is a changes.parquet. NowDropped and NowKept count its rows, which are of
	// unchanged inputs.
	RowsCompared bool  `json:"rows_compared"`
	NowDropped   int64 `json:"now_dropped"`
	NowKept      int64 `json:"now_kept"`
}

// Fetch is how a fetch ended.
type Fetch struct {
	// Asked lists the sources that were asked for all that the policy needs.
	Asked []string `json:"asked,omitempty"`
	// BudgetEnded says that it was stopped with work left.
	BudgetEnded bool `json:"budget_ended,omitempty"`
	// FailedRows counts the rows whose requests failed.
	FailedRows int64 `json:"failed_rows,omitempty"`
}

// Unasked lists the sources that may have more evidence.
func (f Fetch) Unasked() []string {
	wasAsked := func(source string) bool { return slices.Contains(f.Asked, source) }
	return slices.DeleteFunc([]string{"cc", "wayback", "live"}, wasAsked)
}

// PolicyInfo is a policy in full.
type PolicyInfo struct {
	Name      string   `json:"name"`
	SHA256    string   `json:"sha256"` // of Text
	Text      string   `json:"text"`
	Signals   []string `json:"signals"`
	Evaluated []string `json:"evaluated"`
	// Lists is the files of overrides.
	Lists []List `json:"lists,omitempty"`
}

// Input is a file of the corpus.
type Input struct {
	// Path is the name that its outputs take, and Source where it was read from.
	Path        string `json:"path"`
	Source      string `json:"source"`
	Size        int64  `json:"size"`
	Fingerprint string `json:"fingerprint"`
	// Contents is a hash of the file's bytes, or of its rows' URLs and times if the run did not have all the bytes.
	Contents string `json:"contents,omitempty"`
	Columns
	Rows Rows `json:"rows"`
}

// Columns are those of an input that were read.
type Columns struct {
	URL    string `json:"url_column,omitempty"`
	Time   string `json:"time_column,omitempty"`
	Crawl  string `json:"crawl_column,omitempty"`
	Tokens string `json:"tokens_column,omitempty"`
}

// Output is a file that a run wrote.
type Output struct {
	Path string `json:"path"` // below the run's folder
	// Rows is absent for the files of the report.
	Rows *int64 `json:"rows,omitempty"`
	storage.Sum
}

func (p *Provenance) addStatements() {
	p.Standards = []string{"RFC 9309: Robots Exclusion Protocol"}
	for _, signal := range policy.AllSignals() {
		if signal.Standard != "" {
			p.Standards = append(p.Standards, signal.Standard)
		}
	}
	p.Standards = append(p.Standards, "Public Suffix List: "+publicsuffix.List.String())

	p.Fingerprints = "A fingerprint is the file's ETag, or a SHA-256 of its two ends and its Parquet footer. " +
		"Contents is an XXH3 hash of all its bytes, or of its rows' URLs and times."
	p.Checksum = "SHA-256"
}

// protocolOf is empty for a name that is no signal's.
func protocolOf(name string) string {
	for _, signal := range policy.AllSignals() {
		if signal.Name == name {
			return signal.Protocol
		}
	}
	return ""
}
