package policy

import (
	"cmp"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/internal/ruleset"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// freshFor is how long RFC 9309 lets a crawler keep a robots.txt.
const freshFor = timeparse.Day

const (
	staleAfter       = rows.StaleDays * timeparse.Day
	latestStaleAfter = rows.StaleLatestDays * timeparse.Day
	// movedAfter is how much newer a twin's latest capture must be than an origin's, to be consulted too.
	movedAfter = 90 * timeparse.Day
)

// A judge decides one row after another, on one goroutine.
type judge struct {
	*Decider
	*Policy
	history *robotsindex.History
	// These spare a row the comparing of the policy's time.
	needsLatest, latestOnly bool
	newest                  int64 // the time at which the latest capture is looked for

	subject // the row's own origin
	rawPath string
	path    robotstxt.Path     // once it is needed
	loaded  robotsindex.Origin // the origin that history is on
	hasAny  bool
	// latestIsOld is set if the newest capture of the row's origin and twins is too old to tell today's wishes.
	latestIsOld bool
	matches     overrideMatches
	// particular is set by whatever reads the path or the index, and so keeps a finding from being a precedent.
	particular bool
	// sieve, if not nil, cleared the path. The finding holds only for other paths that it clears.
	sieve *ruleset.Sieve

	// These are for the signals outside robots.txt.
	holds     holdings
	ownPage   *pagemeta.Reading // nil unless the corpus has pages
	annex     *annex            // of the slot, or nil
	then, now testimony         // at the row's retrieval, and at the latest time
	lenient   leniency          // at the time that is being judged
	dossier   dossier
	stored    robotsindex.Page // where the page that was last looked up came from, if isStored
	isStored  bool
	fault     error

	// These are nil for a judge that has no slots.
	clerk  *clerk
	briefs *briefs

	few        [windowSize]robotsindex.Capture
	unnumbered brief
	marked     exhibit // the last that was given a kind; the next is often of the same file
}

// A finding is a shape, with what differs from row to row.
type finding struct {
	shape
	capture exhibit
	origin  string // of the capture
	ofTwin  bool
}

// newJudge leaves it to the caller to release the history.
func (d *Decider) newJudge() *judge {
	j := &judge{Decider: d, Policy: d.policy, history: d.index.NewHistory(d.policy.blockedFails)}
	j.holds = d.holdings()
	j.needsLatest = j.time != retrieval
	j.latestOnly = j.time == latest
	switch {
	case j.asOf != nil:
		j.newest = *j.asOf
	case j.needsLatest:
		j.newest = j.history.Newest()
	}
	return j
}

// err returns any fault that was met in the index.
func (j *judge) err() error { return cmp.Or(j.history.Err(), j.fault) }

func (j *judge) normalPath() robotstxt.Path {
	j.particular = true
	if j.path == "" {
		j.path = robotstxt.NewPath(j.rawPath)
	}
	return j.path
}

// decide takes an empty origin for an invalid URL. The finding counts only if err returns nil.
func (j *judge) decide(origin robotsindex.Origin, path string, time int64, timing Timing, f *finding) {
	j.origin = origin
	j.rawPath = path
	j.path = ""
	j.latestIsOld = false
	f.ofTwin = false

	hasOutside := j.holds.any || j.ownPage != nil
	if hasOutside {
		j.hearOutside(time, timing)
	}
	j.lenient = j.then.leniency
	j.byRobotsTxt(time, timing, f)
	if hasOutside {
		j.applyOutside(f)
	}
	if j.overrides != nil && origin.Name != "" {
		j.applyOverrides(time, timing, f)
	}
	if !f.cause.drops() {
		j.gradeKept(time, timing, f)
	}
}

// gradeKept gives the grades that only a kept row can have.
func (j *judge) gradeKept(time int64, timing Timing, f *finding) {
	switch {
	case !j.needsLatest && timing != NoTime && time < j.Decider.horizon:
		f.grade = rows.NotNeeded
	case j.latestIsOld:
		f.grade = rows.Stale
	}
}

func (j *judge) byRobotsTxt(time int64, timing Timing, f *finding) {
	switch {
	case j.origin.Name == "":
		j.unknown(invalidURL, f)
		return
	case j.latestOnly:
		j.atLatest(time, timing, f)
	case timing == NoTime:
		j.unknown(invalidTime, f)
	case timing == AssumedTime:
		j.at(time, onAssumed, f)
	default:
		j.at(time, onRetrieval, f)
	}

	if j.needsLatest && !j.latestOnly {
		j.addLatest(time, timing, f)
	}
}

// atLatest decides by the latest capture, which is stale if even that is much older than the row.
func (j *judge) atLatest(time int64, timing Timing, f *finding) {
	j.lenient = j.now.leniency
	j.at(j.newest, onLatest, f)
	if f.basis == noBasis {
		return
	}

	newest := j.addNewerTwins(f)
	j.latestIsOld = j.newest-newest > latestStaleAfter
	if timing != NoTime && time-newest > staleAfter {
		f.grade = rows.Stale
	}
}

// addNewerTwins lets a twin drop the row if the site has moved there: its latest capture is much newer than f's.
// It returns the time of the newest capture of the origin and its twins.
func (j *judge) addNewerTwins(f *finding) (newest int64) {
	own := f.capture.Time
	newest = own
	if j.newest-own <= movedAfter || j.slot != nil && j.slot.flags&noNewerTwin != 0 && !f.ofTwin {
		return newest
	}

	for _, twin := range j.twins {
		var other finding
		j.atOrigin(&subject{origin: robotsindex.NewOrigin(twins[twin](j.origin.Name))}, j.newest, onLatest, &other)
		if other.basis == noBasis {
			continue
		}

		newest = max(newest, other.capture.Time)
		if other.capture.Time-own <= movedAfter {
			continue
		}
		refusing := f.refusing | other.refusing
		if other.cause.isSignal() && !f.cause.isSignal() {
			*f = other
			f.ofTwin = true
		}
		f.refusing = refusing
	}
	return newest
}

// addLatest lets the latest capture drop a row that the one in effect at its retrieval does not.
func (j *judge) addLatest(time int64, timing Timing, f *finding) {
	var now finding
	j.atLatest(time, timing, &now)
	refusing := f.refusing | now.refusing
	expired := f.expired || now.expired
	grade := cmp.Or(f.grade, now.grade)
	consulted := cmp.Or(f.consulted, now.consulted)

	// A refusal says more than the lack of an answer does.
	if !f.cause.isSignal() && now.cause.isSignal() || !f.cause.drops() && now.cause.drops() {
		*f = now
	}
	f.consulted = cmp.Or(f.basis, consulted)
	f.grade = grade
	f.refusing = refusing
	f.expired = expired && !f.cause.isSignal()
}

func (j *judge) applyOverrides(time int64, timing Timing, f *finding) {
	best := j.overrides.find(j.origin.Name, j.normalPath(), rowTime{time, timing != NoTime}, &j.matches)
	if best == nil {
		return
	}

	refused := f.cause.isSignal()
	f.rule = &best.rule
	f.cause = byDropOverride
	f.who = 0
	if best.rule.Stance == robotstxt.Allow {
		f.cause = byKeepOverride
		f.overruled = refused
	}
}

func (j *judge) unknown(why reason, f *finding) {
	f.shape = shape{reason: why}
	switch {
	case j.dropUnknown:
		f.cause = byUnknown
	case j.requireAllow:
		f.cause = byNoAllowRule
		j.relent(&f.shape)
	}
}

var twins = [...]func(string) string{
	weburl.SchemeTwin,
	weburl.WWWTwin,
	func(origin string) string { return weburl.SchemeTwin(weburl.WWWTwin(origin)) },
}

// at decides by the capture in effect at one time: the origin's own, or else a twin's.
func (j *judge) at(time int64, b basis, f *finding) {
	j.atOrigin(&j.subject, time, b, f)
	if j.slot != nil && j.slot.flags&twinless != 0 {
		return
	}

	for _, twin := range j.twins {
		if f.basis != noBasis {
			return
		}

		var other finding
		j.atOrigin(&subject{origin: robotsindex.NewOrigin(twins[twin](j.origin.Name))}, time, b, &other)
		if other.basis != noBasis {
			other.ofTwin = true
			other.expired = f.expired && !other.cause.isSignal()
			*f = other
		}
		f.expired = f.expired || other.expired
	}
}

func (j *judge) atOrigin(of *subject, time int64, b basis, f *finding) {
	if !j.hasFetches(of) {
		j.unknown(noCapture, f)
		return
	}

	found := j.inEffect(of, time, &f.capture)
	if !found || j.maxAge != nil && time-f.capture.Time > *j.maxAge {
		if !j.lookAhead(of, found, time, b, f) {
			return
		}
		if b == onRetrieval {
			b = onLookahead
		}
	}

	own := j.briefOf(&f.capture)
	j.weigh(own, &f.shape)
	f.basis = b
	f.consulted = b
	f.origin = of.origin.Name
	if b == onLatest || f.capture.Time > time {
		f.grade = rows.LaterOnly
		return
	}

	f.certainty = j.certaintyOf(of, time, f, own.rules)
	f.grade = gradeOf(f.certainty, time-f.capture.Time)
	isContested := b == onRetrieval && f.certainty == contested
	if j.dropContested && isContested && (f.cause == byNothing || f.cause == byNoAllowRule) {
		f.cause = byContested
	}
}

// gradeOf grades a capture that is so many seconds older than its row.
func gradeOf(c certainty, age int64) rows.Grade {
	switch {
	case c == fresh:
		return rows.Fresh
	case c == confirmed:
		return rows.Confirmed
	case age > staleAfter:
		return rows.Stale
	case c == contested:
		return rows.Contested
	}
	return rows.Recent
}

// lookAhead finds a capture soon after time, or else gives f the reason why there is none in effect.
func (j *judge) lookAhead(of *subject, hasOld bool, time int64, b basis, f *finding) bool {
	var next exhibit
	switch {
	case b != onLatest && j.lookahead > 0 && j.next(of, time, &next) && next.Time-time <= j.lookahead:
		f.capture = next
		return true
	case hasOld:
		j.weigh(j.briefOf(&f.capture), &f.shape)
		expired := f.cause.isSignal()
		j.unknown(tooOld, f)
		f.expired = expired
	case j.tried(of, time):
		j.unknown(unreachable, f)
	default:
		j.unknown(noEarlierCapture, f)
	}
	return false
}

// certaintyOf tells how far the capture in effect at time carries.
func (j *judge) certaintyOf(of *subject, time int64, f *finding, own *rules) certainty {
	if time-f.capture.Time <= freshFor {
		return fresh
	}

	var next exhibit
	switch {
	case !j.next(of, time, &next):
		return unconfirmed
	case next.sameFile(&f.capture):
		return confirmed
	}

	later := j.briefOf(&next)
	if later.rules == own {
		return confirmed
	}

	var s shape
	j.weigh(later, &s)
	if s.cause.drops() != f.cause.drops() {
		return contested
	}
	return confirmed
}

func (j *judge) rulesOf(extract robotsindex.Extract) *rules {
	if extract.Hash == [2]uint64{} {
		return nil
	}
	if r := j.cache.get(extract.Hash); r != nil {
		return r
	}

	text := j.history.Text(extract)
	// What was read from a damaged index must not serve another goroutine.
	if j.history.Err() != nil {
		return nil
	}
	return j.compile(text, extract.Hash, j.cache)
}
