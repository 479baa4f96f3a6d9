package origincache

import (
	"github.com/robotsieve/robotsieve/internal/ruleset"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// A file is all that a verdict needs of a capture, but for its time. Many captures share one.
type file struct {
	// usual is the match for "/". Unless varies is set, it is that for every path but /robots.txt.
	usual *policy.Match
	// outcome is the same only for files with the same usual match and answer. It is never 0.
	outcome uint32
	varies  bool
	answer  policy.Answer
	// prefilter clears paths that have the usual match even so.
	prefilter ruleset.Prefilter
	extract   robotsindex.Extract
}

func (f *file) hash() uint64 {
	return f.extract.Hash[0] + (uint64(f.answer.Status)<<8|uint64(f.answer.Notes))*spread
}

// sameAs does not ask which segment of the index an extract lies in.
func (f *file) sameAs(other *file) bool {
	return f.extract.Hash == other.extract.Hash && f.answer == other.answer
}

// isUsualFor is false for some paths that have the usual match all the same. The path must not be /robots.txt.
func (f *file) isUsualFor(path string) bool { return !f.varies || f.prefilter.Clears(path) }

// outcomeOf takes the id of a file, or 0 for none, whose outcome is 0. It also reports whether that holds for a path.
func (t *table) outcomeOf(id uint32, path string) (outcome uint64, holds bool) {
	if id == 0 {
		return 0, true
	}
	f := t.file(id)
	return uint64(f.outcome), f.isUsualFor(path)
}

// intern returns the id of a capture's file, or 0 if the table has no room for it.
func (v *evidence) intern(c *robotsindex.Capture) uint32 {
	last := &v.interned
	if v.internedID != 0 && c.SameFile(last) && c.Status == last.Status && c.Notes == last.Notes {
		return v.internedID
	}

	f := file{
		extract: v.history.Extract(c, v.decider.needs.Wildcard),
		answer:  policy.FetchOf(c, 0).Answer,
	}
	id := v.table.findFile(&f)
	if id == 0 {
		v.summarize(&f)
	}
	// What was read from a damaged index must not serve another goroutine.
	if id == 0 && v.err() == nil {
		id = v.allocator.addFile(&f)
	}
	v.interned = *c
	v.internedID = id
	return id
}

// summarize fills in what spares most rows the file's rules.
func (v *evidence) summarize(f *file) {
	rules, length := v.parse(f.extract)
	f.usual, f.outcome = v.table.outcomes.intern(outcome{rules.Match("/"), f.answer})

	var last *robotstxt.RuleSet
	for set := range rules.Sets() {
		if set == nil || set == last {
			continue
		}
		last = set
		packed := ruleset.Set(set.Packed())
		f.varies = f.varies || !packed.Uniform()
		f.prefilter.Add(packed)
	}
	if f.varies && length >= longExtract && v.err() == nil {
		v.decider.rules.putRobots(f.extract, rules, length)
	}
}

// longExtract is the length from which it costs less to keep a file's rules than to parse them again for some paths.
const longExtract = 512

// parse returns rules that hold until the next call, and the length of their text.
func (v *evidence) parse(extract robotsindex.Extract) (*policy.Rules, int) {
	text := v.history.Text(extract)
	v.allocator.parsed.Reset(text)
	v.allocator.rules.Reset(v.decider.policy, &v.allocator.parsed)
	return &v.allocator.rules, len(text)
}

// matchFile takes the ID of a policy.Fetch.
func (v *evidence) matchFile(id uint32) *policy.Match {
	if id&indexID != 0 {
		extract := v.history.Extract(&v.fromIndex[id&^indexID], v.decider.needs.Wildcard)
		return v.matchRules(extract)
	}

	f := v.table.file(id)
	if f.isUsualFor(v.path) && !isRobotsFile(v.path) {
		return f.usual
	}
	return v.matchRules(f.extract)
}

func (v *evidence) matchRules(extract robotsindex.Extract) *policy.Match {
	recent := &v.allocator.recentRules[extract.Hash[0]%recentRuleCount]
	if recent.rules == nil || recent.hash != extract.Hash {
		recent.hash = extract.Hash
		recent.rules = v.decider.rules.robots(extract)
	}
	if recent.rules == nil {
		rules, length := v.parse(extract)
		if v.err() != nil {
			return new(rules.Match("/")) // no answer counts any more
		}
		recent.rules = v.decider.rules.putRobots(extract, rules, length)
	}

	v.matchRoom = recent.rules.Match(robotstxt.NewPath(v.path))
	return &v.matchRoom
}

// isRobotsFile reports whether a path is the one that no rule covers. It seldom has to bring it to its normal form.
func isRobotsFile(path string) bool {
	const name = "/robots.txt"
	return len(path) >= len(name) && (path[1] == 'r' || path[1] == '%') && robotstxt.NewPath(path) == name
}
