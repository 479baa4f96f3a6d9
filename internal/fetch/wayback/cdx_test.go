package wayback

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	fake "github.com/robotsieve/robotsieve/internal/testutil/waybackfake"
)

const fields = `["urlkey","timestamp","original","mimetype","statuscode","digest","length"]`

func TestOddLinesArePassedOver(t *testing.T) {
	tr := newTrial(t, file(robots, 1, "A"))
	tr.server.OddLines = []string{
		"key 20200100241623 " + robots + " text/plain 404 X 1",
		"key 202001050000 " + robots + " text/plain 404 X 1",
		"key 20200105000000 some/thing text/plain 404 X 1",
		"key 20200105000000",
		"",
		"key 20200116000000 " + robots + " unk 410 X -key 20200117000000 " + other,
	}
	tr.fetch()
	tr.holds("1 200 A", "15 410")
}

func TestRealLists(t *testing.T) {
	for name, want := range map[string]int{"bad_timestamp_cdx.txt": 3, "zero_length_cdx.txt": 5} {
		list := [][]string{strings.Fields("urlkey timestamp original mimetype statuscode digest length")}
		for text := range strings.Lines(Read(Shared(t, "real/services/"+name))) {
			list = append(list, strings.Fields(text))
		}
		Equal(t, name, len(Must(parsePage(Must(json.Marshal(list)))).lines), want)
	}
}

func TestWhatIsNoListIsRefused(t *testing.T) {
	for _, data := range []string{"", "null", "<html>", "[" + fields, `[["timestamp"]]`, `{"error":"busy"}`} {
		_, err := parsePage([]byte(data))
		Fails(t, err, "list of captures")
	}
}

func TestAResumeKeyThatLeadsNowhereFails(t *testing.T) {
	tr := newTrial(t)
	tr.spoil(true, fake.Fault{Status: 200, Body: "[" + fields + `,[],["same"]]`})
	tr.fetch()
	tr.failed("repeats a page")
}

func FuzzParsePage(f *testing.F) {
	f.Add(`[]`)
	f.Add(`[[],["key"]]`)
	f.Add("[" + fields + `,["k","20200101000000","http://a.example:80/robots.txt","unk","-","sha1:x","-"],[],["k"]]`)
	f.Fuzz(func(t *testing.T, data string) {
		p, err := parsePage([]byte(data))
		if err != nil {
			return
		}
		for _, l := range p.lines {
			Equal(t, "the time can be asked for", l.time >= 0 && len(stamp(l.time)) == len(stampLayout), true)
			Equal(t, "the line is of its address", l.isOf(l.original), true)
			Equal(t, "the status is one", l.status == 0 || l.status >= 100 && l.status <= 999, true)
		}
	})
}
