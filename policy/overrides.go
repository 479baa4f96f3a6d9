package policy

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/prefixes"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotstxt"
)

type override struct {
	rule        robotstxt.Rule // its text is the reference
	match       string         // in normal form
	from, until int64
	line        int32
	next        int32 // the entry before with the same match, from 1
}

type overrides struct {
	entries []override
	hash    string

	// These hold the last entry for each match, from 1.
	hosts, domains map[string]int32
	byPrefix       []int32
	prefixes       prefixes.Set

	// sieve has a bit set for each host, domain and origin of a prefix. Being
	// small, it spares nearly every row the cache misses of the maps.
	sieve []uint64
}

// arrange makes the entries ready for find.
func (o *overrides) arrange() {
	o.hosts = map[string]int32{}
	o.domains = map[string]int32{}
	o.sieve = make([]uint64, len(o.entries)/4+1)
	urls := map[string]int32{}
	for i := range o.entries {
		match := o.entries[i].match
		if domain, wild := strings.CutPrefix(match, "*."); wild {
			o.link(i, o.domains, domain, domain)
		} else if origin, _, isURL := weburl.Split(match); isURL {
			o.link(i, urls, match, weburl.Host(origin))
		} else {
			o.link(i, o.hosts, match, match)
		}
	}

	sorted := slices.Sorted(maps.Keys(urls))
	for _, prefix := range sorted {
		o.byPrefix = append(o.byPrefix, urls[prefix])
	}
	o.prefixes = prefixes.New(sorted)
}

// link puts entry i at the head of the list under key, and its host in the sieve.
func (o *overrides) link(i int, heads map[string]int32, key, host string) {
	o.entries[i].next = heads[key]
	heads[key] = int32(i + 1)

	word, mask := o.sieveBits(host)
	*word |= mask
}

func hashEntries(entries []override) string {
	hash := sha256.New()
	var b []byte
	for i := range entries {
		e := &entries[i]
		b = append(b[:0], byte(e.rule.Stance))
		b = binary.AppendVarint(b, e.from)
		b = binary.AppendVarint(b, e.until)
		b = binary.AppendUvarint(b, uint64(len(e.match)))
		b = binary.AppendUvarint(b, uint64(len(e.rule.Text)))
		b = append(b, e.match...)
		b = append(b, e.rule.Text...)
		hash.Write(b)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func (o *overrides) sieveBits(name string) (word *uint64, mask uint64) {
	hash := xxh3.HashString(name)
	return &o.sieve[(hash>>32)*uint64(len(o.sieve))>>32], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

func (o *overrides) mayHave(name string) bool {
	word, mask := o.sieveBits(name)
	return *word&mask == mask
}

// A search gathers the entries that apply to one row.
type search struct {
	time  int64
	timed bool

	best    *override // the entry that decides the row, or nil
	matched []int32   // is appended to
}

func (o *overrides) find(origin string, path robotstxt.Path, s *search) {
	host := weburl.Host(origin)
	if o.mayHave(host) {
		o.consider(o.hosts[host], s)
		o.consider(o.domains[host], s)
		if len(o.byPrefix) > 0 {
			for i := o.prefixes.Longest(origin + string(path)); i >= 0; i = o.prefixes.Shorter(i) {
				o.consider(o.byPrefix[i], s)
			}
		}
	}

	for more := len(o.domains) > 0; more; {
		_, host, more = strings.Cut(host, ".")
		if more && o.mayHave(host) {
			o.consider(o.domains[host], s)
		}
	}
}

// consider goes through the list of entries whose head is n.
func (o *overrides) consider(n int32, s *search) {
	for ; n > 0; n = o.entries[n-1].next {
		e := &o.entries[n-1]
		if !e.appliesAt(s.time, s.timed) {
			continue
		}

		s.matched = append(s.matched, n-1)
		if s.best == nil || e.outranks(s.best) {
			s.best = e
		}
	}
}

// appliesAt holds a row without a time to a bounded drop, and denies it a bounded keep.
func (e *override) appliesAt(time int64, timed bool) bool {
	if timed {
		return e.from <= time && time < e.until
	}
	unbounded := e.from == math.MinInt64 && e.until == math.MaxInt64
	return unbounded || e.rule.Stance == robotstxt.Disallow
}

// outranks puts a drop before a keep, and then the earlier line first.
func (e *override) outranks(other *override) bool {
	if e.rule.Stance != other.rule.Stance {
		return e.rule.Stance == robotstxt.Disallow
	}
	return e.line < other.line
}

// Override is an entry of a policy's overrides.
type Override struct {
	Line      int    `json:"line"`
	Action    string `json:"action"`
	Match     string `json:"match"`
	Reference string `json:"reference"`
}

// Overrides lists the entries, in the order by which Rows.Matched counts them.
func (p *Policy) Overrides() (list []Override) {
	if p.overrides == nil {
		return nil
	}
	list = make([]Override, len(p.overrides.entries))
	for i, e := range p.overrides.entries {
		list[i] = Override{
			Line:      int(e.line),
			Action:    choice(e.rule.Stance == robotstxt.Disallow, "keep", "drop"),
			Match:     e.match,
			Reference: e.rule.Text,
		}
	}
	return list
}
