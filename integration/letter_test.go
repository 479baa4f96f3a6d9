//go:build integration

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// letterProbe applies the rules for paper as well, and leaves what it saw in the title.
const letterProbe = `<script>
const fits = () => document.documentElement.scrollWidth <= innerWidth;
const leads = (link) => document.querySelector(link.getAttribute("href")) !== null;
const seen = [fits(), document.images.length, document.scripts.length, performance.getEntriesByType("resource").length];
seen.push(document.links.length > 0 && [...document.links].every(leads));
seen.push(document.querySelector(".deciding td").textContent);
for (const rule of document.styleSheets[0].cssRules) if (rule.media) rule.media.mediaText = "all";
seen.push(fits(), [...document.querySelectorAll("tr, li, p")].every((part) => part.offsetHeight > 0));
document.title = seen.join(" ");
</script>`

func TestLetterInChromium(t *testing.T) {
	chromium := program(t, "chromium")
	dir := t.TempDir()
	index := filepath.Join(dir, "index")
	out := filepath.Join(dir, "out")
	letter := filepath.Join(dir, "letter.html")
	markup := "</td><img src=x><script>alert(1)</script>" + strings.Repeat("long", 200)
	capture := `{"url":"https://no.example/robots.txt","fetched_at":"2026-11-20","status":200,` +
		`"body":"# ` + markup + `\nUser-agent: __usage_ai-training\nDisallow: /\n"}`
	corpus := Write(t, dir, "a.jsonl", `{"url":"https://no.example/`+markup+`","date":"2026-12-01"}`)
	run(t, binary, "index", "add", "--index", index, Write(t, dir, "s.jsonl", capture))
	run(t, binary, "run", "--index", index, "--out", out, corpus)
	run(t, binary, "site", "--index", index, "--out", letter, out, "no.example")

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir=" + filepath.Join(dir, "profile"), "--window-size=390,800",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	page := Write(t, dir, "page.html", Read(letter)+letterProbe)
	dom := run(t, chromium, append(args, "--dump-dom", "file://"+page)...)
	Says(t, dom, "<title>true 0 1 0 true Disallow: / true true</title>", "&lt;img src=x&gt;")

	run(t, chromium, append(args, "--print-to-pdf="+filepath.Join(dir, "letter.pdf"), "file://"+letter)...)
	sheets := strings.Count(Read(dir, "letter.pdf"), "/Type /Page\n")
	Equal(t, "one or two sheets", sheets == 1 || sheets == 2, true)
}
