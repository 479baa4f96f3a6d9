package policy

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const (
	tdmPath  = "/.well-known/tdmrep.json"
	aiPath   = "/ai.txt"
	reserved = "[\n" + `{"location":"/","tdm-reservation":1}]`
	released = `[{"location":"/","tdm-reservation":0}]`
	noAITxt  = "User-agent: *\nDisallow: /p"
	others   = "signals: [token, tdmrep, usage_header, noai, ai_txt]\n"
	twin     = "https://www.a.example"
)

func tdmrepOn(day int, body string) capture { return capture{Day: day, Body: body, Path: tdmPath} }
func aiTxtOn(day int, body string) capture  { return capture{Day: day, Body: body, Path: aiPath} }
func pageOn(day int, lines string) capture {
	return capture{Day: day, Body: lines, Path: "/p", IsPage: true}
}

// The row is fetched on day 10.
var outsideCases = []struct {
	name     string
	captures []capture
	policy   string
	want     string
	checked  Signals
}{
	{"no evidence", []capture{{Body: silent}}, others, "Keep=true OtherSignals=", 0},
	{
		"they are only evaluated", []capture{tdmrepOn(0, reserved), aiTxtOn(0, noAITxt)},
		"", "Keep=true DecidedBy= Rule= OtherSignals=tdmrep,ai_txt", TDMRep | AITxt,
	},
	{
		"without a robots.txt", []capture{tdmrepOn(0, reserved)},
		others + "on_unknown: drop", "Keep=false DecidedBy=tdmrep Line=2 Preference=unknown Basis=", TDMRep,
	},
	{
		"the preference stays", []capture{{Body: token + "Allow: /"}, aiTxtOn(0, noAITxt)},
		others, "Keep=false DecidedBy=ai_txt Rule=Disallow:_/p Line=2 Preference=allow", AITxt,
	},
	{
		"robots.txt has the credit", []capture{{Body: optOut}, tdmrepOn(0, reserved)},
		others, "DecidedBy=token Rule=Disallow:_/ OtherSignals=tdmrep", TDMRep,
	},
	{
		"the agent's group", []capture{aiTxtOn(0, noAITxt+"\nUser-agent: Ours\nAllow: /")},
		others + "agent: Ours", "Keep=true OtherSignals=", AITxt,
	},
	{
		"an error page withdraws nothing", []capture{tdmrepOn(0, reserved), tdmrepOn(5, "<html>"), tdmrepOn(6, "[1]")},
		others, "Keep=false", TDMRep,
	},
	{
		"a 404 does", []capture{tdmrepOn(0, reserved), {Day: 5, Path: tdmPath, Status: 404}},
		others, "Keep=true", TDMRep,
	},
	{"a later file", []capture{tdmrepOn(12, reserved)}, others, "Keep=true", 0},
	{"lookahead", []capture{tdmrepOn(12, reserved)}, others + "lookahead: 2d", "Keep=false", TDMRep},
	{"max_age", []capture{tdmrepOn(0, reserved)}, others + "max_age: 9d", "Keep=true Expired=true", 0},
	{
		"either, with a file newer than any robots.txt",
		[]capture{{Body: token + "Allow: /"}, {Day: 11, Body: silent}, tdmrepOn(12, reserved)},
		others + "time: either", "Keep=false DecidedBy=tdmrep Preference=allow Basis=retrieval", TDMRep,
	},
	{
		"as_of", []capture{tdmrepOn(0, released), tdmrepOn(12, reserved)},
		others + "time: latest\nas_of: 2026-11-05", "Keep=true", TDMRep,
	},
	{"a later ai.txt", []capture{aiTxtOn(12, noAITxt)}, others, "Keep=true", 0},
	{"a twin", []capture{{Origin: twin, Path: aiPath, Body: noAITxt}}, others + "fallback: www", "Keep=false", AITxt},
	{
		"no twin after an answer", []capture{{Origin: twin, Path: aiPath, Body: noAITxt}, {Path: aiPath, Status: 404}},
		others + "fallback: www", "Keep=true", AITxt,
	},
	{
		"the header replaces the file", []capture{tdmrepOn(0, reserved), pageOn(10, "tdm-reservation: 0")},
		others, "Keep=true OtherSignals=", TDMRep | UsageHeader | NoAI,
	},
	{
		"the meta tag replaces the header", []capture{pageOn(10, "tdm-reservation: 0\nmeta tdm-reservation: 1")},
		others, "Keep=false DecidedBy=tdmrep Line=0", TDMRep | UsageHeader | NoAI,
	},
	{
		"silence replaces nothing", []capture{tdmrepOn(0, reserved), pageOn(10, "")},
		others, "Keep=false DecidedBy=tdmrep", TDMRep | UsageHeader | NoAI,
	},
	{
		"two headers", []capture{pageOn(11, "X-Robots-Tag: noai\nContent-Usage: train-ai=n")},
		others, "DecidedBy=usage_header Rule=Content-Usage:_train-ai=n OtherSignals=usage_header,noai",
		TDMRep | UsageHeader | NoAI,
	},
	{"a page of another day", []capture{pageOn(12, "X-Robots-Tag: noai")}, others, "Keep=true", 0},
	{
		"the newest page", []capture{pageOn(12, "X-Robots-Tag: noai")},
		others + "time: latest", "DecidedBy=noai", TDMRep | UsageHeader | NoAI,
	},
	{
		"a silent page of another day tells of today", []capture{pageOn(12, "")},
		others + "time: either", "Keep=true", TDMRep | UsageHeader | NoAI,
	},
	{
		"on_none", []capture{{Body: silent}, tdmrepOn(0, released)},
		others + "on_none: drop", "Keep=true", TDMRep,
	},
	{
		"on_none hears only what is acted on", []capture{{Body: silent}, tdmrepOn(0, released)},
		"on_none: drop", "DecidedBy=none", TDMRep,
	},
	{"an explicit yes", []capture{tdmrepOn(0, released)}, others + "require_allow_rule: true", "Keep=true", TDMRep},
	{
		"a group speaks but does not allow", []capture{{Body: silent}, aiTxtOn(0, silent)},
		others + "on_none: drop\nrequire_allow_rule: true", "DecidedBy=no_allow_rule", AITxt,
	},
}

