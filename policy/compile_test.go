package policy

import (
	"fmt"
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

// Compiling merges classes and reuses memory. The readings of explain ask each token of a fresh file on its own.
func TestCompiledRulesAgreeWithReadings(t *testing.T) {
	kept := newCache(1<<16, maxBuckets)
	p := parse(t, "signals: [token, content_usage, content_signal, vendors, crawlers]\n"+
		`vendors: [C, B, A]`+"\n"+`crawlers: [A, B, C, D, "*"]`+"\nagent: A\nown_tokens: [Own, B]")
	random := rand.New(rand.NewPCG(5, 6))
	uniforms := 0
	for range 3000 {
		text := drawFile(random)
		r := p.compile([]byte(text), [2]uint64{}, kept)
		p.compile([]byte(drawFile(random)), [2]uint64{}, kept)

		heard := map[robotstxt.Path]Ruling{}
		for _, path := range []robotstxt.Path{"/", "/a", "/ab", "/robots.txt"} {
			var s shape
			var got Ruling
			p.judge(r, path, &s)
			p.spell(&s, &got)
			heard[path] = got
			checkRuling(t, text+string(path), got, p.readings(robotstxt.Parse([]byte(text)), path))
		}
		if r.uniform() {
			uniforms++
			Equal(t, text, []Ruling{heard["/a"], heard["/ab"]}, []Ruling{heard["/"], heard["/"]})
		}
	}
	Equal(t, "both kinds were drawn", uniforms > 500 && uniforms < 2500, true)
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

func TestRulesOutliveTheirTable(t *testing.T) {
	var table ruleTable
	get := func(i int) *robotstxt.Rule {
		file := robotstxt.Parse(fmt.Appendf(nil, "User-agent: *\nDisallow: /%d", i))
		return table.get(file.Rules("*").Packed().Record(0))
	}

	first := get(0)
	Equal(t, "shared", get(0) == first, true)
	for i := range ruleSlots {
		Equal(t, "text", get(i).Text, fmt.Sprint("Disallow: /", i))
	}
	Equal(t, "forgotten", get(0) == first, false)
	Equal(t, "first", *first, robotstxt.Rule{Text: "Disallow: /0", Line: 2, Stance: robotstxt.Disallow})
}

func BenchmarkCompile(b *testing.B) {
	p := parse(b, "extends: retroactive")
	text := []byte("User-agent: GPTBot\nDisallow: /\n\nUser-agent: *\n")
	for i := range 20 {
		text = fmt.Appendf(text, "Disallow: /section-%d/*?sort=\n", i)
	}
	kept := newCache(cacheBytes, maxBuckets)
	b.ReportAllocs()
	for b.Loop() {
		p.compile(text, [2]uint64{}, kept)
	}
}
