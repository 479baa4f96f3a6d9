package policy

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"sort"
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
	// bounds holds the sorted ends of the entries in a list of several, by the list's head.
	bounds map[int32][]int64

	// sieve has a bit set for the site of each host, domain and prefix. Being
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

	o.bounds = map[int32][]int64{}
	for _, heads := range []map[string]int32{o.hosts, o.domains, urls} {
		for _, head := range heads {
			o.noteBounds(head)
		}
	}
}

func (o *overrides) noteBounds(head int32) {
	if o.entries[head-1].next == 0 {
		return
	}

	var bounds []int64
	for n := head; n > 0; n = o.entries[n-1].next {
		bounds = append(bounds, o.entries[n-1].from, o.entries[n-1].until)
	}
	slices.Sort(bounds)
	o.bounds[head] = slices.Clip(slices.Compact(bounds))
}

// link puts entry i at the head of the list under key, and its host in the sieve.
func (o *overrides) link(i int, heads map[string]int32, key, host string) {
	o.entries[i].next = heads[key]
	heads[key] = int32(i + 1)

	word, mask := o.sieveBits(withoutWWW(host))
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

// withoutWWW gives a host and its twin one name.
func withoutWWW(host string) string {
	for strings.HasPrefix(host, "www.") {
		host = host[len("www."):]
	}
	return host
}

func (o *overrides) mayHave(host string) bool {
	word, mask := o.sieveBits(withoutWWW(host))
	return *word&mask == mask
}

// A rowTime is a row's time, if it has one.
type rowTime struct {
	seconds int64
	known   bool
}

// overrideMatches is what a goroutine has found among the overrides.
type overrideMatches struct {
	// entries holds the places of those that applied to a row.
	entries map[int32]struct{}
	// best spares a row the walk through a long list, if an earlier one had the same entries apply.
	best map[listLookup]*override
}

// A listLookup is all that decides which entries of a list apply to a row.
type listLookup struct {
	head      int32
	period    int // how many of the list's bounds lie at or before the row's time, or -1 without one
	onlyDrops bool
}

// An overrideSearch looks for the entry that decides one row.
type overrideSearch struct {
	*overrides
	time    rowTime
	matches *overrideMatches
	best    *override
}

// find returns the entry that decides a row, or nil.
func (o *overrides) find(origin string, path robotstxt.Path, time rowTime, matches *overrideMatches) *override {
	s := overrideSearch{overrides: o, time: time, matches: matches}
	host := weburl.Host(origin)
	if o.mayHave(host) {
		s.searchOrigin(origin, path, false)
		// A drop covers the twins of what it names.
		for _, twin := range twins {
			s.searchOrigin(twin(origin), path, true)
		}
	}

	for more := len(o.domains) > 0; more; {
		_, host, more = strings.Cut(host, ".")
		if more && o.mayHave(host) {
			s.searchList(o.domains[host], false)
		}
	}
	return s.best
}

func (s *overrideSearch) searchOrigin(origin string, path robotstxt.Path, onlyDrops bool) {
	if origin == "" { // the twin of an IPv6 address
		return
	}

	host := weburl.Host(origin)
	s.searchList(s.hosts[host], onlyDrops)
	s.searchList(s.domains[host], onlyDrops)
	if len(s.byPrefix) == 0 {
		return
	}
	for i := s.prefixes.Longest(origin + string(path)); i >= 0; i = s.prefixes.Shorter(i) {
		s.searchList(s.byPrefix[i], onlyDrops)
	}
}

// searchList takes the head of a list of entries with one match, or 0.
func (s *overrideSearch) searchList(head int32, onlyDrops bool) {
	if head == 0 {
		return
	}
	bounds, isLong := s.bounds[head]
	if !isLong {
		s.best = better(s.best, s.walk(head, onlyDrops))
		return
	}

	lookup := listLookup{head: head, period: -1, onlyDrops: onlyDrops}
	if s.time.known {
		lookup.period = sort.Search(len(bounds), func(i int) bool { return bounds[i] > s.time.seconds })
	}
	best, known := s.matches.best[lookup]
	if !known {
		best = s.walk(head, onlyDrops)
		if s.matches.best == nil {
			s.matches.best = map[listLookup]*override{}
		}
		s.matches.best[lookup] = best
	}
	s.best = better(s.best, best)
}

// walk notes the entries of a list that apply, and returns the best of them or nil.
func (s *overrideSearch) walk(head int32, onlyDrops bool) (best *override) {
	for n := head; n > 0; n = s.entries[n-1].next {
		e := &s.entries[n-1]
		if !e.appliesAt(s.time) || onlyDrops && e.rule.Stance != robotstxt.Disallow {
			continue
		}

		if s.matches.entries == nil {
			s.matches.entries = map[int32]struct{}{}
		}
		s.matches.entries[n-1] = struct{}{}
		best = better(best, e)
	}
	return best
}

// better takes nil for no entry.
func better(a, b *override) *override {
	if a == nil || b != nil && b.outranks(a) {
		return b
	}
	return a
}

// appliesAt holds a row without a time to a bounded drop, and denies it a bounded keep.
func (e *override) appliesAt(time rowTime) bool {
	if time.known {
		return e.from <= time.seconds && time.seconds < e.until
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
