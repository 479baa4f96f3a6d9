//go:build integration

package integration

import (
	"fmt"
	"os"
	"path/filepath"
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
	Says(t, browse(t, page, "--dump-dom"),
		"<title>0 0 news.example forum.example recipes.example true 0 0 true</title>", "&lt;img src=x&gt;")
}

func browse(t *testing.T, page, action string) string {
	t.Helper()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir=" + t.TempDir(), "--window-size=390,800", action,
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

	page := Write(t, dir, "page.html", Read(out, "report/report.html")+searches)
	_, title, _ := strings.Cut(browse(t, page, "--dump-dom"), "<title>")
	title, _, _ = strings.Cut(title, "</title>")
	Says(t, title, "site1.org|site1.org|site1.org|xn--bcher-kva.de|",
		"lists only the largest domains", "all 601 domains are in the file domains.parquet")
}

func TestPagePrintsOnlyOpenFolds(t *testing.T) {
	dir := t.TempDir()
	out := t.TempDir()
	run(t, binary, "run", "--robots", Repo("testdata/snapshots.jsonl"), "--out", out, Repo("testdata/corpus"))
	printed := func(script string) string {
		pdf := filepath.Join(dir, "page.pdf")
		browse(t, Write(t, dir, "page.html", Read(out, "report/report.html")+script), "--print-to-pdf="+pdf)
		return run(t, program(t, "pdftotext"), pdf, "-")
	}

	closed := printed("")
	opened := printed(`<script>document.querySelector("#folds button").click()</script>`)
	Says(t, closed, "How good the evidence is", "How to check this report")
	Says(t, opened, "Further figures", "Look up a domain")
	for _, text := range []string{"not printed", "Further figures", "Look up a domain"} {
		Equal(t, text+" is printed", strings.Contains(closed, text), false)
	}
}
