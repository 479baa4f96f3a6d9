package policy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/formats/csvfile"
	"github.com/robotsieve/robotsieve/internal/formats/textfile"
	"github.com/robotsieve/robotsieve/internal/prefixes"
	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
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

var overrideColumns = []string{"action", "match", "from", "until", "reference"}

func loadOverrides(ctx context.Context, name string) (*overrides, error) {
	text := textfile.Open(ctx, storage.Info{Name: name, Size: -1}, squeeze.None)
	defer text.Close()
	o := &overrides{}
	if err := o.read(text); err != nil {
		return nil, fmt.Errorf("%s: %w", storage.Public(name), err)
	}
	o.arrange()
	return o, nil
}

func (o *overrides) read(text io.Reader) error {
	records, err := csvfile.NewRecords("", text, func(name string) bool { return strings.EqualFold(name, "action") })
	if err != nil {
		return err
	}
	var places [5]int
	for i, column := range overrideColumns {
		places[i] = slices.IndexFunc(records.Header, func(name string) bool { return strings.EqualFold(name, column) })
	}
	// A misspelt bound would make a licence last for ever.
	stray := slices.ContainsFunc(records.Header, func(name string) bool { return name != "" && !slices.Contains(overrideColumns, strings.ToLower(name)) })
	if places[0] < 0 || places[1] < 0 || stray && (places[2] < 0 || places[3] < 0) {
		return fmt.Errorf("the header is %q: it needs action and match, and from and until as well if it has columns of your own", records.Header)
	}
	for {
		record, err := records.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a failure
			return nil
		} else if bad, ok := errors.AsType[*table.BadLine](err); ok {
			return fmt.Errorf("line %d: %w", bad.Line, bad.Err)
		} else if err != nil {
			return err
		}
		var cells [5]string
		for i, place := range places {
			if 0 <= place && place < len(record.Cells) {
				cells[i] = strings.TrimSpace(record.Cells[place])
			}
		}
		entry, err := parseOverride(cells)
		if err != nil {
			return fmt.Errorf("line %d: %w", record.Line, err)
		}
		entry.line = int32(record.Line)
		o.entries = append(o.entries, entry)
	}
}

func parseOverride(cells [5]string) (e override, err error) {
	e = override{rule: robotstxt.Rule{Text: strings.ToValidUTF8(cells[4], "\uFFFD"), Stance: robotstxt.Allow}, from: math.MinInt64, until: math.MaxInt64}
	if strings.EqualFold(cells[0], "drop") {
		e.rule.Stance = robotstxt.Disallow
	} else if !strings.EqualFold(cells[0], "keep") {
		return e, fmt.Errorf("action: %q is neither keep nor drop", cells[0])
	}
	var ok bool
	if e.match, ok = normalMatch(cells[1]); !ok {
		return e, fmt.Errorf("match: %q is not a host, *.domain or a URL prefix that starts with http:// or https:// and does not end in *", cells[1])
	}
	for i, bound := range []*int64{&e.from, &e.until} {
		if text := cells[2+i]; text != "" {
			if *bound, err = parseTime(text, false); err != nil {
				return e, fmt.Errorf("%s: %w", overrideColumns[2+i], err)
			}
		}
	}
	if e.from >= e.until {
		return e, errors.New("until must be later than from, and is not itself included")
	}
	return e, nil
}

func normalMatch(match string) (string, bool) {
	if strings.Contains(match, "://") {
		origin, path, ok := weburl.Split(match)
		return origin + string(robotstxt.NewPath(path)), ok && !strings.Contains(origin, "*") && !strings.HasSuffix(path, "*")
	}
	domain, wild := strings.CutPrefix(match, "*.")
	host, ok := weburl.NormalHost(strings.TrimSuffix(domain, "/"))
	if ok = ok && !strings.ContainsAny(host, "*,;") && host[0] != '.'; wild {
		return "*." + host, ok
	}
	return host, ok
}

func (o *overrides) arrange() {
	o.hosts, o.domains, o.sieve = map[string]int32{}, map[string]int32{}, make([]uint64, len(o.entries)/4+1)
	urls, hash := map[string]int32{}, sha256.New()
	var buffer []byte
	for i := range o.entries {
		e := &o.entries[i]
		heads, key := o.hosts, e.match
		sieved := key
		if domain, wild := strings.CutPrefix(key, "*."); wild {
			heads, key, sieved = o.domains, domain, domain
		} else if origin, _, isURL := weburl.Split(key); isURL {
			heads, sieved = urls, weburl.Host(origin)
		}
		e.next, heads[key] = heads[key], int32(i+1)
		word, mask := o.sieveBits(sieved)
		*word |= mask
		buffer = binary.AppendVarint(binary.AppendVarint(append(buffer[:0], byte(e.rule.Stance)), e.from), e.until)
		buffer = binary.AppendUvarint(binary.AppendUvarint(buffer, uint64(len(e.match))), uint64(len(e.rule.Text)))
		buffer = append(append(buffer, e.match...), e.rule.Text...)
		hash.Write(buffer)
	}
	sorted := slices.Sorted(maps.Keys(urls))
	for _, prefix := range sorted {
		o.byPrefix = append(o.byPrefix, urls[prefix])
	}
	o.prefixes, o.hash = prefixes.New(sorted), hex.EncodeToString(hash.Sum(nil))
}

func (o *overrides) sieveBits(name string) (word *uint64, mask uint64) {
	hash := xxh3.HashString(name)
	return &o.sieve[(hash>>32)*uint64(len(o.sieve))>>32], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

func (o *overrides) mayHave(name string) bool {
	word, mask := o.sieveBits(name)
	return *word&mask == mask
}

// find returns the entry that decides a row, or nil, and appends all that apply to it to matched.
func (o *overrides) find(origin string, path robotstxt.Path, time int64, timed bool, matched []int32) (*override, []int32) {
	var best *override
	consider := func(n int32) {
		for ; n > 0; n = o.entries[n-1].next {
			e := &o.entries[n-1]
			unbounded := e.from == math.MinInt64 && e.until == math.MaxInt64
			if timed && (time < e.from || time >= e.until) || !timed && !unbounded && e.rule.Stance == robotstxt.Allow {
				continue
			}
			if matched = append(matched, n-1); best == nil || cmp.Or(cmp.Compare(best.rule.Stance, e.rule.Stance), cmp.Compare(e.line, best.line)) < 0 {
				best = e
			}
		}
	}
	host := weburl.Host(origin)
	if o.mayHave(host) {
		consider(o.hosts[host])
		consider(o.domains[host])
		if len(o.byPrefix) > 0 {
			for i := o.prefixes.Longest(origin + string(path)); i >= 0; i = o.prefixes.Shorter(i) {
				consider(o.byPrefix[i])
			}
		}
	}
	for more := len(o.domains) > 0; more; {
		if _, host, more = strings.Cut(host, "."); more && o.mayHave(host) {
			consider(o.domains[host])
		}
	}
	return best, matched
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
		if list[i] = (Override{int(e.line), "keep", e.match, e.rule.Text}); e.rule.Stance == robotstxt.Disallow {
			list[i].Action = "drop"
		}
	}
	return list
}
