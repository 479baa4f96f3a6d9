package origincache

import (
	"github.com/maypok86/otter/v2"

	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// ruleBytes bounds the parsed files that a Decider keeps.
const ruleBytes = 96 << 20

// A ruleCache holds parsed files. It is safe for concurrent use.
type ruleCache struct {
	policy *policy.Policy
	parsed *otter.Cache[ruleKey, parsedFile]
}

// A ruleKey names the extract of a robots.txt, or the body of a site file.
type ruleKey struct {
	extract [2]uint64
	body    [12]byte
	file    robotsindex.SiteFile
}

type parsedFile struct {
	robots *policy.Rules
	site   *policy.SiteRules
	length int // of the text, which is about that of the rules
}

func newRuleCache(p *policy.Policy) *ruleCache {
	const overhead = 512
	return &ruleCache{policy: p, parsed: otter.Must(&otter.Options[ruleKey, parsedFile]{
		MaximumWeight: ruleBytes,
		Weigher:       func(_ ruleKey, f parsedFile) uint32 { return uint32(overhead + f.length) },
	})}
}

// robots returns nil for rules that are not there.
func (c *ruleCache) robots(extract robotsindex.Extract) *policy.Rules {
	known, _ := c.parsed.GetIfPresent(ruleKey{extract: extract.Hash})
	return known.robots
}

// putRobots returns its copy of the rules.
func (c *ruleCache) putRobots(extract robotsindex.Extract, rules *policy.Rules, length int) *policy.Rules {
	kept := rules.Clone()
	c.parsed.Set(ruleKey{extract: extract.Hash}, parsedFile{robots: kept, length: length})
	return kept
}

func (c *ruleCache) siteRules(
	history *robotsindex.History, file robotsindex.SiteFile, capture *robotsindex.Capture,
) (*policy.SiteRules, error) {
	key := ruleKey{body: history.BodyHash(capture), file: file}
	if known, found := c.parsed.GetIfPresent(key); found {
		return known.site, nil
	}

	body := history.Body(capture)
	rules, err := c.policy.SiteRulesOf(file, body)
	if err == nil && history.Err() == nil {
		c.parsed.Set(key, parsedFile{site: rules, length: len(body)})
	}
	return rules, err
}
