package wayback

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	fake "github.com/robotsieve/robotsieve/internal/testutil/waybackfake"
)

func TestTakesTheCapturesRoundTheRows(t *testing.T) {
	for _, pageLines := range []int{0, 1, 3} {
		tr := newTrial(t,
			file(robots, -3000, "ancient"), file(robots, -900, "A"), status(robots, 5, 503),
			file(robots, 6, "\x89PNG\r\n\x1a\n\x00"), status(robots, 7, 429),
			file(robots, 12, "A"), file(robots, 12, "A"), file(robots, 14, "B"), status(robots, 16, 404),
			file(robots, 18, ""), status(robots, 21, 500), file(robots, 700, "B"), file(robots, 800, "late"),
		)
		tr.server.PageLines = pageLines
		tr.server.Gzip = pageLines == 3

		counts := tr.fetch()
		tr.holds("-900 200 A", "5 503", "6 200 \x89PNG \x1a \x00", "7 429", "12 200 A", "14 200 B", "16 404",
			"18 200", "21 500", "700 200 B")
		Equal(t, "replays", counts[1], 3)
		Equal(t, "one query does", counts[0] == 1, pageLines == 0)
		Equal(t, "requests counted", int(tr.job.Requests), counts[0]+counts[1])
		Equal(t, "progress", []int64{tr.job.Expected, tr.job.Done}, []int64{1, 1})
		Equal(t, "agent", tr.server.Requests()[0].UserAgent, "robotsieve-test")
	}
}

func TestLooksPastWhatAPolicyMayCountAsBlocked(t *testing.T) {
	tr := newTrial(t, file(robots, 1, "A"), file(robots, 2, "B"), status(robots, 3, 403), file(robots, 4, "<html>"))
	tr.fetch()
	tr.holds("2 200 B", "3 403", "4 200 <html>")
}

func TestThinningKeepsAnswerAndFreshness(t *testing.T) {
	type evidence struct {
		digest string
		fresh  bool
	}
	inEffect := func(lines []line, at int64) (e evidence) {
		for _, l := range lines {
			if l.time <= at && l.status == 200 {
				e = evidence{digest: l.digest, fresh: at-l.time <= day}
			}
		}
		return e
	}

	random := rand.New(rand.NewPCG(1, 2))
	var lines []line
	var at int64
	for i := range 600 {
		at += 1 + random.Int64N(day/4<<(i/200*2))
		l := line{time: at, status: 200, digest: fake.Digest(fmt.Sprint(i / 17 % 3))}
		if random.IntN(20) == 0 {
			l.status = 503
		}
		lines = append(lines, l)
	}

	thinned := thin(lines)
	Equal(t, "a quarter is dropped", len(thinned) < len(lines)*3/4, true)
	for row := int64(0); row < at+2*day; row += 3000 {
		Equal(t, fmt.Sprint("at ", row), inEffect(thinned, row), inEffect(lines, row))
	}
}

func TestOneQueryServesTwins(t *testing.T) {
	tr := newTrial(t,
		file(robots, 1, "A"),
		file("http://www.A.example:80/robots.txt", 2, "B"),
		file("https://a.example/ROBOTS.TXT", 3, "other case"),
		file("https://www2.a.example/robots.txt", 4, "other host"),
		file("http://a.example/robots.txt", 5, "not wanted"),
	)
	tr.job.Wanted = append(tr.job.Wanted, rows("http://www.a.example", 10, 20), rows("https://www.a.example", 10, 20))

	Equal(t, "requests", tr.fetch(), [2]int{1, 2})
	tr.holds("1 200 A", "2 200 B @http://www.a.example/robots.txt")
	Equal(t, "requests again", tr.fetch(), [2]int{})
}

func TestABodyIsReplayedOnceForAllSites(t *testing.T) {
	tr := newTrial(t, file(robots, 1, "A"), file(other, 2, "A"))
	tr.job.Wanted = append(tr.job.Wanted, rows("https://b.example", 10, 20))
	Equal(t, "requests", tr.fetch(), [2]int{2, 1})
	tr.holds("1 200 A", "2 200 A @"+other)
}

