package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/testindex"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

func randomOrigin(random *rand.Rand) string {
	start := []string{"http://", "https://", "http://www.", "https://www."}[random.IntN(4)]
	return fmt.Sprintf("%ss%d.example", start, random.IntN(40))
}

// randomSource has redirects, revisits, site files and pages. Its newest capture is years after the others.
func randomSource(t *testing.T, random *rand.Rand, name string) robotsindex.Source {
	address := func() string {
		paths := []string{"/robots.txt", "/robots.txt", "/robots.txt", "/moved", "/ai.txt", "/.well-known/tdmrep.json"}
		return randomOrigin(random) + paths[random.IntN(len(paths))]
	}
	bodies := []string{
		refusing, silent, "User-agent: GPTBot\nDisallow: /\n", `[{"location":"/","tdm-reservation":1}]`,
		"User-agent: *\nDisallow: /\n",
	}
	read := func(_ context.Context, in *robotsindex.Writer) error {
		chunk := in.NewChunk()
		for n := range int64(300) {
			time := testindex.Day0.AddDate(-3, 0, random.IntN(3)).Unix() + random.Int64N(3600)
			body := fmt.Sprint(bodies[random.IntN(len(bodies))], strings.Repeat("\n", random.IntN(9)))
			Check(t, chunk.Add(&robotsindex.Record{
				URL:      address(),
				Time:     time,
				Status:   []int{200, 200, 200, 301, 304, 403, 404, 503}[random.IntN(8)],
				Location: address(),
				Body:     func() ([]byte, bool) { return []byte(body), true },
				Digest:   fmt.Sprintf("sha1:%x", body),
				Revisit:  random.IntN(4) == 0,
				Place:    n,
			}))
			page := robotsindex.PageRecord{URL: randomOrigin(random) + "/page", Time: time, Place: n}
			if random.IntN(3) == 0 {
				page.Says = testindex.PageSaying("X-Robots-Tag: noai").Append(nil)
			}
			Check(t, chunk.AddPage(&page))
		}
		newest := robotsindex.Record{URL: "https://new.example/robots.txt", Time: testindex.Day0.Unix(), Status: 404}
		Check(t, chunk.Add(&newest))
		return in.Commit(chunk)
	}
	return robotsindex.Source{Name: name, Read: read}
}

func verdictsOf(t *testing.T, dir string, urls []string) (verdicts []policy.Verdict) {
	index := Must(robotsindex.Open(t.Context(), dir))
	defer index.Close()
	for _, preset := range []string{"standard", "draft", "cautious", "strict", "retroactive", "opt-in"} {
		decider := policy.NewDecider(Must(policy.Load(t.Context(), preset)), index)
		for _, url := range urls {
			for day := range 4 {
				verdicts = append(verdicts, Must(decider.Decide(url, testindex.Day0.AddDate(-3, 0, day))))
			}
		}
	}
	return verdicts
}

func TestCopyOfAnIndexGivesTheSameVerdicts(t *testing.T) {
	for seed := range uint64(5) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Chdir(t.TempDir())
			random := rand.New(rand.NewPCG(seed, 0))
			for _, name := range []string{"a.warc", "b.warc"} {
				sources := []robotsindex.Source{randomSource(t, random, name)}
				Must(robotsindex.Add(t.Context(), "theirs", sources, robotsindex.BuildOptions{Pages: true}))
			}
			urls := []string{"https://web.archive.org/web/20231102000000/" + randomOrigin(random) + "/page"}
			rows := rowOf(urls[0])
			for range 10 {
				urls = append(urls, randomOrigin(random)+"/page")
				rows += rowOf(urls[len(urls)-1])
			}
			Write(t, ".", "a.jsonl", rows)
			want := verdictsOf(t, "theirs", urls)

			for dir, flags := range map[string]string{"whole": "", "part": " --only-origins-of a.jsonl"} {
				filter(t, 0, "index add theirs --index "+dir+flags)
				again, _ := filter(t, 0, "index add theirs/index.json --index "+dir+flags)
				Says(t, again, "Added       0 captures")
				filter(t, 0, "index compact --index "+dir)
				Equal(t, dir, verdictsOf(t, dir, urls), want)
			}
			Equal(t, "the part is smaller", indexInfo(t, "part").Captures < indexInfo(t, "whole").Captures, true)
		})
	}
}
