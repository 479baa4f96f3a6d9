package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/archived"
	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
	"github.com/robotsieve/robotsieve/storage"
)

// Explanation is a verdict with its evidence.
type Explanation struct {
	URL    string    `json:"url"`
	At     time.Time `json:"at,omitzero"`
	Policy string    `json:"policy"`
	Verdict
	Why string `json:"why"`
	// NoEvidence is set if that is the verdict's Evidence.
	NoEvidence bool      `json:"no_evidence"`
	Signals    []Reading `json:"signals"`
	// Capture is the one used, and RobotsTxt its file.
	Capture   *Capture `json:"capture"`
	RobotsTxt string   `json:"robots_txt,omitempty"`
	// Captures are all of the page's own origin, oldest first.
	Captures []Capture `json:"captures"`
	// Originals are set for an archived copy under unwrap_archives, the outermost first.
	Originals []Original `json:"originals,omitempty"`
}

// Reading is what one signal, or one token of it, says about a path.
type Reading struct {
	Signal string `json:"signal"`
	Says   string `json:"says"`
	// Acts is set if a refusal by this signal drops the row.
	Acts bool   `json:"acts"`
	Rule string `json:"rule,omitempty"`
	Line int    `json:"line,omitempty"`

	// The rest is for the signals outside robots.txt, which say "not_checked" where there is no evidence.

	// Source is where the statement stands: "tdmrep.json", "header", "meta tag" or "ai.txt".
	Source string `json:"source,omitempty"`
	Basis  string `json:"basis,omitempty"`
	// Lacking names a source that was not checked, where another was: "page", or the path of a file.
	Lacking string `json:"not_checked,omitempty"`
	// Capture is that of the site's file, and Page the stored fetch of the page, if they were consulted.
	Capture *Capture `json:"capture,omitempty"`
	Page    *Hop     `json:"page,omitempty"`
}