func TestRevisits(t *testing.T) {
	revisit := func(c fake.Capture) fake.Capture {
		c.Revisit = true
		return c
	}
	missing := fake.Capture{URL: robots, Time: on(2), Status: 404, Body: "missing"}
	missingAgain := revisit(missing)
	missingAgain.Time = on(12)

	tr := newTrial(t,
		file(robots, 1, "A"), missing, file(robots, 3, ""),
		revisit(file(robots, 9, "A")), missingAgain, revisit(status(robots, 13, 503)), revisit(file(robots, 14, "B")),
	)
	Equal(t, "requests", tr.fetch(), [2]int{1, 3})
	tr.holds("9 200 A", "12 404", "13 503", "14 200 B")
}

func TestAHopIsNotTheCaptureAskedFor(t *testing.T) {
	gone := func(c fake.Capture) fake.Capture {
		c.Gone = true
		return c
	}
	tr := newTrial(t,
		file(robots, 1, "A"), gone(file(robots, 9, "lost")), file("http://a.example/robots.txt", 9, "twin"),
		gone(file(robots, 15, "lost too")), file(robots, 30, "B"), gone(file(robots, 17, "C")), file(robots, 90, "C"),
	)
	tr.fetch()
	tr.holds("1 200 A", "9 0", "15 0", "17 200 C", "30 200 B")
}

func TestAMementoOfAnotherTimeOrOriginIsNotStored(t *testing.T) {
	for name, value := range map[string]string{
		"Memento-Datetime": "Sun, 01 Mar 2020 00:00:00 GMT",
		"Link":             `<https://www.a.example/robots.txt>; rel="original"`,
	} {
		wrong := redirect(robots, 5, other)
		wrong.Header = map[string][]string{name: {value}}
		tr := newTrial(t, file(robots, 1, "A"), wrong)
		tr.fetch()
		tr.holds("1 200 A", "5 0")
	}
}

func TestOfTwoCapturesInASecondOneIsReplayed(t *testing.T) {
	tr := newTrial(t, file(robots, 1, "A"), file(robots, 1, "B"), redirect(robots, 1, other))
	tr.fetch()
	tr.holds("1 200 A")
}

func TestRedirects(t *testing.T) {
	t.Run("to the nearest usable capture", func(t *testing.T) {
		tr := newTrial(t, redirect(robots, 5, other),
			file(other, 4.25, "far"), status(other, 5, 503), file(other, 5.5, "near"))
		tr.fetch()
		tr.holds("5 301 "+other, "5 503 @"+other, "5.5 200 near @"+other)
	})
	t.Run("to a twin, without a query", func(t *testing.T) {
		tr := newTrial(t, redirect(robots, 5, twin), file(twin, 5, "A"))
		Equal(t, "requests", tr.fetch(), [2]int{1, 2})
		tr.holds("5 301 "+twin, "5 200 A @"+twin)
	})
	t.Run("more than a day away", func(t *testing.T) {
		tr := newTrial(t, file(robots, 1, "A"), redirect(robots, 5, other), file(other, 6.25, "B"))
		tr.fetch()
		tr.holds("1 200 A", "5 301 "+other)
	})
	t.Run("in a loop", func(t *testing.T) {
		tr := newTrial(t, file(robots, 1, "A"), redirect(robots, 5, other), redirect(other, 5, robots))
		Equal(t, "requests", tr.fetch(), [2]int{2, 3})
		tr.holds("1 200 A", "5 301 "+other, "5 301 "+robots+" @"+other)
	})
	t.Run("to an excluded site", func(t *testing.T) {
		tr := newTrial(t, file(robots, 1, "A"), redirect(robots, 5, other), file(other, 5, "B"))
		tr.server.Excluded = []string{"b.example"}
		tr.fetch()
		tr.holds("1 200 A", "5 301 "+other)
	})
}

