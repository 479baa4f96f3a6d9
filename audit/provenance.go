package audit

import (
	"golang.org/x/net/publicsuffix"

	"github.com/robotsieve/robotsieve/robotsindex"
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

	// Summarize fills these in.
	Standards    []string `json:"standards"`
	NotEvaluated []string `json:"not_evaluated"`
	Fingerprints string   `json:"about_fingerprints"`
	Checksum     string   `json:"checksum_algorithm"`
}

// PolicyInfo is a policy in full.
type PolicyInfo struct {
	Name      string   `json:"name"`
	SHA256    string   `json:"sha256"` // of Text
	Text      string   `json:"text"`
	Signals   []string `json:"signals"`
	Evaluated []string `json:"evaluated"`
}

func (p *Provenance) addStatements() {
	p.Standards = []string{
		"RFC 9309: Robots Exclusion Protocol",
		"draft-kelley-aipref-training-preference-signal-01: the __usage_ai-training token",
		"draft-ietf-aipref-attach and draft-ietf-aipref-vocab: Content-Usage with the label train-ai, as an RFC 9651 dictionary",
		"Content-Signal: the ai-train pair of Cloudflare's Content Signals Policy",
		"Public Suffix List: " + publicsuffix.List.String(),
	}
	p.NotEvaluated = []string{"HTTP headers of the pages", "HTML meta tags", "TDMRep files", "RSL licences"}
	p.Fingerprints = "Inputs are not read whole. A fingerprint is the file's ETag, or a SHA-256 of its two ends and its Parquet footer: it is not a checksum of the content."
	p.Checksum = "SHA-256"
}

var protocols = map[string]string{
	"token":          "robots.txt: the __usage_ai-training token",
	"content_usage":  "robots.txt: Content-Usage (train-ai)",
	"content_signal": "robots.txt: Content-Signal (ai-train)",
	"vendors":        "robots.txt: the tokens of AI vendors that the policy lists",
	"crawlers":       "robots.txt: the crawl rules (RFC 9309) for the crawlers that the policy lists",
}
