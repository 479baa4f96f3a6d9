package policy

import (
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/internal/when"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// freshFor is how long RFC 9309 lets a crawler keep a robots.txt.
const freshFor = when.Day

// A judge decides one row after another, on one goroutine.
type judge struct {
	*Decider
	*Policy
	history *robotsindex.History
	newest  int64 // the time at which the latest capture is looked for

	origin  robotsindex.Origin
	rawPath string
	path    robotstxt.Path     // once it is needed
	loaded  robotsindex.Origin // the origin that history is on
	hasAny  bool
	matched []int32
}

// A finding is a shape, with what differs from row to row.
type finding struct {
	shape
	capture robotsindex.Capture
	origin  string // of the capture
}

// newJudge leaves it to the caller to release the history.
func (d *Decider) newJudge() *judge {
	j := &judge{Decider: d, Policy: d.policy, history: d.index.NewHistory(d.policy.blockedFails)}
	switch {
	case j.asOf != nil:
		j.newest = *j.asOf
	case j.time != retrieval:
		j.newest = j.history.Newest()
	}
	return j
}

func (j *judge) normalPath() robotstxt.Path {
	if j.path == "" {
		j.path = robotstxt.NewPath(j.rawPath)
	}
	return j.path
}

// decide takes an empty origin for an invalid URL. The finding counts only if history has no error.
func (j *judge) decide(origin robotsindex.Origin, path string, time int64, timing Timing, f *finding) {
	j.origin, j.rawPath, j.path = origin, path, ""
	switch {
	case origin.Name == "":
		j.unknown(invalidURL, f)
		return
	case j.time == latest:
		j.at(j.newest, onLatest, f)
	case timing == NoTime:
		j.unknown(invalidTime, f)
	case timing == AssumedTime:
		j.at(time, onAssumed, f)
	default:
		j.at(time, onRetrieval, f)
	}
	if j.time == either {
		var now finding
		j.at(j.newest, onLatest, &now)
		refusing, expired := f.refusing|now.refusing, f.expired || now.expired
		// A refusal says more than the lack of an answer does.
		if !f.cause.isSignal() && now.cause.isSignal() || !f.cause.drops() && now.cause.drops() {
			*f = now
		}
		f.refusing, f.expired = refusing, expired && !f.cause.isSignal()
	}
	if j.overrides != nil {
		var entry *override
		if entry, j.matched = j.overrides.find(origin.Name, j.normalPath(), time, timing != NoTime, j.matched); entry != nil {
			if f.rule, f.cause, f.who = &entry.rule, byDropOverride, 0; entry.rule.Stance == robotstxt.Allow {
				f.cause, f.refusing = byKeepOverride, 0
			}
		}
	}
}

func (j *judge) unknown(why reason, f *finding) {
	if f.shape = (shape{reason: why}); j.dropUnknown {
		f.cause = byUnknown
	} else if j.requireAllow {
		f.cause = byNoAllowRule
	}
}

var twins = [...]func(string) string{
	weburl.SchemeTwin, weburl.WWWTwin, func(origin string) string { return weburl.SchemeTwin(weburl.WWWTwin(origin)) },
}

// at decides by the capture in effect at one time: the origin's own, or else a twin's.
func (j *judge) at(time int64, b basis, f *finding) {
	j.atOrigin(j.origin, time, b, f)
	for i := 0; f.basis == noBasis && i < len(j.twins); i++ {
		var other finding
		if j.atOrigin(robotsindex.NewOrigin(twins[j.twins[i]](j.origin.Name)), time, b, &other); other.basis != noBasis {
			other.twin, other.expired = uint8(j.twins[i]+1), f.expired && !other.cause.isSignal()
			*f = other
		}
		f.expired = f.expired || other.expired
	}
}

func (j *judge) atOrigin(origin robotsindex.Origin, time int64, b basis, f *finding) {
	if origin.Hash != j.loaded.Hash || origin.Name != j.loaded.Name {
		j.loaded, j.hasAny = origin, j.history.Load(origin)
	}
	if !j.hasAny {
		j.unknown(noCapture, f)
		return
	}
	found := j.history.InEffect(time, &f.capture)
	if !found || j.maxAge != nil && time-f.capture.Time > *j.maxAge {
		if !j.lookAhead(found, time, b, f) {
			return
		}
		if b == onRetrieval {
			b = onLookahead
		}
	}
	own := j.weigh(&f.capture, &f.shape)
	if f.basis, f.origin = b, origin.Name; b != onRetrieval {
		return
	}
	f.certainty = j.certainty(time, f, own)
	if j.dropContested && f.certainty == contested && (f.cause == byNothing || f.cause == byNoAllowRule) {
		f.cause = byContested
	}
}

// lookAhead finds a capture soon after time, or else gives f the reason why there is none in effect.
func (j *judge) lookAhead(hasOld bool, time int64, b basis, f *finding) bool {
	var next robotsindex.Capture
	switch {
	case b != onLatest && j.lookahead > 0 && j.history.Next(time, &next) && next.Time-time <= j.lookahead:
		f.capture = next
		return true
	case hasOld:
		j.weigh(&f.capture, &f.shape)
		expired := f.cause.isSignal()
		j.unknown(tooOld, f)
		f.expired = expired
	case j.history.Tried(time):
		j.unknown(unreachable, f)
	default:
		j.unknown(noEarlierCapture, f)
	}
	return false
}

func (j *judge) certainty(time int64, f *finding, own *rules) certainty {
	if time-f.capture.Time <= freshFor {
		return fresh
	}
	var next robotsindex.Capture
	if !j.history.Next(time, &next) {
		return stale
	}
	if next.SameFile(&f.capture) {
		return confirmed
	}
	if later := j.rulesOf(&next); later != own {
		var s shape
		if j.judge(later, j.normalPath(), &s); s.cause.drops() != f.cause.drops() {
			return contested
		}
	}
	return confirmed
}

// weigh sets s to what a capture says, and returns its rules.
func (j *judge) weigh(c *robotsindex.Capture, s *shape) *rules {
	if *s = (shape{reason: noRobotsFile, status: int32(c.Status), notes: c.Notes}); c.HasFile {
		s.reason = noToken
	}
	r, path := j.rulesOf(c), robotstxt.Path("")
	if r != nil {
		path = j.normalPath()
	}
	j.judge(r, path, s)
	return r
}

func (j *judge) rulesOf(c *robotsindex.Capture) *rules {
	extract := j.history.Extract(c, j.needsWildcard())
	if extract.Hash == [2]uint64{} {
		return nil
	}
	r := j.cache.get(extract.Hash)
	if r == nil {
		// What was compiled from a damaged index must not serve another goroutine.
		if r = j.compile(j.history.Text(extract)); j.history.Err() == nil {
			r.hash = extract.Hash
			j.cache.put(r)
		}
	}
	return r
}
