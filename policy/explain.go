package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// Explanation is a verdict with its evidence.
type Explanation struct {
	URL    string    `json:"url"`
	At     time.Time `json:"at,omitzero"`
	Policy string    `json:"policy"`
	Verdict
	Why     string    `json:"why"`
	Signals []Reading `json:"signals"`
	// Capture is the one used, and RobotsTxt its file.
	Capture   *Capture `json:"capture"`
	RobotsTxt string   `json:"robots_txt,omitempty"`
	// Captures are all of the page's own origin, oldest first.
	Captures []Capture `json:"captures"`
}

// Reading is what one signal, or one token of it, says about a path.
type Reading struct {
	Signal string `json:"signal"`
	Says   string `json:"says"`
	// Acts is set if a refusal by this signal drops the row.
	Acts bool   `json:"acts"`
	Rule string `json:"rule,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Capture is a fetch of an origin's robots.txt.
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
	j, f := d.decideOne(url, fetched)
	defer j.history.Release()
	e := &Explanation{URL: url, At: fetched.UTC(), Policy: d.policy.name, Verdict: d.verdict(f), Signals: []Reading{}, Captures: []Capture{}}
	if f.basis != noBasis {
		j.history.Load(robotsindex.NewOrigin(f.origin))
		capture, body := j.describe(&f.capture)
		capture.Used = true
		e.Capture, e.RobotsTxt, e.Signals = &capture, string(body), j.readings(j.compile(body), j.normalPath())
	}
	if j.origin.Name != "" && j.history.Load(j.origin) {
		for _, c := range j.history.All() {
			capture, _ := j.describe(&c)
			capture.Used = f.basis != noBasis && c == f.capture
			e.Captures = append(e.Captures, capture)
		}
	}
	e.Why = j.why(f, &e.Verdict)
	if err := j.history.Err(); err != nil {
		return nil, err
	}
	return e, nil
}

func (j *judge) describe(c *robotsindex.Capture) (Capture, []byte) {
	described := Capture{Time: time.Unix(c.Time, 0).UTC(), Status: c.Status, Outcome: "no_file", Failure: c.Failure(), Notes: c.Notes.Names()}
	var body []byte
	if c.HasFile {
		body = j.history.Body(c)
		described.Outcome, described.SHA256 = "file", storage.SumOf(body).SHA256
		body = robotstxt.Clip(body) // an older index holds UTF-16 as it came
	} else if described.Failure != "" {
		described.Outcome = "failure"
	}
	for _, hop := range j.history.Chain(c) {
		h := Hop{URL: hop.URL, Status: hop.Status, Revisit: hop.Revisit, Source: hop.Source, Place: hop.Place}
		if hop.Source != "" {
			h.Time = time.Unix(hop.Time, 0).UTC()
		}
		described.Chain = append(described.Chain, h)
	}
	return described, body
}

func (p *Policy) readings(r *rules, path robotstxt.Path) (all []Reading) {
	add := func(name string, acts, named bool, rule *robotstxt.Rule) {
		reading := Reading{Signal: name, Says: stanceNames[stanceOf(rule)], Acts: acts}
		if rule != nil {
			reading.Rule, reading.Line = rule.Text, int(rule.Line)
		} else if named {
			reading.Says = stanceNames[robotstxt.Allow]
		}
		all = append(all, reading)
	}
	addTokens := func(signal Signals, c cause, tokens []string, classes []class) {
		for i, token := range tokens {
			var set *robotstxt.RuleSet
			if at := slices.IndexFunc(classes, func(c class) bool { return c.members&(1<<i) != 0 }); at >= 0 {
				set = classes[at].set
			}
			add(causeNames[c]+token, p.signals&signal != 0, set != nil, set.Match(path))
		}
	}
	add(causeNames[byToken], p.signals&Token != 0 && len(r.own) == 0, r.token != nil, r.token.Match(path))
	addTokens(Token, byOwnToken, p.ownTokens, r.own)
	add(causeNames[byContentUsage], p.signals&ContentUsage != 0, false, r.usageRule(path))
	add(causeNames[byContentSignal], p.signals&ContentSignal != 0, false, r.signal.Match(path))
	addTokens(Vendors, byVendor, p.vendors, r.vendors)
	addTokens(Crawlers, byCrawler, p.crawlers, r.crawlers)
	return all
}

var whyUnknown = [...]string{
	noCapture: "the index has no capture of this origin", noEarlierCapture: "every capture of this origin is later",
	unreachable: "every fetch up to then failed", tooOld: "the newest capture is older than max_age",
	invalidURL: "this is not an http or https URL", invalidTime: "the page has no time of retrieval",
}

func (j *judge) why(f *finding, v *Verdict) string {
	acted := strings.Join(j.signals.Names(), ", ")
	switch {
	case f.cause == byKeepOverride || f.cause == byDropOverride:
		return fmt.Sprintf("an override outranks every signal (reference: %q)", v.Rule)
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
	case f.basis == noBasis:
		return whyUnknown[f.reason] + ", and on_unknown is keep"
	case f.reason == noRobotsFile:
		return "the site had no robots.txt"
	case f.refusing != 0:
		return fmt.Sprintf("this path is disallowed by %s, but the policy acts only on %s", strings.Join(f.refusing.Names(), ", "), acted)
	}
	return fmt.Sprintf("no signal that the policy acts on (%s) disallows this path", acted)
}

// Period is a stretch of captures of one origin that all came to the same.
type Period struct {
	Origin string `json:"origin"`
	// Capture is the first of them.
	Capture
	Last     time.Time `json:"last_captured_at"`
	Captures int       `json:"captures"`
	// Home is the ruling on the path "/" by this capture alone. A failure has none.
	Home *Ruling `json:"home,omitempty"`
	// Added and Removed are the lines that differ from the file before, comments and blank lines aside.
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// Timeline tells how a site's robots.txt changed. A bare host stands for its
// http and https origins, with and without www.
func (d *Decider) Timeline(site string) ([]Period, error) {
	bare := !strings.Contains(site, "://")
	url := site
	if bare {
		url = "https://" + strings.TrimSpace(site)
	}
	origin, _, ok := weburl.Split(url)
	if !ok {
		return nil, fmt.Errorf("%q is neither a host nor an http or https origin", site)
	}
	j := d.newJudge()
	defer j.history.Release()
	j.path = "/"
	periods := j.periods(origin, []Period{})
	for i := 0; bare && i < len(twins); i++ {
		periods = j.periods(twins[i](origin), periods)
	}
	return periods, j.history.Err()
}

func (j *judge) periods(origin string, periods []Period) []Period {
	j.history.Load(robotsindex.NewOrigin(origin))
	var before []string
	for i, c := range j.history.All() {
		capture, body := j.describe(&c)
		if i > 0 {
			if last := &periods[len(periods)-1]; last.Outcome == capture.Outcome && last.SHA256 == capture.SHA256 && last.Status == capture.Status {
				last.Last, last.Captures = capture.Time, last.Captures+1
				continue
			}
		}
		period := Period{Origin: origin, Capture: capture, Last: capture.Time, Captures: 1}
		if capture.Failure == "" {
			var s shape
			j.weigh(&c, &s)
			s.basis = onRetrieval
			lines := statements(body)
			period.Home, period.Added, period.Removed, before = new(j.ruling(&s)), without(lines, before), without(before, lines), lines
		}
		periods = append(periods, period)
	}
	return periods
}

func statements(body []byte) (lines []string) {
	for _, line := range robotstxt.Lines(string(body)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// without takes out of lines one occurrence of each of others.
func without(lines, others []string) (rest []string) {
	counts := map[string]int{}
	for _, line := range others {
		counts[line]++
	}
	for _, line := range lines {
		if counts[line]--; counts[line] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}
