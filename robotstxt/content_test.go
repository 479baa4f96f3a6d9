package robotstxt

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// contentStance is what the content lines of a file say to everyone about the path /a.
func contentStance(text []byte) Stance {
	file := Parse(text)
	stance := Silent
	for _, set := range []*RuleSet{file.ContentUsage(""), file.ContentSignal("")} {
		if rule := set.Match(NewPath("/a")); rule != nil {
			stance = max(stance, rule.Stance)
		}
	}
	return stance
}

// A run reads the extracts, so a spelling that they left out would be honoured by explain alone.
func TestEverySpellingOfARefusalIsReadAndExtracted(t *testing.T) {
	for lines, want := range map[string]Stance{
		"Content-Usage: ai=n":                                    Disallow,
		"Content-Usage: /a tdm=n":                                Disallow,
		"Content-Usage: /b tdm=n":                                Silent,
		"Content-Usage: bots=n, train-ai=y":                      Allow,
		"Content-Signal: search=yes, AI-Train = Disallow":        Disallow,
		"DisallowAITraining: /\nAllow: /":                        Disallow,
		"Allow: /\ndisallowaitraining : /a$ # ours":              Disallow,
		"DisallowAITraining /":                                   Disallow,
		"DisallowAITraining: *":                                  Disallow,
		"DisallowAITraining: /other/":                            Silent,
		"DisallowAITraining:":                                    Silent,
		"DisallowAITraining:\nContent-Usage: train-ai=n":         Disallow,
		"DisallowAITraining: /\nContent-Usage: / train-ai=y":     Disallow,
		"DisallowAITraining: /\nContent-Usage: /a train-ai=y":    Allow,
		"Allow: /\nUser-agent: Bot\nDisallowAITraining: /":       Silent,
		"DisallowAITraining: /\nUser-agent: Bot\nDisallow: /bot": Disallow,
	} {
		body := []byte("User-agent: *\n" + lines)
		var r Reduced
		r.Reduce(body)

		Equal(t, lines, contentStance(body), want)
		Equal(t, "crawl extract of "+lines, contentStance(r.Crawl), want)
		Equal(t, "signals extract of "+lines, contentStance(r.Signals), want)
		Equal(t, "notes of "+lines, r.Notes, 0)
	}
}

func TestARefusalThatFallsToAnotherAgentIsNoted(t *testing.T) {
	const (
		all = "User-agent: *\nAllow: /\n\n"
		bot = "User-agent: Bot\nDisallow: /\n"
		no  = "Content-Signal: search=yes, ai-train=no\n"
	)
	for _, c := range []struct {
		name, body string
		want       Notes
	}{
		{"after a blank line", all + bot + "\n" + no, BadLabel},
		{"after a sitemap", all + bot + "Sitemap: /map.xml\n" + no, BadLabel},
		{"before a sitemap", all + bot + "\n# AI\n" + no + "\nSitemap: /map.xml\n", BadLabel},
		{"after another content line", all + bot + "\nContent-Signal: search=yes\nContent-Usage: ai=n", BadLabel},
		{"DisallowAITraining", bot + "\nDisallowAITraining: /", BadLabel},
		{"after a group without rules", all + "User-agent: Bot\nCrawl-delay: 9\n\n" + no, BadLabel},
		{"everyone is refused only a part", "DisallowAITraining: /a\n" + bot + "\n" + no, BadLabel},
		{"within the group", all + bot + "# AI\nCrawl-delay: 9\n" + no, 0},
		{"the group's first line", all + "User-agent: Bot\n\n" + no, 0},
		{"a rule follows", all + bot + "\n" + no + "Allow: /a\n", 0},
		{"a group follows", bot + "\n" + no + all, 0},
		{"it falls to everyone", bot + "User-agent: *\nUser-agent: Other\nAllow: /\n\n" + no, 0},
		{"everyone is refused already", "User-agent: *\n" + no + bot + "\n" + no, 0},
		{"there is no group", "Sitemap: /map.xml\n\n" + no, 0},
		{"a yes", all + bot + "\nContent-Signal: ai-train=yes", 0},
	} {
		var r Reduced
		r.Reduce([]byte(c.body))
		Equal(t, c.name, r.Notes, c.want)
	}
}
