package policy

import (
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const (
	archive = "https://web.archive.org"
	unwraps = "unwrap_archives: true\n"
)

func TestArchivedCopies(t *testing.T) {
	index := indexOf(t,
		capture{Day: 0, Body: silent},
		capture{Day: 10, Body: optOut},
		capture{Day: 0, Body: token + "Allow: /\nDisallow: /*secret", Origin: archive},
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
