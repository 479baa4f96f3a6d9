package robotstxt

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func winner(set *RuleSet, path string) int {
	if rule := set.Match(NewPath(path)); rule != nil {
		return int(rule.Line)
	}
	return 0
}

func TestGroups(t *testing.T) {
	const unnamed = -1
	for _, c := range []struct {
		name, body string
		line       int // that wins for the token Bot and the path /a
	}{
		{"plain", "User-agent: Bot\nDisallow: /", 2},
		{"byte order mark", "\xef\xbb\xbfUser-agent: Bot\nDisallow: /", 2},
		{"part of a byte order mark", "\xef\xbbUser-agent: Bot\nDisallow: /", 2},
		{"every line ending", "\r\nUser-agent: Bot\r\r\nDisallow: /", 4},
		{"comments", "User-agent: Bot # us\nDisallow: /a# this", 2},
		{"case", "USER-AGENT: bOT\nDISALLOW: /", 2},
		{"misspelt keys", "user agent: Bot\ndissalow: /", 2},
		{"no colon", "User-agent Bot\nDisallow /", 2},
		{"no colon and three words", "User-agent: Bot\nDisallow / now", 0},
		{"a key matches whole", "User-agent: Bot\nDisallowAITraining: /", 0},
		{"version", "User-agent: Bot/1.2\nDisallow: /", 2},
		{"longer token", "User-agent: Bot2\nDisallow: /", unnamed},
		{"the wildcard is not the token", "User-agent: *\nDisallow: /", unnamed},
		{"rules above every group", "Disallow: /\nUser-agent: Bot", 0},
		{"other lines do not end the run", "User-agent: Bot\n\nCrawl-delay: 1\nUser-agent: x\nDisallow: /", 5},
		{"an empty rule ends it", "User-agent: Bot\nDisallow:\nUser-agent: x\nDisallow: /", 0},
		{"groups merge", "User-agent: Bot\nAllow: /\nUser-agent: x\nAllow: /a\nUser-agent: Bot\nDisallow: /a", 6},
		{"allow wins a tie", "User-agent: Bot\nDisallow: /a\nAllow: /a\nAllow: /a", 3},
		{"a line cut by the limit", "User-agent: Bot\n#" + strings.Repeat("x", MaxSize-29) + "\nDisallow: /abc", 0},
	} {
		got := unnamed
		if set := Parse([]byte(c.body)).Rules("Bot"); set != nil {
			got = winner(set, "/a")
		}
		Equal(t, c.name, got, c.line)
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		matches       bool
	}{
		{"/", "", true},
		{"/a", "/A", false},
		{"/*.pdf$", "/a.pdf", true},
		{"/*.pdf$", "/a.pdf?", false},
		{"/a$", "/a", true},
		{"/a*a$", "/a", false},
		{"/*?", "/a?", true},
		{"/é", "/%c3%a9", true},
		{"/%7Ea", "/~a", true},
		{"/a%2Fb", "/a/b", false},
		{"/a$b", "/a$b", true},
		{"/a%2Ab", "/a*b", true},
		{"/100%-", "/100%-cotton", true},
		{"/a b", "/a%20b", true},
		{"/b", "/a/../b", false},
		{"/a/b", "/a//b", false},
		{"/", "/robots.txt", false},
		{"/", "/robots.txt?x", true},
	} {
		set := Parse([]byte("User-agent: *\nDisallow: " + c.pattern)).Rules(Wildcard)
		Equal(t, c.pattern+" on "+c.path, winner(set, c.path) == 2, c.matches)
	}
}

// Controls are looked for eight bytes at a time, so each byte is tried at each place of a word and of the tail.
func TestEveryControlMakesAPageBinary(t *testing.T) {
	for c := range 256 {
		want := c < ' ' && !strings.ContainsRune("\t\n\v\f\r\x1b", rune(c))
		for at := 4; at < 21; at++ {
			page := []byte("<html>\xff\x80 a\tpage\nhere.")
			page[at] = byte(c)
			Equal(t, fmt.Sprintf("%q", page), IsBinary(page), want)
		}
	}
}

