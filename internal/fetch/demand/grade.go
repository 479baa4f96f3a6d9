package demand

import (
	"cmp"
	"math"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

const (
	staleAfter = policy.StaleDays * timeparse.Day
	// endOfTime is later than any capture, and leaves room for arithmetic.
	endOfTime = math.MaxInt64 / 2
)

// A grader says what evidence the index has of one file of one origin at a time.
// No answer counts until fault has returned nil.
type grader struct {
	needs   *policy.Needs
	history *robotsindex.History // nil if there is no index
	known   bool                 // whether the index has any fetch of the file
	// siteFile is the file that is graded, or nil for robots.txt.
	siteFile *robotsindex.SiteFile
}

func newGrader(needs *policy.Needs, index *robotsindex.Index) grader {
	g := grader{needs: needs}
	if index != nil {
		g.history = index.NewHistory(needs.BlockedFails)
	}
	return g
}

func (g *grader) release() {
	if g.history != nil {
		g.history.Release()
	}
}

func (g *grader) fault() error {
	if g.history == nil {
		return nil
	}
	return g.history.Err()
}

func (g *grader) load(origin string) {
	switch {
	case g.history == nil:
		g.known = false
	case g.siteFile == nil:
		g.known = g.history.Load(robotsindex.NewOrigin(origin))
	default:
		g.known = g.history.LoadFile(robotsindex.NewOrigin(origin), *g.siteFile)
	}
}

// newest passes over the captures after the policy's as_of, which are the latest for no row.
func (g *grader) newest() int64 {
	var c robotsindex.Capture
	if !g.known || !g.history.InEffect(cmp.Or(g.needs.AsOf, endOfTime), &c) {
		return provider.Never
	}
	return c.Time
}

// mayUseTwinAtLatest reports whether the origin has no latest capture, or one so old that the site may have moved.
// It is true under any max_age, since what a fetch adds moves the time at which ages are taken.
func (g *grader) mayUseTwinAtLatest(now int64) bool {
	if !g.needs.AtLatest {
		return false
	}
	return g.needs.MaxAge != math.MaxInt64 || g.newest() < cmp.Or(g.needs.AsOf, now)-policy.MovedAfter
}

func (g *grader) gradeAll(spans []span) []provider.Span {
	graded := make([]provider.Span, len(spans))
	for i, s := range spans {
		graded[i] = g.grade(s)
	}
	return graded
}

func (g *grader) grade(s span) provider.Span {
	graded := provider.Span{
		Rows:     s.rows,
		First:    s.first,
		Last:     s.last,
		InEffect: provider.Never,
		Grade:    provider.None,
	}

	var c robotsindex.Capture
	if g.known && g.history.InEffect(s.first, &c) {
		graded.InEffect = c.Time
		graded.Grade = g.worstUntil(c, s.last)
	}
	return graded
}

// worstUntil walks from a capture to a time. Each capture is at its worst in the last second in which it is in effect.
func (g *grader) worstUntil(c robotsindex.Capture, last int64) provider.Grade {
	worst := provider.Fresh
	for {
		var next robotsindex.Capture
		if !g.history.Next(c.Time, &next) {
			return min(worst, g.gradeAt(last, &c, nil))
		}

		worst = min(worst, g.gradeAt(min(last, next.Time-1), &c, &next))
		if next.Time > last {
			return worst
		}
		c = next
	}
}

// gradeAt grades a row by the capture in effect at its time, and by the one after, which may be nil.
func (g *grader) gradeAt(time int64, c, next *robotsindex.Capture) provider.Grade {
	age := time - c.Time
	switch {
	case age > g.needs.MaxAge:
		return provider.None
	case age <= policy.FreshFor:
		return provider.Fresh
	case next != nil && g.saySame(c, next):
		return provider.Good
	case age > staleAfter:
		return provider.Stale
	case next != nil:
		return provider.Contested
	}
	return provider.Good
}

// saySame reports whether two captures agree in every line that bears on the policy.
func (g *grader) saySame(a, b *robotsindex.Capture) bool {
	if a.SameFile(b) {
		return true
	}
	if g.siteFile != nil {
		return g.history.BodyHash(a) == g.history.BodyHash(b)
	}
	return g.history.Extract(a, g.needs.Wildcard).Hash == g.history.Extract(b, g.needs.Wildcard).Hash
}
