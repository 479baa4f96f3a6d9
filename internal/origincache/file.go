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
	usual   *policy.Match
	varies  bool
	hasBody bool
	notes   robotstxt.Notes
	status  int16
	// prefilter clears paths that have the usual match even so.
	prefilter ruleset.Prefilter
	extract   robotsindex.Extract
}

func (f *file) hash() uint64 {
	return f.extract.Hash[0] + (uint64(f.status)<<8|uint64(f.notes))*spread
}

// sameAs does not ask which segment of the index an extract lies in.
func (f *file) sameAs(other *file) bool {
	return f.extract.Hash == other.extract.Hash && f.status == other.status &&
		f.notes == other.notes && f.hasBody == other.hasBody
}

// intern returns the id of a capture's file, or 0 if the table has no room for it.
func (v *evidence) intern(c *robotsindex.Capture) uint32 {
	last := &v.interned
	if v.internedID != 0 && c.SameFile(last) && c.Status == last.Status && c.Notes == last.Notes {
		return v.internedID
	}

	f := file{
		extract: v.history.Extract(c, v.decider.needs.Wildcard),
		status:  int16(c.Status),
		notes:   c.Notes,
		hasBody: c.HasFile,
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
	parsed := &v.allocator.parsed
	parsed.Reset(v.history.Text(f.extract))
	rules := v.decider.policy.RulesOf(parsed)
	f.usual = v.allocator.internMatch(rules.Match("/"))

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
}

// matchFile takes the ID of a policy.Fetch.
func (v *evidence) matchFile(id uint32) *policy.Match {
	if id&indexID != 0 {
		extract := v.history.Extract(&v.fromIndex[id&^indexID], v.decider.needs.Wildcard)
		return v.matchRules(extract)
	}

	f := v.table.file(id)
	if (!f.varies || f.prefilter.Clears(v.path)) && !isRobotsFile(v.path) {
		return f.usual
	}
	return v.matchRules(f.extract)
}

func (v *evidence) matchRules(extract robotsindex.Extract) *policy.Match {
	recent := &v.allocator.recentRules[extract.Hash[0]%recentRuleCount]
	if recent.rules == nil || recent.hash != extract.Hash {
		recent.rules = v.decider.rules.robotsRules(v.history, extract)
		recent.hash = extract.Hash
	}
	v.matchRoom = recent.rules.Match(robotstxt.NewPath(v.path))
	if v.err() != nil {
		recent.rules = nil
	}
	return &v.matchRoom
}

// isRobotsFile reports whether a path is the one that no rule covers. It seldom has to bring it to its normal form.
func isRobotsFile(path string) bool {
	const name = "/robots.txt"
	return len(path) >= len(name) && (path[1] == 'r' || path[1] == '%') && robotstxt.NewPath(path) == name
}