func TestNotes(t *testing.T) {
	for body, want := range map[string]Notes{
		"User-agent: __usage_ai_training\nDisallow: /":                                   NearMiss,
		"User-agent: __usage_ai-training2\nDisallow: /":                                  NearMiss,
		"User-agent: __usage_ai_training\nUser-agent: __usage_ai-training\nDisallow: /":  0,
		"User-agent: *\nContent-Usage: ai=no":                                            BadLabel,
		"User-agent: *\nDisallow-AI-Training: /":                                         BadLabel,
		"User-agent: *\nContent-Signals: ai-train=no":                                    BadLabel,
		"User-agent: *\nContent-Signal: ai-train=no":                                     0,
		"User-agent: __usage_ai-training\nCrawl-delay: 1\n\nUser-agent: x\nDisallow: /a": SlidToken,
		"<!DOCTYPE html><title>Are you a robot?</title>":                                 WebPage,
		"License: https://a.example/license.xml\nUser-agent: *\nAllow: /":                License,
		"User-agent: *\r\n LICENSE : /license.xml # ours":                                License,
		"# License: https://a.example/\nLicense: MIT\nLicense:":                          0,
		"<html>\nUser-agent: *\nDisallow: /":                                             0,
	} {
		var r Reduced
		r.Reduce([]byte(body))
		Equal(t, body, r.Notes, want)
	}
}

// The search of a large file must agree with a regular expression for each rule.
func TestManyWildcards(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(alphabet string, n int) string {
		text := []byte("/")
		for range n {
			text = append(text, alphabet[random.IntN(len(alphabet))])
		}
		return string(text)
	}
	for _, rules := range []int{5, 400} {
		body := "User-agent: *\n"
		patterns := []string{}
		expressions := []*regexp.Regexp{}
		for range rules {
			pattern := draw("aabbc*", random.IntN(6*len(strconv.Itoa(rules))+8)) + []string{"", "$"}[random.IntN(2)]
			body += "Disallow: " + pattern + "\n"
			patterns = append(patterns, pattern)
			expressions = append(expressions, regexp.MustCompile("^"+strings.ReplaceAll(pattern, "*", ".*")))
		}
		set := Parse([]byte(body)).Rules(Wildcard)
		for range 60 {
			path := draw("abc", random.IntN(300))
			want := 0
			for i, expression := range expressions {
				if (want == 0 || len(patterns[i]) > len(patterns[want-2])) && expression.MatchString(path) {
					want = i + 2
				}
			}
			Equal(t, path, winner(set, path), want)
		}
	}
}

// A run reads the reduced texts, never the body, so they must give the body's answers.
func FuzzReduce(f *testing.F) {
	f.Add("User-agent: *\nDisallow: /a\nContent-Usage: /a train-ai=n\nUser-agent: Bot\nAllow: /*b$\n", "/a/b")
	f.Add("Content-Signal: ai-train=no\r\n"+
		"User-agent: *\nContent-Signal: /a ai-train=yes\nuser agent: Bot\rDisallow /\n", "/a")
	f.Fuzz(func(t *testing.T, body, path string) {
		var r Reduced
		r.Reduce([]byte(body))
		answers := func(text []byte) []*Rule {
			file := Parse(text)
			p := NewPath(path)
			return []*Rule{
				file.Rules("Bot").Match(p),
				file.Rules(PolicyToken).Match(p),
				file.ContentUsage("").Match(p),
				file.ContentSignal("").Match(p),
				file.CrawlRules("Bot").Match(p),
				file.UsageScope("Bot").Match(p),
				file.ContentUsage("Bot").Match(p),
			}
		}
		want := answers([]byte(body))
		Equal(t, "crawl extract", answers(r.Crawl), want)
		Equal(t, "signals extract", answers(r.Signals)[:4], want[:4])
	})
}

func BenchmarkWorstCase(b *testing.B) {
	body := []byte("User-agent: *\n")
	for i := 0; len(body) < MaxSize-100; i++ {
		body = fmt.Appendf(body, "Disallow: /*a*aa*a%d*b\n", i)
	}
	set := Parse(body).Rules(Wildcard)
	path := NewPath("/" + strings.Repeat("a", 8<<10))
	for b.Loop() {
		Equal(b, "match", set.Match(path), nil)
	}
}

func TestOnlyARealAgentLineExcusesControls(t *testing.T) {
	for body, want := range map[string]bool{
		"User-agent: *\n\x00":                     false,
		"some\x00\rUser-agent: *":                 false,
		"some\x00 User-agent: *":                  true,
		"# User-agent: *\n\x00":                   true,
		"# User-agent: *\n\x00\n user-agent: Bot": false,
	} {
		Equal(t, strconv.Quote(body), IsBinary([]byte(body)), want)
	}
}

func TestTheWildcardMayHaveWordsAfterIt(t *testing.T) {
	for value, want := range map[string]bool{"*": true, "* all": true, "*\tall": true, "*bot": false, "bot*": false} {
		file := Parse([]byte("User-agent: " + value + "\nDisallow: /"))
		Equal(t, value, file.Rules(Wildcard) != nil, want)
	}
}
