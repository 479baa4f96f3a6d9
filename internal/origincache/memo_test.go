package origincache

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/robotsieve/robotsieve/internal/batch"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/testindex"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// alikeCaptures has few kinds of file at few times, so that most rows are much like some other.
func alikeCaptures(r *rand.Rand, sites int) (captures []testindex.Capture) {
	for range sites {
		origin := randomOrigin(r, sites)
		for range pick(r, 1, 2, 3) {
			captures = append(captures, testindex.Capture{
				Origin: origin,
				Day:    pick(r, -500, -370, -95, -8, 0, 3, 20),
				Status: pick(r, 0, 0, 0, 0, 404, 500),
				Body:   pick(r, "", optOut, token+"Disallow: /a\n"),
			})
		}
	}
	return captures
}

func alikePages(r *rand.Rand, sites int) (captures []testindex.Capture) {
	for range 4 * sites {
		body := pick(r, "", "", "", "X-Robots-Tag: noai")
		day := pick(r, -8, 0, 3, 20)
		fetch := testindex.Capture{Origin: randomOrigin(r, sites), Path: "/", IsPage: true, Day: day, Body: body}
		captures = append(captures, fetch)
	}
	return captures
}

// alikeRows have times on both sides of each limit.
func alikeRows(r *rand.Rand, sites, n int) *batch.Rows {
	rows := &batch.Rows{}
	for range n {
		day := int64(pick(r, -1300, -500, -370, -95, -8, 0, 3, 20) + pick(r, -3, -1, 0, 0, 1, 5, 90, 365))
		rows.URLs = append(rows.URLs, randomOrigin(r, sites)+pick(r, "/", "/", "/a"))
		rows.Times = append(rows.Times, day0.Unix()+day*timeparse.Day+pick[int64](r, -1, 0, 1))
		rows.Timings = append(rows.Timings, pick(r, batch.OwnTime, batch.OwnTime, batch.AssumedTime, batch.NoTime))
	}
	return rows
}

// A row takes another's decision only if no rule could tell them apart.
func TestRowsThatShareADecisionAgreeWithTheIndex(t *testing.T) {
	const sites = 200
	r := rand.New(rand.NewPCG(22, 1))
	captures := alikeCaptures(r, sites)
	indexes := []*robotsindex.Index{
		testindex.Of(t, captures...),
		testindex.Of(t, append(alikePages(r, sites), captures...)...),
	}
	for _, text := range []string{
		"extends: draft", "extends: standard", "extends: retroactive", "extends: strict",
		"max_age: 5d\nlookahead: 3d\non_contested: drop",
		"time: either\nmax_age: 100d\nas_of: 2026-11-10\nsignals: [token, noai]",
		"time: latest\nas_of: 2027-11-01",
	} {
		for n, index := range indexes {
			t.Run(fmt.Sprint(text, n), func(t *testing.T) {
				d := New(parse(t, text), index)
				rows := alikeRows(r, sites, 6000/Stride())
				Check(t, d.DecideRows(t.Context(), rows))
				checkAgainstIndex(t, d, rows)
			})
		}
	}
}
