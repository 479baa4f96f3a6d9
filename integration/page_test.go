//go:build integration

package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// probe uses the page as a reader would, and leaves what it saw in the title.
const probe = `<script>
const names = () => [...document.querySelectorAll("#sites tbody tr")].map((row) => row.cells[0].textContent);
const seen = [document.querySelectorAll("details[open]").length];
document.querySelector("#folds button").click();
seen.push(document.querySelectorAll("details:not([open])").length, names()[0]);
document.querySelector("#sites button").click();
seen.push(names()[0]);
document.querySelector("#search").value = "RECI";
document.querySelector("#search").dispatchEvent(new Event("input"));
seen.push(names().join("+"), document.documentElement.scrollWidth <= innerWidth);
seen.push(document.images.length, performance.getEntriesByType("resource").length);
const drawn = (shape) => shape.getBoundingClientRect().height >= 2 && shape.getBoundingClientRect().width >= 1;
const bars = [...document.querySelectorAll(".timeline rect")];
seen.push(bars.length > 0 && bars.every(drawn));
document.title = seen.join(" ");
</script>`

func TestPageInChromium(t *testing.T) {
	dir := t.TempDir()
	out := t.TempDir()
	url := "https://news.example/</td><img src=x>" + strings.Repeat("long", 200)
	markup := Write(t, dir, "markup.jsonl", `{"url":"`+url+`","date":"2026-12-01"}`)
	run(t, binary, "run", "--robots", Repo("testdata/snapshots.jsonl"), "--out", out, Repo("testdata/corpus"), markup)

	page := Write(t, dir, "page.html", Read(out, "report/report.html")+probe)
	Says(t, browse(t, page),
		"<title>0 0 news.example forum.example recipes.example true 0 0 true</title>", "&lt;img src=x&gt;")
}

func browse(t *testing.T, page string) string {
	t.Helper()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir=" + t.TempDir(), "--window-size=390,800", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	return run(t, program(t, "chromium"), append(args, "file://"+page)...)
}

// searches leaves in the title what each search found, or else what the page said.
const searches = `<script>
document.querySelector("#domains").open = true;
document.title = [
  "www.site1.org", " HTTPS://a.b.Site1.org:8080/x?y=site2.org", "site1.org./x", "www.bücher.de", "notsite1.org",
].map((text) => {
  document.querySelector("#search").value = text;
  document.querySelector("#search").dispatchEvent(new Event("input"));
  const names = [...document.querySelectorAll("#sites tbody tr")].map((row) => row.cells[0].textContent);
  return names.join("+") + document.querySelector("[role=status]").innerText.replace(/\s*1 of \d+\s*/, "");
}).join("|");
</script>`

func TestPageSearchInChromium(t *testing.T) {
	dir := t.TempDir()
	out := t.TempDir()
	hosts := []string{"site1.org", "bücher.de", "bücher.de"}
	for i := range 600 {
		hosts = append(hosts, fmt.Sprintf("site%d.org", i))
	}
	var rows strings.Builder
	for _, host := range hosts {
		rows.WriteString(`{"url":"https://www.` + host + `/","date":"2026-12-01"}` + "\n")
	}
	corpus := Write(t, dir, "corpus.jsonl", rows.String())
	run(t, binary, "run", "--robots", Repo("testdata/snapshots.jsonl"), "--out", out, corpus)

	title := titleOf(t, Read(out, "report/report.html")+searches)
	Says(t, title, "site1.org|site1.org|site1.org|xn--bcher-kva.de|",
		"lists only the largest domains", "all 601 domains are in the file domains.parquet")
}

// onPaper applies the rules for print, and leaves the text that then shows in the title.
const onPaper = `<script>
for (const rule of document.styleSheets[0].cssRules) {
  if (rule.media?.mediaText === "print") rule.media.mediaText = "all";
}
const added = [...document.querySelectorAll("summary")].map((fold) => getComputedStyle(fold, "::after").content);
document.title = document.body.innerText + added;
</script>`

func titleOf(t *testing.T, html string) string {
	t.Helper()
	_, title, _ := strings.Cut(browse(t, Write(t, t.TempDir(), "page.html", html)), "<title>")
	title, _, _ = strings.Cut(title, "</title>")
	return title
}

func TestPagePrintsOnlyOpenFolds(t *testing.T) {
	out := t.TempDir()
	run(t, binary, "run", "--robots", Repo("testdata/snapshots.jsonl"), "--out", out, Repo("testdata/corpus"))
	page := Read(out, "report/report.html")

	closed := titleOf(t, page+onPaper)
	Says(t, closed, "How good the evidence is", "How to check this report")
	for _, text := range []string{"not printed", "Further figures", "Look up a domain", "Open every fold"} {
		Equal(t, text+" is printed", strings.Contains(closed, text), false)
	}

	opened := titleOf(t, page+`<script>document.querySelector("#folds button").click()</script>`+onPaper)
	Says(t, opened, "Further figures", "Look up a domain")
}
