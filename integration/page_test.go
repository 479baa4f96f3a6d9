//go:build integration

package integration

import (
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
	chromium := program(t, "chromium")
	dir := t.TempDir()
	out := t.TempDir()
	url := "https://news.example/</td><img src=x>" + strings.Repeat("long", 200)
	markup := Write(t, dir, "markup.jsonl", `{"url":"`+url+`","date":"2026-12-01"}`)
	run(t, binary, "run", "--robots", Repo("testdata/snapshots.jsonl"), "--out", out, Repo("testdata/corpus"), markup)

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir=" + filepath.Join(dir, "profile"), "--window-size=390,800", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	page := Write(t, dir, "page.html", Read(out, "report/report.html")+probe)
	dom := run(t, chromium, append(args, "file://"+page)...)
	Says(t, dom, "<title>0 0 news.example forum.example recipes.example true 0 0 true</title>", "&lt;img src=x&gt;")
}
