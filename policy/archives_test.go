package policy

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/archived"
	"github.com/robotsieve/robotsieve/internal/rows"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const (
	archive = "https://web.archive.org"
	unwraps = "unwrap_archives: true\n"
)

func TestArchivedCopies(t *testing.T) {
	index := indexOf(t,
		capture{day: 0, body: silent},
		capture{day: 10, body: optOut},
		capture{day: 0, body: token + "Allow: /\nDisallow: /*secret", origin: archive},
	)
	const (
		before = archive + "/web/20261105000000/"
		after  = archive + "/web/20261111120000/"
	)
	for _, c := range []struct{ name, url, policy, want string }{
		{"without the key", after + page, "", "Keep=true Rule=Allow:_/"},
		{"the original refused", after + page, unwraps, "Keep=false Rule=Disallow:_/ Basis=retrieval Certainty=fresh"},
		{"it refused only later", before + page, unwraps, "Keep=true Rule=Allow:_/"},
		{"which counts under either", before + page, unwraps + "time: either", "Keep=false Basis=latest"},
		{"the archive comes first", after + page + "/secret", unwraps, "Keep=false Rule=Disallow:_/*secret"},
		{"a short timestamp", archive + "/web/202611/" + page, unwraps, "Keep=false Basis=assumed"},
		{"a copy of a copy, early", after + before + page, unwraps, "Keep=true"},
		{"a copy of a copy, late", before + after + page, unwraps, "Keep=false Line=2"},
		{"a twin", after + "http:/a.example/", unwraps + "fallback: scheme", "Keep=false Origin=https://a.example"},
		{"an unknown original", after + "b.example", unwraps + "on_unknown: drop", "Keep=false Reason=no_capture"},
	} {
		d := NewDecider(parse(t, c.policy+"\nextends: draft"), index)
		fetched := day0.AddDate(0, 0, 20)
		verdict := Must(d.Decide(c.url, fetched))
		expect(t, c.name, verdict, c.want)

		e := Must(d.Explain(c.url, fetched))
		Equal(t, c.name+": explained", e.Verdict, verdict)
		Equal(t, c.name+": the URL", e.URL, c.url)
		Equal(t, c.name+": the time", e.At, fetched)
	}
}

func TestTheKeyIsInTheTextOnlyIfSet(t *testing.T) {
	draft := parse(t, "extends: draft")
	Equal(t, "off", parse(t, "unwrap_archives: false").Hash(), draft.Hash())
	Equal(t, "named", strings.Contains(draft.Text(), "unwrap"), false)
	Equal(t, "read again", parse(t, parse(t, unwraps).Text()).unwrapArchives, true)
}

func TestCopiesInABatchAgreeWithDecide(t *testing.T) {
	const sites = 50
	r := rand.New(rand.NewPCG(15, 1))
	captures := append(randomCaptures(r, sites), capture{day: 5, body: token + "Disallow: /*abc", origin: archive})
	d := NewDecider(parse(t, unwraps+"extends: cautious"), indexOf(t, captures...))

	batch := randomRows(r, sites, 2000)
	for i := range batch.URLs {
		batch.Timings[i] = pick(r, OwnTime, OwnTime, NoTime)
		for range r.IntN(3) {
			timestamp := day0.AddDate(0, 0, r.IntN(40)).Format("20060102150405")[:pick(r, 14, 14, 8, 1)]
			batch.URLs[i] = pick(r, archive, "web.archive.org") + "/web/" + timestamp + "/" + batch.URLs[i]
		}
	}
	given := slices.Clone(batch.URLs)
	Check(t, d.DecideRows(t.Context(), batch))
	Equal(t, "the URLs", batch.URLs, given)

	numbers := rows.NumbersOf(batch)
	for i, url := range batch.URLs {
		got := Verdict{Ruling: batch.Rulings[batch.Index[i]], Origin: batch.Twins[i]}
		if got.Basis != "" {
			got.CapturedAt = time.Unix(batch.CapturedAt[i], 0).UTC()
		}
		fetched := fetchTime(archived.Page{Time: batch.Times[i], Timing: batch.Timings[i]})
		Equal(t, url, got, Must(d.Decide(url, fetched)))

		n := numbers.ByRow[i]
		name := numbers.Roll.Pages[n/rows.PageSize].Name(int(n % rows.PageSize))
		Equal(t, "the origin that is counted", name, batch.Origins[i].Name)
	}
}
