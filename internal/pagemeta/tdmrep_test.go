package pagemeta

import (
	"bytes"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/ruleset"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const tdmrep = "\xef\xbb\xbf" + `[
{"location": "/open/", "tdm-reservation": 0},
{"location": "/open/deeper/", "tdm-reservation": 1},
{"location": "/*.pdf$",
 "tdm-reservation": "1", "tdm-policy": "https://a.example/policy.json"},
{"location": "/odd", "tdm-reservation": 2}, 7, {"tdm-reservation": 0},
{"location": "/café", "tdm-reservation": 0},
{"location": "/", "tdm-reservation": 1}
]`

func TestTheFirstRuleThatMatchesHolds(t *testing.T) {
	rules := Must(ParseTDMRep([]byte(tdmrep)))
	for _, c := range []struct {
		path   string
		stance Stance
		line   int
	}{
		{"/open/deeper/a", Allows, 2},
		{"/a/b.pdf", Refuses, 4},
		{"/odd", Silent, 0},
		{"/caf%c3%a9/menu", Allows, 7},
		{"/a/b.pdf?x", Refuses, 8},
		{"/Open/", Refuses, 8},
		{"", Refuses, 8},
	} {
		found := rules.Match(ruleset.NormalPath(c.path))
		Equal(t, c.path, found.Stance, c.stance)
		Equal(t, c.path, found.Line, c.line)
	}
	Equal(t, "text", rules.Match("/").Text, `{"location": "/", "tdm-reservation": 1}`)
}

// Each of these would withdraw an earlier reservation if it were read as a file without rules.
func TestABrokenTDMRepIsAnError(t *testing.T) {
	for _, body := range []string{
		"", "null", "<!doctype html><title>Not found</title>", `{"error": "not found"}`, `["not found"]`,
		`[{"location": "/"}]`, `{"tdm-reservation": 0}`, `[{"location": "/", "tdm-reservation": 0},]`,
		`{"tdm-reservation": 10}`, "<pre>" + tdmrep, strings.Repeat("[", 100_000),
		"[" + strings.Repeat(" ", maxTDMRep) + "]",
	} {
		_, err := ParseTDMRep([]byte(body))
		Fails(t, err, "tdmrep.json")
	}
	Equal(t, "rules of an empty list", len(Must(ParseTDMRep([]byte(" [] ")))), 0)
}

func TestAMalformedTDMRepThatReserves(t *testing.T) {
	const all, some = "whole site", "/news/ only"
	for body, want := range map[string]string{
		`{"tdm-reservation": 1, "tdm-policy": "https://a.example/terms"}`:    all,
		`{"location": "/news/", "tdm-reservation": 1}`:                       some,
		`[{"location": "/news/", "tdm-reservation": true}]`:                  some,
		`[{"location": "/news/", "tdm_reservation": 1}]`:                     some,
		`[{"location": "news/", "tdm-reservation": 1}]`:                      some,
		`[{"location": "https://a.example/news/*", "tdm-reservation": 1}]`:   some,
		`[{"location": "https://a.example", "tdm-reservation": 1}]`:          all,
		`[{"location": ["/a", "/b"], "tdm-reservation": 1}]`:                 all,
		`[{"location": "/a", "tdm-reservation": 0}, {"tdm-reservation": 1}]`: all,
		`{"rules": [{"location": "/", "tdm-reservation": 1}]}`:               all,
		`[{"location": "/", "tdm-reservation": 1},]`:                         all,
		`[{'location': '/', 'tdm-reservation': '1'}]`:                        all,
		`[{“location”: “/”, “tdm-reservation”: 1}]`:                          all,
		"tdm-reservation: 1":   all,
		tdmrep[:len(tdmrep)-1]: all,
	} {
		rules := Must(ParseTDMRep([]byte(body)))
		Equal(t, body+" for news", rules.Match("/news/1").Refuses(), true)
		Equal(t, body+" for the rest", rules.Match("/other").Refuses(), want == all)
	}
}

func FuzzTDMRep(f *testing.F) {
	f.Add([]byte(tdmrep), "/a.pdf")
	f.Add([]byte(` [[],1,{"location":"*$*%2$","tdm-reservation":1}]`), "/$%2")
	f.Fuzz(func(t *testing.T, body []byte, path string) {
		rules, err := ParseTDMRep(body)
		if err != nil {
			return
		}
		found := rules.Match(ruleset.NormalPath(path))
		Equal(t, "has a line", found.Line > 0, found.Stance != Silent)
		Equal(t, "line is in the file", found.Line <= 1+bytes.Count(body, []byte("\n")), true)
	})
}
