package policy

import (
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/robotstxt"
)

func drawFile(random *rand.Rand) string {
	lines := []string{
		"User-agent: *", "User-agent: A", "user-agent: b", "User-agent: C", "User-agent: Own", strings.TrimSpace(token),
		"Disallow: /", "disallow: *", "Disallow:", "Allow: /", "Allow: /a", "Disallow: /*b$",
		"Content-Usage: train-ai=n", "Content-Usage: /a train-ai=y", "Content-Signal: ai-train=no",
	}
	var text strings.Builder
	for range random.IntN(14) {
		text.WriteString(lines[random.IntN(len(lines))] + "\n")
	}
	return text.String()
}

// Explain shows each token's reading on its own, and must not contradict the verdict.
func TestMatchesAgreeWithReadings(t *testing.T) {
	p := parse(t, "signals: [token, content_usage, content_signal, vendors, crawlers]\n"+
		`vendors: [C, B, A]`+"\n"+`crawlers: [A, B, C, D, "*"]`+"\nagent: A\nown_tokens: [Own, B]")
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		text := drawFile(random)
		rules := p.rulesOf(robotstxt.Parse([]byte(text)))
		for _, path := range []robotstxt.Path{"/", "/a", "/ab", "/robots.txt"} {
			got := p.Ruling(&Decision{Match: rules.Match(path)})
			checkRuling(t, text+string(path), got, p.readings(robotstxt.Parse([]byte(text)), path))
		}
	}
}

func checkRuling(t *testing.T, name string, got Ruling, readings []Reading) {
	t.Helper()
	var vendors []string
	keep := true
	for _, reading := range readings {
		if reading.Says != "disallow" {
			continue
		}
		if vendor, ok := strings.CutPrefix(reading.Signal, "vendor:"); ok {
			vendors = append(vendors, vendor)
		}
		if keep && reading.Acts {
			keep = false
			first := Reading{Signal: got.DecidedBy, Says: "disallow", Acts: true, Rule: got.Rule, Line: got.Line}
			if got.DecidedBy == "crawler:*" && strings.HasPrefix(reading.Signal, "crawler:") {
				first.Signal = reading.Signal
			}
			Equal(t, name, first, reading)
		}
	}
	Equal(t, name, got.Keep, keep)
	Equal(t, name, got.Vendors, strings.Join(vendors, ","))
}
