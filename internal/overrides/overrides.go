// Package overrides reads lists of licences and takedowns, and finds the entry that decides a row.
package overrides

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

// An Entry is one line of a list.
type Entry struct {
	Reference   string
	Match       string // in normal form
	from, until int64
	Drops       bool
	List, Line  int32 // List is a place in Table.Lists
	next        int32 // the entry before with the same match, from 1
}

// A Table is the entries of some lists, ready for Find. It is safe for concurrent use.
type Table struct {
	Lists   []List
	Entries []Entry
	// Hash is the SHA-256 of what the entries mean.
	Hash string

	// These hold the last entry for each match, from 1.
	hosts, domains map[string]int32
	byPrefix       []int32
	prefixes       prefixes.Set
	// bounds holds the sorted ends of the entries in a list of several, by the list's head.
	bounds map[int32][]int64

	// prefilter has a bit set for the site of each host, domain and prefix. Being
	// small, it spares nearly every row the cache misses of the maps.
	prefilter []uint64
}

// arrange makes the entries ready for Find.
func (o *Table) arrange() {
	o.hosts = map[string]int32{}
	o.domains = map[string]int32{}
	o.prefilter = make([]uint64, len(o.Entries)/4+1)
	urls := map[string]int32{}
	for i := range o.Entries {
		match := o.Entries[i].Match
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

func (o *Table) noteBounds(head int32) {
	if o.Entries[head-1].next == 0 {
		return
	}

	var bounds []int64
	for n := head; n > 0; n = o.Entries[n-1].next {
		bounds = append(bounds, o.Entries[n-1].from, o.Entries[n-1].until)
	}
	slices.Sort(bounds)
	o.bounds[head] = slices.Clip(slices.Compact(bounds))
}

// link puts entry i at the head of the list under key, and its host in the prefilter.
func (o *Table) link(i int, heads map[string]int32, key, host string) {
	o.Entries[i].next = heads[key]
	heads[key] = int32(i + 1)

	word, mask := o.prefilterBits(weburl.WithoutWWW(host))
	*word |= mask
}

func hashEntries(entries []Entry) string {
	hash := sha256.New()
	var b []byte
	for i := range entries {
		e := &entries[i]
		action := robotstxt.Allow
		if e.Drops {
			action = robotstxt.Disallow
		}
		b = append(b[:0], byte(action))
		b = binary.AppendVarint(b, e.from)
		b = binary.AppendVarint(b, e.until)
		b = binary.AppendUvarint(b, uint64(len(e.Match)))
		b = binary.AppendUvarint(b, uint64(len(e.Reference)))
		b = append(b, e.Match...)
		b = append(b, e.Reference...)
		hash.Write(b)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func (o *Table) prefilterBits(name string) (word *uint64, mask uint64) {
	hash := xxh3.HashString(name)
	return &o.prefilter[(hash>>32)*uint64(len(o.prefilter))>>32], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

func (o *Table) mayHave(host string) bool {
	word, mask := o.prefilterBits(weburl.WithoutWWW(host))
	return *word&mask == mask
}

// Time is a row's time, if it has one.
type Time struct {
	Seconds int64
	Known   bool
}

// Matches is what a goroutine has found among the overrides.
type Matches struct {
	// entries holds the places of those that applied to a row.
	entries map[int32]struct{}
	// best spares a row the walk through a long list, if an earlier one had the same entries apply.
	best map[listLookup]*Entry
}

// Take lists the places of the entries that have applied to a row, and forgets them.
func (m *Matches) Take() []int32 {
	entries := slices.Collect(maps.Keys(m.entries))
	*m = Matches{}
	return entries
}

// A listLookup is all that decides which entries of a list apply to a row.
type listLookup struct {
	head      int32
	period    int // how many of the list's bounds lie at or before the row's time, or -1 without one
	onlyDrops bool
}

// A search looks for the entry that decides one row.
type search struct {
	*Table
	time    Time
	matches *Matches
	best    *Entry
}

// Find returns the entry that decides a row, or nil.
func (o *Table) Find(origin, rawPath string, time Time, matches *Matches) *Entry {
	s := search{Table: o, time: time, matches: matches}
	host := weburl.Host(origin)
	if o.mayHave(host) {
		path := robotstxt.NewPath(rawPath)
		s.searchOrigin(origin, path, false)
		// A drop covers the twins of what it names.
		for _, twin := range weburl.Twins {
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

func (s *search) searchOrigin(origin string, path robotstxt.Path, onlyDrops bool) {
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
func (s *search) searchList(head int32, onlyDrops bool) {
	if head == 0 {
		return
	}
	bounds, isLong := s.bounds[head]
	if !isLong {
		s.best = better(s.best, s.walk(head, onlyDrops))
		return
	}

	lookup := listLookup{head: head, period: -1, onlyDrops: onlyDrops}
	if s.time.Known {
		lookup.period = sort.Search(len(bounds), func(i int) bool { return bounds[i] > s.time.Seconds })
	}
	best, known := s.matches.best[lookup]
	if !known {
		best = s.walk(head, onlyDrops)
		if s.matches.best == nil {
			s.matches.best = map[listLookup]*Entry{}
		}
		s.matches.best[lookup] = best
	}
	s.best = better(s.best, best)
}

// walk notes the entries of a list that apply, and returns the best of them or nil.
func (s *search) walk(head int32, onlyDrops bool) (best *Entry) {
	for n := head; n > 0; n = s.Entries[n-1].next {
		e := &s.Entries[n-1]
		if !e.appliesAt(s.time) || onlyDrops && !e.Drops {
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
func better(a, b *Entry) *Entry {
	if a == nil || b != nil && b.outranks(a) {
		return b
	}
	return a
}

// appliesAt holds a row without a time to a bounded drop, and denies it a bounded keep.
func (e *Entry) appliesAt(time Time) bool {
	if time.Known {
		return e.from <= time.Seconds && time.Seconds < e.until
	}
	unbounded := e.from == math.MinInt64 && e.until == math.MaxInt64
	return unbounded || e.Drops
}

// outranks puts a drop before a keep, and then the earlier list and line first.
func (e *Entry) outranks(other *Entry) bool {
	if e.Drops != other.Drops {
		return e.Drops
	}
	if e.List != other.List {
		return e.List < other.List
	}
	return e.Line < other.Line
}
