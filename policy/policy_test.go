package policy

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/configs"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/testindex"
)

const (
	token  = "User-agent: __usage_ai-training\n"
	optOut = token + "Disallow: /\n"
	silent = "User-agent: *\nDisallow: /admin\n"
	page   = "https://a.example/p"
)

var (
	day0    = testindex.Day0
	indexOf = testindex.Of
)

type capture = testindex.Capture

func parse(t testing.TB, yaml string) *Policy {
	t.Helper()
	return Must(Loader{}.Parse(t.Context(), "test.yaml", []byte(cmp.Or(yaml, "extends: draft"))))
}

// expect takes the wanted fields as "Name=value Name=value", with _ for a space in a rule.
func expect(t *testing.T, name string, v Verdict, want string) {
	t.Helper()
	for pair := range strings.FieldsSeq(want) {
		field, value, _ := strings.Cut(pair, "=")
		got := fmt.Sprint(reflect.ValueOf(v).FieldByName(field))
		if field == "Rule" {
			got = strings.ReplaceAll(got, " ", "_")
		}
		if got != value {
			t.Errorf("%s: %s is %q, want %q", name, field, got, value)
		}
	}
}

func TestSignals(t *testing.T) {
	const (
		usage  = "Content-Usage: "
		signal = "Content-Signal: "
		all    = "signals: [token, content_usage, content_signal, vendors]\n"
	)
	for _, c := range []struct{ name, file, policy, want string }{
		{
			"the token",
			optOut,
			"",
			"Keep=false Preference=disallow Reason=rule DecidedBy=token Rule=Disallow:_/ Line=2 " +
				"Status=200 Basis=retrieval",
		},
		{"an allow", optOut + "Allow: /p", "", "Keep=true Preference=allow Reason=rule DecidedBy= Line=3"},
		{"no rule matches", token + "Disallow: /q", "", "Preference=allow Reason=no_rule_matched Rule="},
		{
			"the wildcard",
			"User-agent: *\nDisallow: /",
			all,
			"Keep=true Preference=none Reason=no_token Vendors= ContentUsage=none",
		},
		{
			"vendors are only evaluated",
			"User-agent: CCBot\nUser-agent: gptbot\nDisallow: /",
			"",
			"Keep=true Vendors=GPTBot,CCBot",
		},
		{
			"vendors",
			"User-agent: CCBot\nDisallow: /\nUser-agent: ClaudeBot\nDisallow: /p",
			all,
			"Keep=false Preference=none DecidedBy=vendor:ClaudeBot Line=4",
		},
		{
			"a vendor outranks the token's allow",
			token + "Allow: /\nUser-agent: X\nDisallow: /",
			all + "vendors: X",
			"Keep=false Preference=allow Vendors=X",
		},
		{
			"usage",
			"User-agent: *\n" + usage + "search=y, train-ai=n",
			all,
			"DecidedBy=content_usage ContentUsage=disallow Line=2",
		},
		{"usage: the last duplicate", usage + "train-ai=n, train-ai=y", all, "Keep=true ContentUsage=allow"},
		{"usage: not a token", usage + `train-ai="n"`, all, "ContentUsage=none"},
		{"usage: no dictionary", usage + "train-ai=n;;", all, "ContentUsage=none"},
		{
			"usage: the longest path",
			usage + "train-ai=n\n" + usage + "/p train-ai=y\n" + usage + "/pq train-ai=n",
			all,
			"ContentUsage=allow",
		},
		{"usage: longer silence", usage + "train-ai=n\n" + usage + "/p search=y", all, "ContentUsage=none"},
		{"usage: a tie", usage + "/p train-ai=y\n" + usage + "/p train-ai=n", all, "ContentUsage=disallow"},
		{
			"usage: another agent's",
			"User-agent: X\n" + usage + "train-ai=n\nUser-agent: *\nAllow: /",
			all,
			"ContentUsage=none",
		},
		{
			"usage: our agent's",
			"User-agent: Us\n" + usage + "train-ai=n\nUser-agent: *\nDisallow: /",
			all + "agent: us",
			"ContentUsage=disallow",
		},
		{
			"usage: not to be crawled",
			"User-agent: *\nDisallow: /\n" + usage + "train-ai=n",
			all + "agent: us",
			"ContentUsage=none",
		},
		{"usage: no agent is set", "User-agent: *\nDisallow: /\n" + usage + "train-ai=n", all, "ContentUsage=disallow"},
		{
			"signal",
			"User-agent: *\n" + signal + "search=yes , AI-Train = No",
			all,
			"DecidedBy=content_signal ContentSignal=disallow",
		},
		{
			"signal: yes beats silence",
			signal + "search=no\n" + signal + "ai-train=yes",
			all,
			"Keep=true ContentSignal=allow",
		},
		{"the first that applies", signal + "ai-train=no\n" + optOut, all, "DecidedBy=token ContentSignal=disallow"},
		{"crawlers fall back", "User-agent: *\nDisallow: /", "signals: crawlers\ncrawlers: [A]", "DecidedBy=crawler:*"},
		{
			"crawlers with a group",
			"User-agent: *\nDisallow: /\nUser-agent: A\nDisallow:",
			"signals: crawlers\ncrawlers: [A]",
			"Keep=true",
		},
		{
			"an own token allows",
			optOut + "User-agent: Us\nAllow: /",
			"own_tokens: [Us]",
			"Keep=true Preference=disallow",
		},
		{
			"an own token disallows",
			"User-agent: Us\nDisallow: /",
			"own_tokens: [Us]",
			"DecidedBy=own_token:Us Preference=none",
		},
		{"an own token is not named", optOut, "own_tokens: [Us]", "DecidedBy=token"},
		{"on_none", silent, "on_none: drop", "DecidedBy=none"},
		{"on_none, but a signal speaks", signal + "ai-train=yes", all + "on_none: drop", "Keep=true"},
		{"opt-in needs a rule", token + "Disallow: /q", "extends: opt-in", "DecidedBy=no_allow_rule Preference=allow"},
		{"opt-in", token + "Allow: /", "extends: opt-in", "Keep=true"},
		{"opt-in by a yes", usage + "train-ai=y", all + "require_allow_rule: yes", "Keep=true"},
		{
			"retroactive",
			"User-agent: *\nDisallow: /p",
			"extends: retroactive",
			"DecidedBy=crawler:* Basis=latest Certainty=",
		},
	} {
		d := NewDecider(parse(t, c.policy), indexOf(t, capture{Body: c.file}))
		expect(t, c.name, Must(d.Decide(page, day0)), c.want)
	}
}

