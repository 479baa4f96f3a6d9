package policy

import (
	"fmt"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const (
	barsVendor = "User-agent: GPTBot\nDisallow: /\n"
	httpOrigin = "http://a.example"
)

func TestTheDefaultHonoursEveryRefusal(t *testing.T) {
	const allows = token + "Allow: /\n\n"
	standard := Must(Load(t.Context(), ""))
	for file, want := range map[string]string{
		optOut:                        "DecidedBy=token Preference=disallow",
		barsVendor:                    "DecidedBy=vendor:GPTBot Preference=none Reason=no_token",
		"Content-Usage: train-ai=n":   "DecidedBy=content_usage Preference=none",
		"Content-Signal: ai-train=no": "DecidedBy=content_signal Preference=none",
		"User-agent: *\nDisallow: /":  "Keep=true",

		allows + barsVendor:                                   "Keep=true Vendors=GPTBot Refusing=0",
		token + "Disallow: /other\n" + barsVendor:             "Keep=true Vendors=GPTBot",
		allows + "User-agent: *\nContent-Signal: ai-train=no": "DecidedBy=content_signal Preference=allow",
	} {
		d := NewDecider(standard, indexOf(t, capture{Body: file}))
		expect(t, file, Must(d.Decide(page, day0)), want)
	}
}

func TestARuleForAllIsNotCreditedToOneCrawler(t *testing.T) {
	for file, want := range map[string]string{
		"User-agent: *\nDisallow: /":                                  "crawler:*",
		"User-agent: *\nDisallow: /p\nUser-agent: AI2Bot\nAllow: /":   "crawler:*",
		"User-agent: *\nUser-agent: AI2Bot\nDisallow: /":              "crawler:AI2Bot",
		"User-agent: *\nDisallow: /x\nUser-agent: CCBot\nDisallow: /": "crawler:CCBot",
	} {
		d := NewDecider(parse(t, "extends: retroactive"), indexOf(t, capture{Body: file}))
		expect(t, file, Must(d.Decide(page, day0)), "DecidedBy="+want)
	}
}

// A site that has moved to https or www no longer keeps its old robots.txt up to date.
func TestASiteThatMovedIsHeardWhereItIsNow(t *testing.T) {
	for _, c := range []struct {
		policy string
		old    int // the day of the capture of the row's own origin
		twin   capture
		want   string
	}{
		{"cautious", -91, capture{Body: barsVendor}, "Keep=false Origin=https://a.example Basis=latest"},
		{"retroactive", -91, capture{Body: barsVendor}, "Keep=false Origin=https://a.example"},
		{"cautious", -91, capture{Body: barsVendor, Origin: "https://www.a.example"}, "Keep=false"},
		{"cautious", -90, capture{Body: barsVendor}, "Keep=true Origin="},
		{"standard", -91, capture{Body: barsVendor}, "Keep=true"},
		{"cautious", -400, capture{Body: silent}, "Keep=true Origin= Evidence=fresh"},
		{"cautious", -400, capture{Origin: "https://other.example"}, "Keep=true Evidence=stale"},
	} {
		index := indexOf(t, capture{Origin: httpOrigin, Day: c.old, Body: silent}, c.twin)
		d := NewDecider(Must(Load(t.Context(), c.policy)), index)
		expect(t, fmt.Sprint(c), Must(d.Decide(httpOrigin+"/p", day0.AddDate(0, 0, c.old))), c.want)
	}
}

func TestGrades(t *testing.T) {
	day := func(text string) time.Time { return Must(time.Parse(time.DateOnly, text)) }
	on := func(text, body string) capture {
		return capture{Day: int(day(text).Sub(day0).Hours() / 24), Body: body}
	}
	elsewhere := capture{Origin: "https://other.example"}
	for _, c := range []struct {
		policy, at string
		captures   []capture
		want       string
	}{
		{"extends: draft", "2026-10-29", nil, "Evidence=not_needed Preference=unknown"},
		{"extends: draft", "2026-10-30", nil, "Evidence=no_evidence"},
		{"signals: [token, content_signal]", "2024-09-30", nil, "Evidence=not_needed"},
		{"signals: [token, content_signal]", "2024-10-01", nil, "Evidence=no_evidence"},
		{"extends: standard", "2023-08-06", nil, "Evidence=not_needed"},
		{"extends: standard", "2023-08-07", nil, "Evidence=no_evidence"},
		{"extends: standard", "2020-01-01", []capture{on("2020-01-01", barsVendor)}, "Keep=false Evidence=fresh"},
		{"extends: cautious", "2020-01-01", nil, "Evidence=no_evidence"},
		{"extends: opt-in", "2020-01-01", nil, "Evidence=no_evidence"},
		{"on_none: drop", "2020-01-01", nil, "Evidence=no_evidence"},
		{"own_tokens: [Ours]", "2020-01-01", nil, "Evidence=no_evidence"},
		{"signals: [crawlers]\ncrawlers: [Ours]", "2020-01-01", nil, "Evidence=no_evidence"},
		{"signals: [noai]", "2020-01-01", nil, "Evidence=no_evidence"},

		{
			"", "2026-11-01", []capture{on("2026-08-03", ""), on("2026-11-02", optOut)},
			"Evidence=contested Certainty=contested",
		},
		{
			"", "2026-11-01", []capture{on("2026-08-02", ""), on("2026-11-02", optOut)},
			"Evidence=stale Certainty=contested",
		},
		{"", "2026-11-01", []capture{on("2019-01-01", ""), on("2026-11-02", silent)}, "Evidence=confirmed"},
		{"", "2026-11-01", []capture{on("2026-08-03", "")}, "Evidence=recent Certainty=stale"},

		{"time: latest", "2020-01-01", []capture{on("2025-11-01", "")}, "Evidence=latest_or_lookahead"},
		{"time: latest", "2020-01-01", []capture{on("2025-10-31", "")}, "Evidence=stale"},
		{"time: latest", "2020-01-01", []capture{on("2025-10-31", optOut)}, "Evidence=latest_or_lookahead"},
		{"time: either", "2025-10-31", []capture{on("2025-10-31", "")}, "Evidence=stale Certainty=fresh"},
	} {
		d := NewDecider(parse(t, c.policy), indexOf(t, append(c.captures, elsewhere)...))
		expect(t, fmt.Sprint(c), Must(d.Decide(page, day(c.at))), c.want)
	}
}
