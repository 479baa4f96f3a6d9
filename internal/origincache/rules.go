package origincache

import (
	"github.com/maypok86/otter/v2"

	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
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
	length int // of the text
}

func newRuleCache(p *policy.Policy) *ruleCache {
	const overhead, growth = 1024, 4
	return &ruleCache{policy: p, parsed: otter.Must(&otter.Options[ruleKey, parsedFile]{
		MaximumWeight: ruleBytes,
		Weigher:       func(_ ruleKey, f parsedFile) uint32 { return uint32(overhead + growth*f.length) },
	})}
}

func (c *ruleCache) robotsRules(history *robotsindex.History, extract robotsindex.Extract) *policy.Rules {
	key := ruleKey{extract: extract.Hash}
	if known, found := c.parsed.GetIfPresent(key); found {
		return known.robots
	}

	text := history.Text(extract)
	rules := c.policy.RulesOf(robotstxt.Parse(text))
	// What was read from a damaged index must not serve another goroutine.
	if history.Err() == nil {
		c.parsed.Set(key, parsedFile{robots: rules, length: len(text)})
	}
	return rules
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
