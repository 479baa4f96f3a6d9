package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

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

// Original is a page of which the explained one is an archived copy.
type Original struct {
	URL  string    `json:"url"`
	At   time.Time `json:"at,omitzero"`
	Keep bool      `json:"keep"`
	Why  string    `json:"why"`
	// NoEvidence is set if no capture was consulted.
	NoEvidence bool `json:"no_evidence"`
	// Used is set if the explanation's verdict and evidence are this page's.
	Used bool `json:"used,omitempty"`
}

// Explain is Decide with the evidence.
func (d *Decider) Explain(url string, fetched time.Time) (*Explanation, error) {
	history := d.index.NewHistory(d.policy.blockedFails)
	defer history.Release()
	all, used, err := d.evaluateWithOriginals(history, TimedURL{url, timeOf(fetched)})
	if err != nil {
		return nil, err
	}

	var chosen *Explanation
	var originals []Original
	for i, v := range all {
		e := v.explain()
		if err := v.err(); err != nil {
			return nil, err
		}
		if i == used {
			chosen = e
		}
		if i > 0 {
			originals = append(originals, Original{e.URL, e.At, e.Keep, e.Why, e.NoEvidence, i == used})
		}
	}

	if used > 0 {
		chosen.Why = fmt.Sprintf("it is a copy of %s, where %s", chosen.URL, chosen.Why)
	}
	chosen.URL = url
	chosen.At = fetched.UTC() // with its fraction of a second
	chosen.Originals = originals
	return chosen, nil
}

func (v *evaluation) explain() *Explanation {
	p := v.evaluator.policy
	history := v.evidence.history
	r := &v.result
	e := &Explanation{
		URL:        v.page.URL,
		Policy:     p.name,
		Verdict:    v.verdict(),
		NoEvidence: r.grade == NoEvidence,
		Signals:    []Reading{},
		Captures:   []Capture{},
	}
	if v.row.Time.Known {
		e.At = time.Unix(v.row.Time.Seconds, 0).UTC()
	}

	var used robotsindex.Capture
	if r.basis != noBasis {
		used = v.evidence.captures[r.Fetch.ID]
		v.evidence.Has(Address{Twin: r.Twin})
		capture, body := describe(history, &used)
		capture.Used = true
		e.Capture = &capture
		e.RobotsTxt = string(body)
		e.Signals = p.readings(robotstxt.Parse(body), robotstxt.NewPath(v.row.Path))
	}
	if v.row.Origin != "" && v.evidence.Has(Address{}) {
		for _, c := range history.All() {
			capture, _ := describe(history, &c)
			capture.Used = r.basis != noBasis && c == used
			e.Captures = append(e.Captures, capture)
		}
	}

	e.Signals = append(e.Signals, v.outsideReadings()...)
	e.Why = p.why(&v.own.Decision, e)
	return e
}

// describe takes a capture of the address that the history is on, and also returns its file.
func describe(history *robotsindex.History, c *robotsindex.Capture) (Capture, []byte) {
	described := Capture{
		Time:    time.Unix(c.Time, 0).UTC(),
		Status:  c.Status,
		Outcome: "no_file",
		Failure: c.Failure(),
		Notes:   c.Notes.Names(),
	}

	var body []byte
	if c.HasFile {
		body = history.Body(c)
		described.Outcome = "file"
		described.SHA256 = storage.SumOf(body).SHA256
		body = robotstxt.Clip(body) // an older index holds UTF-16 as it came
	} else if described.Failure != "" {
		described.Outcome = "failure"
	}

	for _, hop := range history.Chain(c) {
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
	rules := p.rulesOf(file)
	hasOwnToken := len(rules.statements) > 0 && rules.statements[0].cause == byOwnToken
	for i := range signalTable {
		s := &signalTable[i]
		bit := Signals(1) << i
		acts := p.signals&^rules.outranked&bit != 0
		switch {
		case s.Outside:
		case bit == Token:
			all = append(all, p.readingsOf(s, acts && !hasOwnToken, file, path)...)
			all = append(all, p.readingsOf(&ownTokenSignal, acts, file, path)...)
		default:
			all = append(all, p.readingsOf(s, acts, file, path)...)
		}
	}
	return all
}

func (p *Policy) readingsOf(s *Signal, acts bool, file *robotstxt.File, path robotstxt.Path) (all []Reading) {
	for token, name := range s.asked(p) {
		st := p.statementTo(name, s, file)
		rule := st.rules.Match(path)

		reading := Reading{Signal: s.decidedBy(p, token), Says: stanceNames[robotstxt.Silent], Acts: acts}
		switch {
		case st.rules == nil || st.isSilencedOn(path):
		case rule != nil:
			reading.Says = stanceNames[rule.Stance]
			reading.Rule = rule.Text
			reading.Line = int(rule.Line)
		case s.byGroup:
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
func (p *Policy) why(d *Decision, e *Explanation) string {
	why := p.mainReason(d, e)
	unchecked := p.signals & outsideSignals &^ e.Checked
	if d.cause != byNothing || unchecked == 0 {
		return why
	}
	return why + "; not checked: " + strings.Join(unchecked.Names(), ", ")
}

func (p *Policy) mainReason(d *Decision, e *Explanation) string {
	v := &e.Verdict
	acted := strings.Join(p.signals.Names(), ", ")
	refusing := strings.Join(d.refusing.Names(), ", ")
	refusedInVain := fmt.Sprintf("this path is disallowed by %s, but the policy acts only on %s", refusing, acted)
	switch {
	case d.cause == byKeepOverride || d.cause == byDropOverride:
		return fmt.Sprintf("an override outranks every signal (reference: %q)", v.Rule)
	case d.cause == bySignal && signalTable[d.signal].Outside:
		i := slices.IndexFunc(e.Signals, func(r Reading) bool { return r.Signal == v.DecidedBy })
		source := e.Signals[i].Source
		return fmt.Sprintf("%s refuses this page in the %s, and the policy acts on it", v.DecidedBy, source)
	case d.cause.isRefusal():
		return fmt.Sprintf("%s disallows this path on line %d, and the policy acts on it", v.DecidedBy, v.Line)
	case d.cause == byContested:
		return "the next capture would decide otherwise, and on_contested is drop"
	case d.cause == byNone:
		return fmt.Sprintf("no signal that the policy acts on (%s) speaks, and on_none is drop", acted)
	case d.cause == byUnknown:
		return whyUnknown[d.reason] + ", and on_unknown is drop"
	case d.cause == byNoAllowRule:
		return "no explicit Allow or yes covers this path, and require_allow_rule is set"
	case d.refusing&outsideSignals != 0:
		return refusedInVain
	case d.basis == noBasis && d.consulted == onLatest:
		return whyUnknown[d.reason] + ", and the latest capture does not drop this path"
	case d.basis == noBasis && d.grade == NotNeeded:
		return "the page is older than every signal in robots.txt that the policy acts on"
	case d.basis == noBasis:
		return whyUnknown[d.reason] + ", and on_unknown is keep"
	case d.reason == noRobotsFile:
		return "the site had no robots.txt"
	case d.refusing != 0:
		return refusedInVain
	case d.tokens != 0:
		return "the token does not disallow this path, and outranks the vendors that do"
	}
	return fmt.Sprintf("no signal that the policy acts on (%s) disallows this path", acted)
}