// The constants are released, so an entry put into the middle of the table would change their meaning.
func TestSignalsKeepTheirBits(t *testing.T) {
	for signal, name := range map[Signals]string{
		Token:         "token",
		ContentUsage:  "content_usage",
		ContentSignal: "content_signal",
		Vendors:       "vendors",
		Crawlers:      "crawlers",
	} {
		Equal(t, name, signal.Names(), []string{name})
	}
}

func TestTime(t *testing.T) {
	out := func(day int) capture { return capture{Day: day, Body: optOut} }
	quiet := func(day int) capture { return capture{Day: day, Body: silent} }
	twin := func(origin string) capture { return capture{Body: optOut, Origin: origin} }
	for _, c := range []struct {
		name, policy, want string
		captures           []capture // the page is fetched on day 10
	}{
		{"fresh", "", "Keep=false Certainty=fresh", []capture{out(9), quiet(11)}},
		{
			"confirmed",
			"",
			"Certainty=confirmed",
			[]capture{out(0), {Day: 11, Status: 503}, {Day: 12, Body: optOut + "# again"}},
		},
		{"contested", "", "Keep=true Certainty=contested", []capture{quiet(0), out(11)}},
		{"on_contested", "on_contested: drop", "DecidedBy=contested", []capture{quiet(0), out(11)}},
		{"stale, past a failure", "", "Keep=false Certainty=stale", []capture{out(0), {Day: 5, Status: 429}}},
		{"withdrawn", "", "Keep=true Reason=no_robots_file Status=403", []capture{out(0), {Day: 5, Status: 403}}},
		{
			"blocked",
			"blocked_answers: failure",
			"Keep=false",
			[]capture{out(0), {Day: 5, Status: 403}, {Day: 6, Body: "<html><body>Wait"}},
		},
		{
			"unreachable",
			"",
			"Keep=true Reason=unreachable ContentUsage=unknown Basis= Status=0",
			[]capture{{Status: 500}, out(11)},
		},
		{"all later", "on_unknown: drop", "Reason=no_earlier_capture DecidedBy=unknown", []capture{out(11)}},
		{"lookahead", "lookahead: 48h", "Keep=false Basis=lookahead Certainty=", []capture{{Status: 500}, out(12)}},
		{"lookahead too short", "lookahead: 47h", "Reason=no_earlier_capture", []capture{out(12)}},
		{"max_age", "max_age: 9d", "Keep=true Reason=too_old Expired=true", []capture{out(0)}},
		{"max_age just met", "max_age: 10d", "Keep=false", []capture{out(0)}},
		{"latest", "time: latest", "Keep=false Basis=latest", []capture{quiet(0), out(20)}},
		{"as_of", "time: latest\nas_of: 2026-11-15", "Keep=true", []capture{quiet(0), out(20)}},
		{"max_age at as_of", "time: latest\nas_of: 2027-01-01\nmax_age: 30d", "Reason=too_old", []capture{out(9)}},
		{"either, by the latest", "time: either", "Keep=false Basis=latest", []capture{quiet(0), out(20)}},
		{"either, by retrieval", "time: either", "Keep=false Basis=retrieval", []capture{out(0), quiet(20)}},
		{"either, by neither", "time: either", "Keep=true Basis=retrieval", []capture{quiet(0), quiet(20)}},
		{"no fallback", "", "Reason=no_capture", []capture{twin("http://a.example")}},
		{
			"scheme first",
			"fallback: [www, scheme]",
			"Keep=false Origin=http://a.example",
			[]capture{twin("http://a.example"), twin("https://www.a.example")},
		},
		{"both twins", "extends: cautious", "Origin=http://www.a.example", []capture{twin("http://www.a.example")}},
		{"one kind of twin", "fallback: www", "Reason=no_capture", []capture{twin("http://www.a.example")}},
		{
			"a 404 is an answer",
			"fallback: scheme",
			"Keep=true Origin=",
			[]capture{{Status: 404}, twin("http://a.example")},
		},
		{
			"lookahead before fallback",
			"fallback: scheme\nlookahead: 2d",
			"Keep=true Basis=lookahead",
			[]capture{quiet(11), twin("http://a.example")},
		},
	} {
		d := NewDecider(parse(t, c.policy), indexOf(t, c.captures...))
		expect(t, c.name, Must(d.Decide(page, day0.AddDate(0, 0, 10))), c.want)
	}
}

