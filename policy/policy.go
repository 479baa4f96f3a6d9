// Package policy decides whether a page stays in a corpus, from a policy and
// the robots.txt history of the page's origin.
//
// Load, NewDecider, Decider.Decide and their results are stable. The other names may change in any release.
package policy

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/overrides"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/robotsindex"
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

	overridesFiles []string
	overrides      *overrides.Table

	// These follow from the keys above.
	atRetrieval, atLatest bool
	twins                 []Twin
	horizon               int64
	limits                [limitCount]int64
}

// Name is the preset's name or the file's.
func (p *Policy) Name() string { return p.name }

// Signals returns those that drop a row.
func (p *Policy) Signals() Signals { return p.signals }

// Evaluated returns the signals that are looked at, whether they drop a row or not.
func (p *Policy) Evaluated() Signals {
	return signalsWhere(func(s *Signal) bool { return !s.onlyIfListed || !s.lacksTokens(p) })
}

// needsWildcard reports whether the Allow and Disallow lines of the * groups bear on a verdict.
func (p *Policy) needsWildcard() bool {
	readsWildcard := signalsWhere(func(s *Signal) bool { return s.readsWildcard })
	return p.Evaluated()&readsWildcard != 0 || p.agent != ""
}

// AsOf is the time at which the latest robots.txt is looked for, or 0 under a policy that does not.
func (p *Policy) AsOf(history *robotsindex.History) int64 {
	switch {
	case p.asOf != nil:
		return *p.asOf
	case p.atLatest:
		return history.Newest()
	}
	return 0
}

// NeedsTime reports whether a row must have a time of retrieval.
func (p *Policy) NeedsTime() bool { return p.atRetrieval }

// derive fills in the fields that follow from the keys.
func (p *Policy) derive() {
	p.atRetrieval = p.time != latest
	p.atLatest = p.time != retrieval
	p.horizon = p.findHorizon()
	p.limits = p.findLimits()

	scheme := slices.Contains(p.fallback, "scheme")
	www := slices.Contains(p.fallback, "www")
	p.twins = nil
	for twin, tried := range [TwinCount]bool{SchemeTwin: scheme, WWWTwin: www, SchemeAndWWWTwin: scheme && www} {
		if tried {
			p.twins = append(p.twins, Twin(twin))
		}
	}
}

// noHorizon is earlier than any row.
const noHorizon = math.MinInt64

// findHorizon gives the first second at which a robots.txt could refuse by one of the policy's signals.
// A policy has none if a robots.txt of any age, or the lack of one, may drop a row.
func (p *Policy) findHorizon() int64 {
	dropsWithoutRefusal := p.dropNone || p.dropUnknown || p.dropContested || p.requireAllow
	if dropsWithoutRefusal || len(p.crawlers) > 0 || len(p.ownTokens) > 0 {
		return noHorizon
	}

	first, found := Horizon(p.signals.Names())
	if !found {
		return noHorizon
	}
	return first.Unix()
}

// A Setting is one key of a policy, and its value as a policy file spells it.
type Setting struct {
	Key string
	// Values has one item for a plain value, and none for a null.
	Values []string

	yaml string
}

// Settings lists every key but overrides, and the last two only if true.
func (p *Policy) Settings() []Setting {
	settings := []Setting{
		listSetting("signals", p.signals.Names()),
		listSetting("vendors", p.vendors),
		listSetting("crawlers", p.crawlers),
		textSetting("agent", p.agent),
		listSetting("own_tokens", p.ownTokens),
		plainSetting("time", p.time),
		optionalSetting("as_of", p.asOf, timeparse.Format),
		optionalSetting("max_age", p.maxAge, formatDuration),
		plainSetting("lookahead", formatDuration(p.lookahead)),
		plainSetting("blocked_answers", pick(p.blockedFails, "no_file", "failure")),
		listSetting("fallback", p.fallback),
		plainSetting("on_none", keepOrDrop(p.dropNone)),
		plainSetting("on_unknown", keepOrDrop(p.dropUnknown)),
		plainSetting("on_contested", keepOrDrop(p.dropContested)),
		plainSetting("require_allow_rule", strconv.FormatBool(p.requireAllow)),
	}

	// A run's folder holds the hash of its policy, and earlier releases did not have these keys.
	if p.unwrapArchives {
		settings = append(settings, plainSetting("unwrap_archives", "true"))
	}
	if p.tokenOutranksVendors {
		settings = append(settings, plainSetting("token_outranks_vendors", "true"))
	}
	return settings
}

// Text is the Settings as YAML. Overrides stand as a comment with their hash, so that the text does not depend
// on where the files are.
func (p *Policy) Text() string {
	var text strings.Builder
	for _, setting := range p.Settings() {
		text.WriteString(setting.Key + ": " + setting.yaml + "\n")
	}
	if p.overrides != nil {
		fmt.Fprintf(&text, "# overrides: %d entries, SHA-256 %s\n", len(p.overrides.Entries), p.overrides.Hash)
	}
	return text.String()
}

// Hash is the SHA-256 of Text, in hexadecimal.
func (p *Policy) Hash() string { return storage.SumOf([]byte(p.Text())).SHA256 }

func keepOrDrop(drops bool) string { return pick(drops, "keep", "drop") }

func pick(set bool, ifUnset, ifSet string) string {
	if set {
		return ifSet
	}
	return ifUnset
}

func formatList(items []string) string {
	text, _ := json.Marshal(append([]string{}, items...)) // strings always marshal
	return strings.ReplaceAll(string(text), `","`, `", "`)
}

func plainSetting(key, value string) Setting {
	return Setting{Key: key, Values: []string{value}, yaml: value}
}

func listSetting(key string, items []string) Setting {
	return Setting{Key: key, Values: append([]string{}, items...), yaml: formatList(items)}
}

func textSetting(key, text string) Setting {
	if text == "" {
		return Setting{Key: key, yaml: "null"}
	}
	return Setting{Key: key, Values: []string{text}, yaml: strconv.Quote(text)}
}

func optionalSetting(key string, seconds *int64, format func(int64) string) Setting {
	if seconds == nil {
		return Setting{Key: key, yaml: "null"}
	}
	return plainSetting(key, format(*seconds))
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