func TestFiveHopsAndNoMore(t *testing.T) {
	for _, hops := range []int{5, 6} {
		tr := newTrial(t, file(robots, 1, "earlier"))
		from := robots
		for i := range hops {
			path := fmt.Sprintf("/%d?x=y", i)
			tr.server.Captures = append(tr.server.Captures, redirect(from, 5, path))
			from = origin + path
		}
		tr.server.Captures = append(tr.server.Captures, file(from, 5, "end"))

		tr.fetch()
		has := func(body string) bool {
			hasBody := func(c provider.Capture) bool { return string(c.Body) == body }
			return slices.ContainsFunc(tr.job.Captures(), hasBody)
		}
		Equal(t, "end, earlier", []bool{has("end"), has("earlier")}, []bool{hops == 5, hops == 6})
	}
}

func TestAsksOnlyWhatIsLacking(t *testing.T) {
	tr := newTrial(t, file(robots, 1, "A"), file(robots, 30, "B"), file(robots, 50, "C"))
	want := tr.job.Wanted[0]
	want.Spans[0].Grade = provider.Good
	Equal(t, "with good evidence", tr.fetch(), [2]int{})

	want.Spans[0].Grade = provider.Contested
	tr.fetch()
	tr.holds("1 200 A", "30 200 B")
	Equal(t, "a second time", tr.fetch(), [2]int{})

	tr.job.Answers = nil
	want.Spans = append(want.Spans, rows(origin, 40, 41).Spans...)
	tr.fetch()
	tr.holds("30 200 B", "50 200 C")
}

func TestOtherFilesAreAskedForThoughRobotsIsFresh(t *testing.T) {
	tr := newTrial(t, file(robots, 1, "A"), file(origin+"/ai.txt", 2, "B"))
	want := tr.job.Wanted[0]
	want.SiteFiles = []provider.File{{Path: "/ai.txt", Spans: slices.Clone(want.Spans), Newest: provider.Never}}
	want.Spans[0].Grade = provider.Fresh
	tr.fetch()
	tr.holds("2 200 B @" + origin + "/ai.txt")
	Equal(t, "a second time", tr.fetch(), [2]int{})
}

func TestLatest(t *testing.T) {
	tr := newTrial(t, file(robots, 1, "A"), file(robots, 300, "B"), file(robots, 500, "C"), status(robots, 600, 502))
	tr.settings.AtRetrieval = false
	tr.settings.AtLatest = true
	want := tr.job.Wanted[0]
	want.Newest = on(950).Unix()
	Equal(t, "with a recent capture", tr.fetch(), [2]int{})

	want.Newest = provider.Never
	tr.fetch()
	tr.holds("500 200 C", "600 502")
	Equal(t, "a second time", tr.fetch(), [2]int{})

	tr.settings.Now = func() time.Time { return on(1040) }
	Equal(t, "a month later", tr.fetch(), [2]int{1, 1})

	tr.job.Answers = nil
	want.Newest = on(950).Unix()
	tr.settings.AsOf = on(400).Unix()
	tr.fetch()
	tr.holds("300 200 B")
}

func TestEstimate(t *testing.T) {
	tr := newTrial(t)
	tr.job.Wanted = nil
	for i := range 24 {
		host := fmt.Sprintf("://site%d.example", i)
		tr.job.Wanted = append(tr.job.Wanted, rows("http"+host, 1, 2), rows("https"+host, 1, 2))
	}
	tr.settings.Rate = 0
	tr.settings.Shards = 2

	cost := Must(tr.Estimate(t.Context(), tr.job))
	Equal(t, "origins, requests, bytes", []int64{cost.Origins, cost.Requests, cost.Bytes}, []int64{48, 168, 768_000})
	Equal(t, "time", cost.Time.Round(time.Second), 2*time.Minute)

	tr.settings.Rate = 4
	Equal(t, "time at a rate", Must(tr.Estimate(t.Context(), tr.job)).Time, 84*time.Second)
	Equal(t, "requests made", len(tr.server.Requests()), 0)
}