// Capture is a fetch of an origin's robots.txt, tdmrep.json or ai.txt.
type Capture struct {
	Time   time.Time `json:"captured_at"`
	Status int       `json:"status"`
	// Outcome is file, no_file or failure.
	Outcome string   `json:"outcome"`
	Failure string   `json:"failure,omitempty"`
	SHA256  string   `json:"sha256,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Used    bool     `json:"used,omitempty"`
	// Chain is the first fetch, and one more for each redirect.
	Chain []Hop `json:"chain"`
}

// Hop is one fetch and where it was read from. A redirect's target that was not captured has only its URL.
type Hop struct {
	URL     string    `json:"url"`
	Time    time.Time `json:"fetched_at,omitzero"`
	Status  int       `json:"status,omitempty"`
	Revisit bool      `json:"revisit,omitempty"`
	Source  string    `json:"source,omitempty"`
	// Place is the byte offset in a WARC, the line in a text file, and otherwise the row, from 1.
	Place int64 `json:"place"`
}

// Explain is Decide with the evidence.
func (d *Decider) Explain(url string, fetched time.Time) (*Explanation, error) {
	page := pageAt(url, fetched)
	e, err := d.explainPage(page)
	if err != nil {
		return nil, err
	}
	e.At = fetched.UTC() // with its fraction of a second
	return d.explainOriginals(page, e)
}

func (d *Decider) explainPage(page archived.Page) (*Explanation, error) {
	j, f := d.decideOne(page)
	defer j.history.Release()

	e := &Explanation{
		URL:        page.URL,
		At:         fetchTime(page),
		Policy:     d.policy.name,
		Verdict:    d.verdict(f),
		NoEvidence: f.grade == rows.NoEvidence,
		Signals:    []Reading{},
		Captures:   []Capture{},
	}
	if f.basis != noBasis {
		j.history.Load(robotsindex.NewOrigin(f.origin))
		capture, body := j.describe(&f.capture.Capture)
		capture.Used = true
		e.Capture = &capture
		e.RobotsTxt = string(body)
		e.Signals = j.readings(robotstxt.Parse(body), j.normalPath())
	}
	if j.origin.Name != "" && j.history.Load(j.origin) {
		for _, c := range j.history.All() {
			capture, _ := j.describe(&c)
			capture.Used = f.basis != noBasis && c == f.capture.Capture
			e.Captures = append(e.Captures, capture)
		}
	}
	e.Signals = append(e.Signals, j.outsideReadings(page.Time, page.Timing)...)
	e.Why = j.why(f, e)
	if err := j.err(); err != nil {
		return nil, err
	}
	return e, nil
}

func (j *judge) describe(c *robotsindex.Capture) (Capture, []byte) {
	described := Capture{
		Time:    time.Unix(c.Time, 0).UTC(),
		Status:  c.Status,
		Outcome: "no_file",
		Failure: c.Failure(),
		Notes:   c.Notes.Names(),
	}

	var body []byte
	if c.HasFile {
		body = j.history.Body(c)
		described.Outcome = "file"
		described.SHA256 = storage.SumOf(body).SHA256
		body = robotstxt.Clip(body) // an older index holds UTF-16 as it came
	} else if described.Failure != "" {
		described.Outcome = "failure"
	}

	for _, hop := range j.history.Chain(c) {
		h := Hop{
			URL:     hop.URL,
			Status:  hop.Status,
			Revisit: hop.Revisit,
			Source:  hop.Source,
			Place:   hop.Place,
		}
		if hop.Source != "" {
			h.Time = time.Unix(hop.Time, 0).UTC()
		}
		described.Chain = append(described.Chain, h)
	}
	return described, body
}

func (p *Policy) readings(file *robotstxt.File, path robotstxt.Path) (all []Reading) {
	for i := range signalTable {
		s := &signalTable[i]
		if s.Outside {
			continue
		}

		outranked := s.bit == Vendors && p.tokenOutranksVendors && file.Rules(robotstxt.PolicyToken) != nil
		acts := p.signals&s.bit != 0 && !outranked
		replaced := s.standIn != nil && len(p.appendClasses(nil, s.standIn, file)) > 0

		all = append(all, p.readingsOf(&s.voice, acts && !replaced, file, path)...)
		if s.standIn != nil {
			all = append(all, p.readingsOf(s.standIn, acts, file, path)...)
		}
	}
	return all
}

func (p *Policy) readingsOf(v *voice, acts bool, file *robotstxt.File, path robotstxt.Path) (all []Reading) {
	for who, asked := range v.asked(p) {
		c := p.classOf(v, file, asked)
		rule := c.set.Match(path)

		reading := Reading{Signal: v.name(p, who), Says: stanceNames[robotstxt.Silent], Acts: acts}
		switch {
		case c.set == nil || c.silences(path):
		case rule != nil:
			reading.Says = stanceNames[rule.Stance]
			reading.Rule = rule.Text
			reading.Line = int(rule.Line)
		case v.byGroup:
			reading.Says = stanceNames[robotstxt.Allow]
		}
		all = append(all, reading)
	}
	return all
}

var whyUnknown = [...]string{
	noCapture:        "the index has no capture of this origin",
	noEarlierCapture: "every capture of this origin is later",
	unreachable:      "every fetch up to then failed",
	tooOld:           "the newest capture is older than max_age",
	invalidURL:       "this is not an http or https URL",
	invalidTime:      "the page has no time of retrieval",
}

// why names the signals that the policy acts on and that were not checked, if the row is kept.
func (j *judge) why(f *finding, e *Explanation) string {
	why := j.mainReason(f, e)
	unchecked := j.signals & outside &^ e.Checked
	if f.cause != byNothing || unchecked == 0 {
		return why
	}
	return why + "; not checked: " + strings.Join(unchecked.Names(), ", ")
}

func (j *judge) mainReason(f *finding, e *Explanation) string {
	v := &e.Verdict
	acted := strings.Join(j.signals.Names(), ", ")
	refusing := strings.Join(f.refusing.Names(), ", ")
	refusedInVain := fmt.Sprintf("this path is disallowed by %s, but the policy acts only on %s", refusing, acted)
	switch {
	case f.cause == byKeepOverride || f.cause == byDropOverride:
		return fmt.Sprintf("an override outranks every signal (reference: %q)", v.Rule)
	case f.cause.isSignal() && voices[f.cause-bySignal].hear != nil:
		i := slices.IndexFunc(e.Signals, func(r Reading) bool { return r.Signal == v.DecidedBy })
		source := e.Signals[i].Source
		return fmt.Sprintf("%s refuses this page in the %s, and the policy acts on it", v.DecidedBy, source)
	case f.cause.isSignal():
		return fmt.Sprintf("%s disallows this path on line %d, and the policy acts on it", v.DecidedBy, v.Line)
	case f.cause == byContested:
		return "the next capture would decide otherwise, and on_contested is drop"
	case f.cause == byNone:
		return fmt.Sprintf("no signal that the policy acts on (%s) speaks, and on_none is drop", acted)
	case f.cause == byUnknown:
		return whyUnknown[f.reason] + ", and on_unknown is drop"
	case f.cause == byNoAllowRule:
		return "no explicit Allow or yes covers this path, and require_allow_rule is set"
	case f.refusing&outside != 0:
		return refusedInVain
	case f.basis == noBasis && f.consulted == onLatest:
		return whyUnknown[f.reason] + ", and the latest capture does not drop this path"
	case f.basis == noBasis && f.grade == rows.NotNeeded:
		return "the page is older than every signal in robots.txt that the policy acts on"
	case f.basis == noBasis:
		return whyUnknown[f.reason] + ", and on_unknown is keep"
	case f.reason == noRobotsFile:
		return "the site had no robots.txt"
	case f.refusing != 0:
		return refusedInVain
	case f.tokens != 0:
		return "the token does not disallow this path, and outranks the vendors that do"
	}
	return fmt.Sprintf("no signal that the policy acts on (%s) disallows this path", acted)
}
