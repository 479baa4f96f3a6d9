package policy

// This file turns the evidence on one URL into a decision.

import (
	"cmp"

	"github.com/robotsieve/robotsieve/internal/overrides"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// A Row is one URL to decide.
type Row struct {
	// Origin is in normal form, and empty for an invalid URL. Path is as the URL has it.
	Origin, Path string
	Time         RowTime
	// Page is the row's own fetch, if the corpus holds its headers and meta tags. Otherwise it is nil.
	Page *robotsindex.Page
}

// RowTime is when a page was fetched.
type RowTime struct {
	// Seconds count from 1970, and mean nothing unless Known is set.
	Seconds int64
	Known   bool
	// Assumed is set for a time that was given to a row that had none.
	Assumed bool
}

func (t RowTime) basis() basis {
	if t.Assumed {
		return onAssumed
	}
	return onRetrieval
}

// A Result is a decision, with what differs from row to row.
type Result struct {
	Decision
	// Fetch and Twin are of the capture that the decision rests on, if it has one.
	Fetch Fetch
	Twin  Twin
}

// An Evaluator applies a policy to one URL after another, on one goroutine.
type Evaluator struct {
	policy   *Policy
	evidence Evidence
	asOf     int64
	// holds says which evidence outside robots.txt the index may have.
	holds holdings

	expired  []choice     // see choose
	gathered pageEvidence // room for readOutside
	matches  overrides.Matches
	fault    error
}

// NewEvaluator takes the index that the evidence comes from, and a history of it.
func (p *Policy) NewEvaluator(evidence Evidence, index *robotsindex.Index, history *robotsindex.History) *Evaluator {
	return &Evaluator{policy: p, evidence: evidence, asOf: p.AsOf(history), holds: holdingsOf(index)}
}

// Err returns any fault that was met in what the evidence gave.
func (e *Evaluator) Err() error { return e.fault }

// TakeMatched lists the overrides that have applied to a row since the last call, by their places in Overrides.
func (e *Evaluator) TakeMatched() []int32 { return e.matches.Take() }

// Evaluate sets r to the result for a row, which is the one that the evidence is about.
func (e *Evaluator) Evaluate(row *Row, r *Result) {
	// The signals outside robots.txt are read first, since they bear on on_none and require_allow_rule.
	var then, now outsideResult
	hasOutside := e.holds.any || row.Page != nil
	if hasOutside {
		e.readOutside(row, &then, &now)
	}

	latestIsOld := e.byRobotsTxt(row, &then, &now, r)
	if hasOutside {
		applyOutside(&then, &now, r)
	}
	if e.policy.overrides != nil && row.Origin != "" {
		e.applyOverrides(row, r)
	}

	if !r.Keeps() {
		return
	}
	if !e.policy.atLatest && e.policy.isBeforeHorizon(row.Time) {
		r.grade = NotNeeded
	}
	if latestIsOld {
		r.grade = Stale
	}
}

// byRobotsTxt reports whether the site's latest capture was consulted, and is too old to tell today's wishes.
func (e *Evaluator) byRobotsTxt(row *Row, then, now *outsideResult, r *Result) (latestIsOld bool) {
	switch {
	case row.Origin == "":
		e.unknown(invalidURL, then, r)
		return false
	case !e.policy.atRetrieval:
		return e.byLatest(row, now, r)
	case !row.Time.Known:
		e.unknown(invalidTime, then, r)
	default:
		e.byTime(row.Time.Seconds, row.Time.basis(), then, r)
	}
	if !e.policy.atLatest {
		return false
	}

	var byLatest Result
	latestIsOld = e.byLatest(row, now, &byLatest)
	r.addLatest(&byLatest)
	return latestIsOld
}

// addLatest lets the latest capture drop a row that the one in effect at its retrieval does not.
func (r *Result) addLatest(now *Result) {
	refusing := r.refusing | now.refusing
	expired := r.expired || now.expired
	grade := cmp.Or(r.grade, now.grade)
	consulted := cmp.Or(r.consulted, now.consulted)

	// A refusal says more than the lack of an answer does.
	if !r.cause.isRefusal() && now.cause.isRefusal() || r.Keeps() && !now.Keeps() {
		*r = *now
	}
	r.consulted = cmp.Or(r.basis, consulted)
	r.grade = grade
	r.refusing = refusing
	r.expired = expired && !r.cause.isRefusal()
}

// byLatest decides by the latest capture, which is stale if even that is much older than the row.
func (e *Evaluator) byLatest(row *Row, outside *outsideResult, r *Result) (isOld bool) {
	e.byTime(e.asOf, onLatest, outside, r)
	if r.basis == noBasis {
		return false
	}

	newest := e.addNewerTwins(outside, r)
	if row.Time.Known && e.policy.exceeds(row.Time.Seconds-newest, staleLimit) {
		r.grade = Stale
	}
	return e.policy.exceeds(e.asOf-newest, latestStaleLimit)
}

// addNewerTwins lets a twin drop the row if the site has moved there: its latest capture is much newer than r's.
// It returns the time of the newest capture that it has seen.
func (e *Evaluator) addNewerTwins(outside *outsideResult, r *Result) (newest int64) {
	own := r.Fetch.Time
	newest = own
	if !e.policy.exceeds(e.asOf-own, movedLimit) {
		return newest
	}

	for _, twin := range e.policy.twins {
		c := e.chooseAt(Address{Twin: twin}, e.asOf, onLatest)
		if c.basis == noBasis {
			continue
		}
		newest = max(newest, c.fetch.Time)
		if !e.policy.exceeds(c.fetch.Time-own, movedLimit) {
			continue
		}

		var other Result
		e.byCapture(&c, e.asOf, outside, &other)
		refusing := r.refusing | other.refusing
		if other.cause.isRefusal() && !r.cause.isRefusal() {
			*r = other
		}
		r.refusing = refusing
	}
	return newest
}

// byTime decides by the robots.txt that counts at one time.
func (e *Evaluator) byTime(time int64, b basis, outside *outsideResult, r *Result) {
	c := e.choose(robotsindex.RobotsTxt, time, b)
	if c.basis == noBasis {
		e.unknown(c.reason, outside, r)
	} else {
		e.byCapture(&c, time, outside, r)
	}

	for i := range e.expired {
		if !r.cause.isRefusal() && e.match(e.expired[i].fetch).cause.isRefusal() {
			r.expired = true
		}
	}
}

func (e *Evaluator) unknown(why reason, outside *outsideResult, r *Result) {
	*r = Result{}
	r.reason = why
	switch {
	case e.policy.dropUnknown:
		r.cause = byUnknown
	case e.policy.requireAllow && !outside.allows:
		r.cause = byNoAllowRule
	}
}

// byCapture decides by a capture that was chosen for a time.
func (e *Evaluator) byCapture(c *choice, time int64, outside *outsideResult, r *Result) {
	match := e.match(c.fetch)
	r.Decision = Decision{}
	r.Match = *match
	r.status = c.fetch.Answer.Status
	r.notes = c.fetch.Answer.Notes
	r.basis = c.basis
	r.consulted = c.basis
	r.grade = LaterOnly
	r.cause = e.causeOf(match, outside)
	r.Fetch = c.fetch
	r.Twin = c.address.Twin
	if c.basis == onLatest || c.fetch.Time > time {
		return
	}

	r.certainty = e.certaintyOf(c, time, outside, r.Keeps())
	r.grade = e.gradeOf(r.certainty, time-c.fetch.Time)
	isContested := c.basis == onRetrieval && r.certainty == contested
	if e.policy.dropContested && isContested && (r.cause == byNothing || r.cause == byNoAllowRule) {
		r.cause = byContested
	}
}

var noFileMatch = Match{reason: noRobotsFile}

func (e *Evaluator) match(f Fetch) *Match {
	if !f.Answer.HasFile {
		return &noFileMatch
	}
	return e.evidence.Match(f)
}

// causeOf applies on_none and require_allow_rule where no signal refuses.
func (e *Evaluator) causeOf(m *Match, outside *outsideResult) cause {
	p := e.policy
	switch {
	case m.cause != byNothing:
		return m.cause
	case p.dropNone && m.speaking&p.signals == 0 && !outside.speaks:
		return byNone
	case p.requireAllow && m.allowing&p.signals == 0 && !outside.allows:
		return byNoAllowRule
	}
	return byNothing
}

// certaintyOf tells how far a capture from before a time carries, given whether it keeps the row.
func (e *Evaluator) certaintyOf(c *choice, time int64, outside *outsideResult, keeps bool) certainty {
	if !e.policy.exceeds(time-c.fetch.Time, freshLimit) {
		return fresh
	}
	next, found := e.evidence.Next(c.address, time)
	if !found {
		return unconfirmed
	}
	if e.causeOf(e.match(next), outside).drops() == keeps {
		return contested
	}
	return confirmed
}

// gradeOf grades a capture that is so many seconds older than its row.
func (e *Evaluator) gradeOf(c certainty, age int64) Grade {
	switch {
	case c == fresh:
		return Fresh
	case c == confirmed:
		return Confirmed
	case e.policy.exceeds(age, staleLimit):
		return Stale
	case c == contested:
		return Contested
	}
	return Recent
}

// applyOverrides lets a licence or a takedown outrank every signal.
func (e *Evaluator) applyOverrides(row *Row, r *Result) {
	at := overrides.Time{Seconds: row.Time.Seconds, Known: row.Time.Known}
	entry := e.policy.overrides.Find(row.Origin, row.Path, at, &e.matches)
	if entry == nil {
		return
	}

	r.overruled = !entry.Drops && r.cause.isRefusal()
	r.cause = byKeepOverride
	if entry.Drops {
		r.cause = byDropOverride
	}
	r.rule = entry.Reference
	r.line = 0
}
