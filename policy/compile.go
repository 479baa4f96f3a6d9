package policy

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/robotstxt"
)

// rules is what one policy needs of one robots.txt.
type rules struct {
	token, usage, usageScope, signal *robotstxt.RuleSet
	own, vendors, crawlers           []class

	hash [2]uint64
	size int
	used atomic.Bool // since the cache last looked
}

// A class is the tokens of a list that stand in the same groups, and so need one match between them.
type class struct {
	set     *robotstxt.RuleSet
	members uint64
}

func classify(tokens []string, rulesOf func(string) *robotstxt.RuleSet) (classes []class) {
	for i, token := range tokens {
		set := rulesOf(token)
		if known := slices.IndexFunc(classes, func(c class) bool { return c.set == set }); known >= 0 {
			classes[known].members |= 1 << i
		} else if set != nil {
			classes = append(classes, class{set, 1 << i})
		}
	}
	return classes
}

func (p *Policy) needsWildcard() bool { return len(p.crawlers) > 0 || p.agent != "" }

func (p *Policy) compile(text []byte) *rules {
	file := robotstxt.Parse(text)
	r := &rules{token: file.Rules(robotstxt.PolicyToken), usage: file.ContentUsage(p.agent), signal: file.ContentSignal(p.agent),
		own: classify(p.ownTokens, file.Rules), vendors: classify(p.vendors, file.Rules), crawlers: classify(p.crawlers, file.CrawlRules)}
	if r.usage != nil && p.agent != "" {
		r.usageScope = file.UsageScope(p.agent)
	}
	sets := []*robotstxt.RuleSet{r.token, r.usage, r.usageScope, r.signal}
	for _, c := range slices.Concat(r.own, r.vendors, r.crawlers) {
		if !slices.Contains(sets, c.set) {
			sets = append(sets, c.set)
		}
	}
	r.size = 256
	for _, set := range sets {
		r.size += set.Size()
	}
	return r
}

const (
	cacheSlots = 1 << 17
	cacheWays  = 4
)

// A cache holds compiled rules within a bound on memory. Reading it takes no lock.
type cache struct {
	slots [cacheSlots]atomic.Pointer[rules]

	mu          sync.Mutex
	size, limit int
	hand        int
}

func (c *cache) ways(hash [2]uint64) []atomic.Pointer[rules] {
	return c.slots[hash[0]%(cacheSlots/cacheWays)*cacheWays:][:cacheWays]
}

func (c *cache) get(hash [2]uint64) *rules {
	ways := c.ways(hash)
	for i := range ways {
		if r := ways[i].Load(); r != nil && r.hash == hash {
			if !r.used.Load() {
				r.used.Store(true)
			}
			return r
		}
	}
	return nil
}

func (c *cache) put(r *rules) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.size > 0 && c.size+r.size > c.limit {
		c.hand = (c.hand + 1) % cacheSlots
		c.evictUnused(&c.slots[c.hand])
	}
	for ways, i := c.ways(r.hash), 0; ; i++ {
		if slot := &ways[i%cacheWays]; c.evictUnused(slot) {
			slot.Store(r)
			c.size += r.size
			return
		}
	}
}

// evictUnused gives rules that were used a second chance, and reports whether the slot is free.
func (c *cache) evictUnused(slot *atomic.Pointer[rules]) bool {
	old := slot.Load()
	if old != nil && old.used.Swap(false) {
		return false
	}
	if old != nil {
		slot.Store(nil)
		c.size -= old.size
	}
	return true
}