func withOverrides(t testing.TB, csv string) (*Policy, error) {
	t.Helper()
	dir := t.TempDir()
	Write(t, dir, "o.csv", csv)
	return Load(t.Context(), Write(t, dir, "p.yaml", "overrides: o.csv"))
}

func TestOverrides(t *testing.T) {
	d := NewDecider(Must(withOverrides(t, `Action;Match;From;Until;Reference
keep;A.example;;;licence
drop;https://a.example/%7Esecret;;;takedown
keep;https://a.example/~secret/open;;;too late
drop;*.b.example;2026-11-01;2026-11-02;one day
keep;c.example;2026-01-01;;from January
drop;www.d.example;;;twin
drop;*.www.e.example;;;twin
`)), indexOf(t, capture{Body: optOut}, capture{Body: optOut, Origin: "https://c.example"}))
	for _, c := range []struct {
		url  string
		at   time.Time
		want string
	}{
		{page, day0, "Keep=true DecidedBy=override Rule=licence Line=0 Preference=disallow"},
		{"http://a.example:81/", day0, "DecidedBy=override"},
		{"https://www.a.example/", day0, "DecidedBy="},
		{"https://a.example/~secret/open", day0, "Keep=false Rule=takedown"},
		{"http://www.a.example/~secret", day0, "Keep=false Rule=takedown"},
		{"http://a.example/~secret", day0, "Keep=false Rule=takedown"},
		{"http://www.a.example/other", day0, "DecidedBy="},
		{"http://d.example/", day0, "Keep=false Rule=twin"},
		{"http://x.d.example/", day0, "Keep=true"},
		{"http://e.example/", day0, "Keep=false Rule=twin"},
		{"http://[::1]/", day0, "Keep=true"},
		{"http://b.example/", day0, "Keep=false"},
		{"http://x.y.b.example/", day0, "Keep=false"},
		{"http://ab.example/", day0, "Keep=true"},
		{"http://b.example/", day0.AddDate(0, 0, 1), "Keep=true"},
		{"http://b.example/", time.Time{}, "Keep=false"},
		{"https://c.example/", day0, "Keep=true"},
		{"https://c.example/", time.Time{}, "DecidedBy= Reason=invalid_time"},
	} {
		expect(t, fmt.Sprint(c.url, c.at), Must(d.Decide(c.url, c.at)), c.want)
	}
	for csv, says := range map[string]string{
		"action,match\nallow,a.example":                 "line 2: action",
		"action,match\n\ndrop,a.example/p":              "line 3: match",
		"action,match,until\nkeep,a.example,01/02/2027": "swapped",
		"action,match,from,ends\n":                      "header",
	} {
		_, err := withOverrides(t, csv)
		Fails(t, err, "o.csv", says)
	}
}