func TestSignalsOutsideRobotsTxt(t *testing.T) {
	fetched := day0.AddDate(0, 0, 10)
	for _, c := range outsideCases {
		d := NewDecider(parse(t, c.policy+"\nextends: draft"), indexOf(t, c.captures...))
		verdict := Must(d.Decide(page, fetched))
		expect(t, c.name, verdict, c.want)
		Equal(t, c.name+": checked", (verdict.Checked & outsideSignals).Names(), c.checked.Names())

		e := Must(d.Explain(page, fetched))
		Equal(t, c.name+": explained", e.Verdict, verdict)
		for i, r := range e.Signals[len(e.Signals)-len(outsideSignals.Names()):] {
			bit := TDMRep << i
			Equal(t, c.name+": "+r.Signal+" is checked", r.Says != notChecked, c.checked&bit != 0)
			Equal(t, c.name+": "+r.Signal+" refuses", r.Says == "disallow", verdict.Refusing&bit != 0)
		}
	}
}

func TestAnOverrideOutranksASignalOutsideRobotsTxt(t *testing.T) {
	file := Write(t, t.TempDir(), "o.csv", "action,match,reference\nkeep,a.example,Licence\n")
	d := NewDecider(parse(t, others+"overrides: "+file), indexOf(t, tdmrepOn(0, reserved)))
	expect(t, "kept", Must(d.Decide(page, day0)), "Keep=true DecidedBy=override OtherSignals=tdmrep Refusing=0")
}

func TestStrictIsCautiousWithMore(t *testing.T) {
	want := parse(t, "extends: cautious")
	strict := parse(t, "extends: strict")
	Equal(t, "the first vendors", strict.vendors[:len(want.vendors)], want.vendors)

	want.signals |= outsideSignals
	want.vendors = strict.vendors
	want.unwrapArchives = true
	Equal(t, "the text", strict.Text(), want.Text())
}
