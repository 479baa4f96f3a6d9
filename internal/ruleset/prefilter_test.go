package ruleset

import (
	"math/rand/v2"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func crawlSetOf(patterns ...string) Set {
	rules := make([]Rule, len(patterns))
	for i, pattern := range patterns {
		rules[i] = Rule{Text: pattern, Pattern: NormalPattern(pattern), Line: int32(i + 1), Stance: 2}
	}
	return pack(rules, true)
}

// A path that is cleared by mistake would escape the rule that bars it.
func TestClearedPathsGetTheAnswerOfTheRoot(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	spell := func(parts ...string) string {
		text := []string{"/", "/", "/", ""}[random.IntN(4)]
		for range random.IntN(5) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}

	cleared := 0
	for range 20000 {
		var prefilter Prefilter
		var sets [2]Set
		for i := range sets {
			patterns := make([]string, random.IntN(3))
			for n := range patterns {
				patterns[n] = spell("*", "*", "$", "/", "a", "abcd", "?", "1", "Z", "%61", "é")
			}
			sets[i] = crawlSetOf(patterns...)
			prefilter.Add(sets[i])
		}

		for range 20 {
			path := spell("/", "a", "a", "abcd", "abcd", "?", "1", "Z", "%61", "é", "$")
			if !prefilter.Clears(path) {
				continue
			}
			cleared++
			for _, set := range sets {
				if set.Match(NormalPath(path)) != set.Match("/") {
					t.Fatalf("%q is cleared under %q", path, set)
				}
			}
		}
	}
	Equal(t, "enough were cleared", cleared > 50000, true)
}

func TestPrefilterClearsOrdinaryPaths(t *testing.T) {
	var prefilter Prefilter
	prefilter.Add(crawlSetOf("/", "/wp-admin/", "/cart", "/*?s=", "/*.pdf$"))
	for path, want := range map[string]bool{
		"/":                true,
		"/2024/05/a-story": true,
		"/wp-content/a":    true,
		"/wp-admin/a":      false,
		"/cart":            false,
		"/%63art":          false,
		"/a?s=b":           false,
		"/a.pdf":           false,
	} {
		Equal(t, path, prefilter.Clears(path), want)
	}
}