// Two stray quotes, such as ditto marks, make one record of several entries. A takedown must not vanish that way.
func TestQuotesDoNotSwallowOverrides(t *testing.T) {
	for _, csv := range []string{
		"action,match,reference\ndrop,a.example,\"\ndrop,b.example,\"\n",
		"action;match;reference\r\nkeep;a.example;\"Deal\r\nDROP ; *.b.example;7\r\nkeep;c.example;Deal\"\r\n",
		"reference,action,match\n\"Letter,drop,a.example\nMail\",drop,b.example\n",
	} {
		_, err := withOverrides(t, csv)
		Fails(t, err, "o.csv", "line 2", "quote")
	}

	const reference = "Letter of 3 March:\ndrop,if you please,all of it"
	p := Must(withOverrides(t, "action,match,reference\ndrop,a.example,\""+reference+"\"\n"))
	verdict := Must(NewDecider(p, indexOf(t, capture{Body: optOut})).Decide(page, day0))
	Equal(t, "a reference of several lines", verdict.Rule, reference)
}

func TestPolicyFiles(t *testing.T) {
	for yaml, says := range map[string]string{
		"time: latest\nsignal: [token]": "line 2: signal:",
		"signals: [tokens]":             "line 1: signals:",
		"\nmax_age: 30":                 "line 2: max_age:",
		"# nothing yet\n":               "sets no key",
		"extends: bold":                 "cautious",
		"signals: [crawlers]":           "lists no token",
		"time: latest\ntime: either":    "line 1 already",
		"vendors: ['*']":                "never counts",
	} {
		_, err := Loader{}.Parse(t.Context(), "p.yaml", []byte(yaml))
		Fails(t, err, "p.yaml", says)
	}
	for _, name := range configs.Presets() {
		p := Must(Load(t.Context(), name))
		Equal(t, name, parse(t, p.Text()).Hash(), p.Hash())
	}

	typed := parse(t, "\ufeffMax-Age: 2 days\r\nSIGNALS: Vendors, token\r\n")
	Equal(t, "as typed", typed.Text(), parse(t, "max_age: 48h\nsignals: [token, vendors]").Text())
}
