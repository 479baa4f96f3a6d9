package ruleset

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func pack(rules []Rule, crawlRules bool) Set {
	var b Builder
	for i := range rules {
		b.Add(&rules[i])
	}
	return Set(b.Finish(nil, crawlRules))
}

func draw(random *rand.Rand, alphabet string, most int) string {
	text := make([]byte, random.IntN(most+1))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

// strongest gives the line that wins, by a regular expression for each rule.
func strongest(rules []Rule, expressions []*regexp.Regexp, path string) int32 {
	best := Rule{}
	for i, r := range rules {
		longer := len(r.Pattern) - len(best.Pattern)
		wins := best.Line == 0 || longer > 0 || longer == 0 && r.Rank > best.Rank
		if wins && expressions[i].MatchString(path) {
			best = r
		}
	}
	return best.Line
}

// Small, sorted and scanned sets take three ways to the answer, and the features must never rule out a winner.
func TestEveryLayoutAgreesWithExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	layouts := map[uint32]bool{}
	for _, c := range []struct{ sets, rules, pattern, path int }{
		{400, 2, 3, 5},
		{30, 20, 12, 20},
		{4, 2 * manyRules, 5, 8},
		{1, 4000, 20, 100},
	} {
		for range c.sets {
			var rules []Rule
			var expressions []*regexp.Regexp
			for i := range c.rules {
				pattern := draw(random, "////*", 1) + draw(random, "aaaab/=X**", c.pattern) + draw(random, "$", 1)
				rules = append(rules, Rule{Pattern: pattern, Line: int32(i + 1), Rank: uint8(random.IntN(3))})
				expressions = append(expressions, regexp.MustCompile("^"+strings.ReplaceAll(pattern, "*", ".*")))
			}

			set := pack(rules, false)
			layouts[set.header()&(sorted|scanned)] = true
			for range 30 {
				path := "/" + draw(random, "aaaab/=X", c.path)
				var got int32
				place := set.Match(path)
				if place >= 0 {
					got = set.Record(place).Line()
				}
				Equal(t, path, got, strongest(rules, expressions, path))
				if set.Uniform() {
					Equal(t, "uniform on "+path, place, set.Match("/"))
				}
			}
		}
	}
	Equal(t, "layouts", len(layouts), 3)
}

func TestUniform(t *testing.T) {
	for patterns, want := range map[string]bool{
		"":        true,
		"/":       true,
		"*":       true,
		"/* /":    true,
		"/*$":     true,
		"/*** /a": true,
		"/$":      false,
		"$":       false,
		"/ /a":    false,
		"/*/":     false,
	} {
		var rules []Rule
		for i, pattern := range strings.Fields(patterns) {
			rules = append(rules, Rule{Pattern: pattern, Line: int32(i + 1)})
		}
		Equal(t, patterns, pack(rules, true).Uniform(), want)
	}
}

func TestRecordsKeepTheirLines(t *testing.T) {
	long := "/" + strings.Repeat("a", longText-1)
	rules := []Rule{
		{Text: "Disallow: /a", Pattern: "/a", Stance: 2, Line: 1 << 20},
		{Text: "Allow: /a", Pattern: "/a", Stance: 1, Line: 2},
		{Text: "disallow:/é", Pattern: "/%C3%A9", Stance: 2, Line: 3},
		{Text: "Disallow: " + long, Pattern: long, Stance: 2, Line: 4},
		{Text: "allow " + long[1:], Pattern: long[1:], Stance: 1, Line: 5},
		{Text: "Content-Signal: search=yes", Line: 6},
	}
	set := pack(rules, false)
	for i, want := range rules {
		r := set.Record(i)
		got := Rule{Text: r.Text(), Pattern: want.Pattern, Line: r.Line(), Stance: r.Stance()}
		Equal(t, "rule", got, want)
		Equal(t, "the record in another set", pack(rules[i:i+1], false).Record(0), r)
	}
}

// Wildcards that stand side by side, or only before a tail, leave the scanner nothing to look for.
func TestWildcardsWithoutPieces(t *testing.T) {
	rules := []Rule{{Pattern: "/a" + strings.Repeat("*", 4*manyPieces) + "b$", Line: 1}}
	set := pack(rules, false)
	Equal(t, "match", set.Match("/a"+strings.Repeat("b", 1000)), 0)
	Equal(t, "no match", set.Match("/abc"), -1)
}

func BenchmarkMatch(b *testing.B) {
	for _, count := range []int{2, 50, 5000} {
		var rules []Rule
		for i := range count {
			pattern := fmt.Sprintf([]string{"/%c-%d/", "/%c*?id=%d"}[i%2], 'a'+i%26, i)
			rules = append(rules, Rule{Pattern: pattern, Line: int32(i + 1)})
		}
		set := pack(rules, true)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				set.Match("/news/2026/a-story-of-the-usual-length.html")
			}
		})
	}
}

// Rules with heads of their own never meet in one path, and so need no scanner however many they are.
func TestOnlyRulesThatMeetGetAScanner(t *testing.T) {
	for format, want := range map[string]bool{"/%d/*a": false, "/*%d": true} {
		var rules []Rule
		for i := range manyPieces {
			rules = append(rules, Rule{Pattern: fmt.Sprintf(format, i), Line: int32(i + 1)})
		}
		Equal(t, format, pack(rules, true).header()&scanned != 0, want)
	}
}
