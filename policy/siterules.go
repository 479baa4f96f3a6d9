package policy

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// siteRules is what one policy needs of a tdmrep.json or of an ai.txt.
type siteRules struct {
	tdmrep pagemeta.TDMRep
	aiTxt  *robotstxt.RuleSet // nil if the file has no group for the agent or for all
}

type siteKey struct {
	hash [12]byte
	file robotsindex.SiteFile
}

// siteCacheBytes bounds the parsed site files that a Decider keeps.
const siteCacheBytes = 64 << 20

// A siteCache holds parsed site files, and forgets them all when it is full.
type siteCache struct {
	mu    sync.RWMutex
	rules map[siteKey]*siteRules
	size  int
}

func (c *siteCache) get(key siteKey) *siteRules {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.rules[key]
}

func (c *siteCache) put(key siteKey, rules *siteRules, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rules == nil || c.size+size > siteCacheBytes {
		c.rules = map[siteKey]*siteRules{}
		c.size = 0
	}
	c.rules[key] = rules
	c.size += size
}

// siteRulesOf returns nil for a capture without a file.
func (j *judge) siteRulesOf(file robotsindex.SiteFile, c *robotsindex.Capture) *siteRules {
	if !c.HasFile {
		return nil
	}
	key := siteKey{j.history.BodyHash(c), file}
	if rules := j.siteCache.get(key); rules != nil {
		return rules
	}

	body := robotstxt.Clip(j.history.Body(c))
	rules, err := j.parseSiteFile(file, body)
	if err != nil {
		j.fault = fmt.Errorf("the index's %s for %s: %w", file.Path(), j.origin.Name, err)
	}
	// What was parsed from a damaged index must not serve another goroutine.
	if j.err() == nil {
		const overhead, growth = 256, 4
		j.siteCache.put(key, rules, overhead+growth*len(body))
	}
	return rules
}

// parseSiteFile should not fail, since to the index a body that does not parse is no file.
func (p *Policy) parseSiteFile(file robotsindex.SiteFile, body []byte) (*siteRules, error) {
	if file == robotsindex.AITxt {
		return &siteRules{aiTxt: robotstxt.Parse(body).CrawlRules(cmp.Or(p.agent, robotstxt.Wildcard))}, nil
	}
	tdmrep, err := pagemeta.ParseTDMRep(body)
	return &siteRules{tdmrep: tdmrep}, err
}
