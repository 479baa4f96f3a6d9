// Package policy decides whether a page stays in a corpus, from a policy and
// the robots.txt history of the page's origin.
package policy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/when"
)

// The signals, in the order in which they are credited with a drop.
const (
	Token Signals = 1 << iota
	ContentUsage
	ContentSignal
	Vendors
	Crawlers
)

var signalNames = []string{"token", "content_usage", "content_signal", "vendors", "crawlers"}

func init() {
	rows.RegisterSignal(rows.Signal{Name: "token"})
	rows.RegisterSignal(rows.Signal{Name: "content_usage", Field: func(r *Ruling) *string { return &r.ContentUsage }})
	rows.RegisterSignal(rows.Signal{Name: "content_signal", Field: func(r *Ruling) *string { return &r.ContentSignal }})
	rows.RegisterSignal(rows.Signal{Name: "vendors", Field: func(r *Ruling) *string { return &r.Vendors }})
	rows.RegisterSignal(rows.Signal{Name: "crawlers"})
}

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
	if len(p.crawlers) == 0 {
		return Crawlers - 1
	}
	return Crawlers<<1 - 1
}

// NeedsTime reports whether a row must have a time of retrieval.
func (p *Policy) NeedsTime() bool { return p.time != latest }

// Text is the policy as YAML with every key set. Overrides stand as a comment
// with their hash, so that the text does not depend on where the files are.
func (p *Policy) Text() string {
	list := func(items []string) string {
		text, _ := json.Marshal(append([]string{}, items...)) // strings always marshal
		return strings.ReplaceAll(string(text), `","`, `", "`)
	}
	choice := func(second bool, words ...string) string {
		if second {
			return words[1]
		}
		return words[0]
	}
	agent, asOf, maxAge := choice(p.agent != "", "null", strconv.Quote(p.agent)), "null", "null"
	if p.asOf != nil {
		asOf = when.Format(*p.asOf)
	}
	if p.maxAge != nil {
		maxAge = formatDuration(*p.maxAge)
	}
	var text strings.Builder
	for pair := range slices.Chunk([]string{
		"signals", list(p.signals.Names()), "vendors", list(p.vendors), "crawlers", list(p.crawlers), "agent", agent,
		"own_tokens", list(p.ownTokens), "time", p.time, "as_of", asOf, "max_age", maxAge, "lookahead", formatDuration(p.lookahead),
		"blocked_answers", choice(p.blockedFails, "no_file", "failure"), "fallback", list(p.fallback),
		"on_none", choice(p.dropNone, "keep", "drop"), "on_unknown", choice(p.dropUnknown, "keep", "drop"),
		"on_contested", choice(p.dropContested, "keep", "drop"), "require_allow_rule", strconv.FormatBool(p.requireAllow),
	}, 2) {
		text.WriteString(pair[0] + ": " + pair[1] + "\n")
	}
	if p.overrides != nil {
		fmt.Fprintf(&text, "# overrides: %d entries, SHA-256 %s\n", len(p.overrides.entries), p.overrides.hash)
	}
	return text.String()
}

// Hash is the SHA-256 of Text, in hexadecimal.
func (p *Policy) Hash() string { return storage.SumOf([]byte(p.Text())).SHA256 }

func formatDuration(seconds int64) string {
	switch {
	case seconds%when.Day == 0:
		return fmt.Sprintf("%dd", seconds/when.Day)
	case seconds%3600 == 0:
		return fmt.Sprintf("%dh", seconds/3600)
	}
	return fmt.Sprintf("%ds", seconds)
}
