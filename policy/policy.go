// Package policy decides whether a page stays in a corpus, from a policy and
// the robots.txt history of the page's origin.
package policy

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/storage"
)

// Policy says what drops a row. It does not change once it is loaded.
type Policy struct {
	name                         string
	signals                      Signals
	vendors, crawlers, ownTokens []string
	agent                        string
	time                         string
	asOf                         *int64
	maxAge                       *int64 // seconds
	lookahead                    int64
	blockedFails                 bool
	fallback                     []string

	dropNone, dropUnknown, dropContested, requireAllow bool

	tokenOutranksVendors, unwrapArchives bool

	overridesFile string
	overrides     *overrides
}

// Name is the preset's name or the file's.
func (p *Policy) Name() string { return p.name }

// OverridesFile names the CSV of overrides, or is empty.
func (p *Policy) OverridesFile() string { return p.overridesFile }

// Signals returns those that drop a row.
func (p *Policy) Signals() Signals { return p.signals }

// Evaluated returns the signals that are looked at, whether they drop a row or not.
func (p *Policy) Evaluated() Signals {
	var evaluated Signals
	for i := range signalTable {
		s := &signalTable[i]
		if !s.onlyIfListed || !s.lacksTokens(p) {
			evaluated |= s.bit
		}
	}
	return evaluated
}

// NeedsTime reports whether a row must have a time of retrieval.
func (p *Policy) NeedsTime() bool { return p.time != latest }

// noHorizon is earlier than any row.
const noHorizon = math.MinInt64

// horizon is the first second at which a robots.txt could refuse by one of the policy's signals.
// A policy has none if a robots.txt of any age, or the lack of one, may drop a row.
func (p *Policy) horizon() int64 {
	dropsWithoutRefusal := p.dropNone || p.dropUnknown || p.dropContested || p.requireAllow
	if dropsWithoutRefusal || len(p.crawlers) > 0 || len(p.ownTokens) > 0 {
		return noHorizon
	}

	first, found := rows.Horizon(p.signals.Names())
	if !found {
		return noHorizon
	}
	return first.Unix()
}

// Text is the policy as YAML with every key set, but the last two only if true. Overrides stand as a comment
// with their hash, so that the text does not depend on where the files are.
func (p *Policy) Text() string {
	var text strings.Builder
	put := func(key, value string) { text.WriteString(key + ": " + value + "\n") }

	put("signals", formatList(p.signals.Names()))
	put("vendors", formatList(p.vendors))
	put("crawlers", formatList(p.crawlers))
	put("agent", choice(p.agent != "", "null", strconv.Quote(p.agent)))
	put("own_tokens", formatList(p.ownTokens))
	put("time", p.time)
	put("as_of", formatOptional(p.asOf, timeparse.Format))
	put("max_age", formatOptional(p.maxAge, formatDuration))
	put("lookahead", formatDuration(p.lookahead))
	put("blocked_answers", choice(p.blockedFails, "no_file", "failure"))
	put("fallback", formatList(p.fallback))
	put("on_none", choice(p.dropNone, "keep", "drop"))
	put("on_unknown", choice(p.dropUnknown, "keep", "drop"))
	put("on_contested", choice(p.dropContested, "keep", "drop"))
	put("require_allow_rule", strconv.FormatBool(p.requireAllow))
	// A run's folder holds the hash of its policy, and earlier releases did not have these keys.
	if p.unwrapArchives {
		put("unwrap_archives", "true")
	}
	if p.tokenOutranksVendors {
		put("token_outranks_vendors", "true")
	}

	if p.overrides != nil {
		fmt.Fprintf(&text, "# overrides: %d entries, SHA-256 %s\n", len(p.overrides.entries), p.overrides.hash)
	}
	return text.String()
}

// Hash is the SHA-256 of Text, in hexadecimal.
func (p *Policy) Hash() string { return storage.SumOf([]byte(p.Text())).SHA256 }

func choice(set bool, ifUnset, ifSet string) string {
	if set {
		return ifSet
	}
	return ifUnset
}

func formatList(items []string) string {
	text, _ := json.Marshal(append([]string{}, items...)) // strings always marshal
	return strings.ReplaceAll(string(text), `","`, `", "`)
}

func formatOptional(seconds *int64, format func(int64) string) string {
	if seconds == nil {
		return "null"
	}
	return format(*seconds)
}

func formatDuration(seconds int64) string {
	switch {
	case seconds%timeparse.Day == 0:
		return fmt.Sprintf("%dd", seconds/timeparse.Day)
	case seconds%3600 == 0:
		return fmt.Sprintf("%dh", seconds/3600)
	}
	return fmt.Sprintf("%ds", seconds)
}
