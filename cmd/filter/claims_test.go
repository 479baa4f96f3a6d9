package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/audit"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

const refusal = "User-agent: __usage_ai-training\nDisallow: /\n"

func captureLine(host, day, body string) string {
	const line = `{"url":"https://%s/robots.txt","fetched_at":"%sT00:00:00Z","status":200,"body":%q}` + "\n"
	return fmt.Sprintf(line, host, day, body)
}

func pageLine(host, day string) string {
	return fmt.Sprintf(`{"url":"https://%s/","date":"%sT00:00:00Z"}`+"\n", host, day)
}

// inGradedCorpus moves to a folder with ten rows. Each host is named after the evidence for its rows.
func inGradedCorpus(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	Write(t, "", "captures.jsonl", captureLine("fresh.example", "2026-11-30", refusal)+
		captureLine("confirmed.example", "2023-01-01", "")+
		captureLine("confirmed.example", "2026-12-20", "")+
		captureLine("contested.example", "2026-11-01", "")+
		captureLine("contested.example", "2026-12-20", refusal)+
		captureLine("recent.example", "2026-09-02", "")+ // 90 days before its row
		captureLine("stale.example", "2026-09-01", "")+
		captureLine("later.example", "2026-12-20", ""))

	var december string
	for _, name := range []string{"fresh", "confirmed", "contested", "recent", "stale", "stale"} {
		december += pageLine(name+".example", "2026-12-01")
	}
	november := pageLine("later.example", "2026-11-01") + strings.Repeat(pageLine("unseen.example", "2026-11-01"), 3)
	Write(t, "rows", "december.jsonl", december)
	Write(t, "rows", "november.jsonl", november)
	filter(t, 0, "index add --index idx captures.jsonl")
}

// parse fails unless the text is exactly one JSON document.
func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	Check(t, json.Unmarshal([]byte(text), &value))
	return value
}

func summaryOf(t *testing.T, out string) audit.Summary {
	t.Helper()
	return parse[audit.Summary](t, Read(out, "report", "summary.json"))
}

func gatesOf(t *testing.T, out string) (gates []string) {
	t.Helper()
	for _, gate := range summaryOf(t, out).Gates {
		gates = append(gates, fmt.Sprint(gate.Name, " ", gate.Limit, " ", *gate.Value, " ", gate.Passed))
	}
	return gates
}

func TestEvidenceIsGraded(t *testing.T) {
	inGradedCorpus(t)
	Write(t, "", "ahead.yaml", "lookahead: 60d\n")
	atRetrieval := audit.Grades{Fresh: 1, Confirmed: 1, Contested: 1, Recent: 1, Stale: 2}
	for _, c := range []struct {
		policy             string
		bases              map[string]int64
		november, december audit.Grades
	}{
		{"draft", map[string]int64{"retrieval": 6}, audit.Grades{None: 4}, atRetrieval},
		{"cautious", map[string]int64{"retrieval": 5, "latest": 2}, audit.Grades{LaterOnly: 1, None: 3}, atRetrieval},
		{
			"ahead.yaml", map[string]int64{"retrieval": 6, "lookahead": 1},
			audit.Grades{LaterOnly: 1, None: 3}, atRetrieval,
		},
		{
			"retroactive", map[string]int64{"latest": 7},
			audit.Grades{LaterOnly: 1, None: 3}, audit.Grades{LaterOnly: 4, Stale: 2},
		},
	} {
		out := "out-" + c.policy
		stdout, _ := filter(t, 0, "run --index idx --policy "+c.policy+" --out "+out+" rows")
		s := summaryOf(t, out)
		Equal(t, out+" bases", s.Coverage.ByBasis, c.bases)
		Equal(t, out+" November", s.Coverage.ByMonth["2026-11"], c.november)
		Equal(t, out+" December", s.Coverage.ByMonth["2026-12"], c.december)
		Equal(t, out+" stale", *s.Coverage.Stale, 2)
		Equal(t, out+" coverage", *s.AIAct.Coverage, float64(10-c.november.None)/10)
		Says(t, stdout, strings.Join(s.Sentences, "\n"), "For 2 rows (20.0%) the evidence is stale")
		filter(t, 0, "verify --index idx "+out)
	}
}

func TestAssumedTimesCanBeStale(t *testing.T) {
	inGradedCorpus(t)
	Write(t, "", "bare.jsonl", `{"url":"https://stale.example/"}`+"\n"+`{"url":"https://confirmed.example/"}`)
	filter(t, 0, "run --index idx --assume-time 2026-12-01T00:00:00Z --out out bare.jsonl")

	s := summaryOf(t, "out")
	Equal(t, "grades", *s.Coverage.Grades, audit.Grades{Confirmed: 1, Stale: 1})
	Equal(t, "bases", s.Coverage.ByBasis, map[string]int64{"assumed": 2})
	Equal(t, "months assumed", s.AIAct.MonthsAssumed, true)
}

func TestWarningsNameTheFetch(t *testing.T) {
	inGradedCorpus(t)
	Write(t, "", "it's;$HOME.jsonl", Read("rows/december.jsonl")+Read("rows/november.jsonl"))
	_, stderr := filter(t, 0, "run --index idx --policy cautious --time-column date --out out it's;$HOME.jsonl")

	const command = `run: filter fetch --index idx --policy cautious --time-column date 'it'\''s;$HOME.jsonl'` + "\n"
	Says(t, stderr, "unknown for 3 of 10 rows (30.0%)", "The evidence for 2 of 10 rows (20.0%) is stale")
	Equal(t, "commands", strings.Count(stderr, command), 2)
	_, again := filter(t, 0, "report out")
	Equal(t, "commands of the report", strings.Count(again, command), 2)

	// One row in twenty is not over 5%.
	fresh := strings.Repeat(pageLine("fresh.example", "2026-12-01"), 18)
	Write(t, "", "edge.jsonl", fresh+pageLine("stale.example", "2026-12-01")+pageLine("unseen.example", "2026-12-01"))
	filter(t, 0, "run --index idx --out edge edge.jsonl")
	Equal(t, "warnings", summaryOf(t, "edge").Warnings, []string{})
}

func TestGatesOfAFinishedRun(t *testing.T) {
	inGradedCorpus(t)
	const run = "run --index idx --policy cautious --out out rows "
	filter(t, 3, run+"--dry-run --max-stale 10%")
	filter(t, 3, run+"--dry-run --max-unknown 29%")
	filter(t, 0, run+"--dry-run --max-unknown 30% --max-stale 20%")

	t.Setenv("SOURCE_DATE_EPOCH", "1800000000")
	filter(t, 3, run+"--max-unknown 30% --max-stale 10%")
	t.Setenv("SOURCE_DATE_EPOCH", "")
	failed := []string{"max_unknown 0.3 0.3 true", "max_stale 0.1 0.2 false"}
	Equal(t, "gates", gatesOf(t, "out"), failed)

	manifest := Read("out/manifest.json")
	filter(t, 0, run)
	filter(t, 0, "report out")
	Equal(t, "the manifest, with no limits given", Read("out/manifest.json"), manifest)

	Write(t, "", "job.yaml", "max_stale: 25%\n")
	stdout, _ := filter(t, 0, run+"--config job.yaml")
	Equal(t, "other gates", gatesOf(t, "out"), []string{"max_stale 0.25 0.2 true"})
	Equal(t, "start", summaryOf(t, "out").Provenance.StartedAt.Unix(), 1800000000)
	Says(t, stdout, "2 files had been finished", storage.SumOf([]byte(Read("out/manifest.json"))).SHA256)
	filter(t, 0, "verify --index idx out")
}

func TestGatesOfShards(t *testing.T) {
	inGradedCorpus(t)
	filter(t, 0, "run --index idx --out out --max-stale 25% --max-unknown 10% --shard 0/2 rows")
	filter(t, 0, "run --index idx --out out --max-stale 25% --max-unknown 10% --shard 1/2 rows")
	filter(t, 3, "report out")
	Equal(t, "gates", gatesOf(t, "out"), []string{"max_unknown 0.1 0.4 false", "max_stale 0.25 0.2 true"})

	stdout, _ := filter(t, 0, "report --json --max-unknown 40% out")
	sum := storage.SumOf([]byte(Read("out/manifest.json"))).SHA256
	Equal(t, "checksum", parse[pipeline.Result](t, stdout).ManifestSHA256, sum)
}

func TestHeadlineOfAnAuditWithOverrides(t *testing.T) {
	inGradedCorpus(t)
	Write(t, "", "overrides.csv", "action,match,from,until,reference\nkeep,fresh.example,,,A\nkeep,stale.example,,,B\n")
	Write(t, "", "p.yaml", "overrides: overrides.csv\n")
	stdout, _ := filter(t, 0, "run --index idx --policy p.yaml --write verdicts --out out rows")
	Says(t, stdout, "would drop 0 of 10 rows", "Would drop  0", "Overrides keep 1 row (10.0%) that had opted out.")
	Equal(t, "opt-outs kept", *summaryOf(t, "out").Overrides.KeptOptOuts, 1)
}

func TestPrunedIndexIsNamed(t *testing.T) {
	inGradedCorpus(t)
	filter(t, 0, "index add --index pruned --only-origins-of rows/november.jsonl --shard 0/1 captures.jsonl")
	filter(t, 0, "index merge --index pruned")
	Write(t, "", "more.jsonl", captureLine("more.example", "2026-01-01", ""))
	filter(t, 0, "index add --index pruned more.jsonl")
	filter(t, 0, "index compact --index pruned")

	_, stderr := filter(t, 0, "run --index pruned --out out rows/december.jsonl")
	Says(t, stderr, "The index was pruned")
	filter(t, 0, "run --index idx --out whole rows")
	Equal(t, "pruned", summaryOf(t, "whole").Provenance.Index.Pruned, false)
}

func TestEarlyRunIsNotCounted(t *testing.T) {
	inExample(t)
	stdout, stderr := filter(t, 3, "report --max-stale 50% formats/run-1")
	Says(t, stdout, "Stale evidence was not counted")
	Says(t, stderr, "--max-stale cannot be checked")
	Says(t, Read("formats/run-1/report/summary.json"), `"stale": null`, `"by_basis": null`, `"coverage": null`)
	filter(t, 0, "verify formats/run-1")
}

func TestFailuresAreOneJSONDocument(t *testing.T) {
	inGradedCorpus(t)
	for line, status := range map[string]int{
		"run --json --index none --out out rows":                1,
		"run --nope --json":                                     2,
		"run --json --index idx --out out --max-stale 0 rows":   3,
		"run --json --index idx --dry-run --max-unknown 0 rows": 3,
		"index --json":                            2,
		"index info --json --index none":          1,
		"index add --json --index idx none.jsonl": 1,
		"explain --json --index idx":              2,
		"verify --json none":                      3,
		"diff --json none none":                   1,
		"report --json none":                      1,
		"policy show --json none":                 2,
	} {
		stdout, stderr := filter(t, status, line)
		message := parse[struct{ Error string }](t, stdout).Error
		Equal(t, line+": has an error", message != "", true)
		Says(t, stderr, message)
	}

	stdout, _ := filter(t, 2, "run --nope --json=false")
	Equal(t, "without JSON", stdout, "")
}

func TestExplainWithoutEvidence(t *testing.T) {
	inGradedCorpus(t)
	const explain = "explain --index idx --at 2026-11-01 "
	stdout, _ := filter(t, 0, explain+"https://later.example/")
	Says(t, stdout, "Verdict     no evidence, kept under")
	stdout, _ = filter(t, 0, explain+"--policy cautious https://later.example/")
	Says(t, stdout, "Verdict     keep, under", "the latest capture does not drop")
	stdout, _ = filter(t, 0, explain+"--json https://unseen.example/")
	Says(t, stdout, `"keep": true`, `"no_evidence": true`)
}

func TestExplainListsSubdomains(t *testing.T) {
	t.Chdir(t.TempDir())
	var captures string
	for _, host := range []string{"b.site.example", "b.site.example:8443", "x.a.site.example", "offsite.example"} {
		captures += captureLine(host, "2026-01-01", "")
	}
	for i := range maxSubdomains + 1 {
		captures += captureLine(fmt.Sprintf("%04d.many.example", i), "2026-01-01", "")
	}
	Write(t, "", "captures.jsonl", captures)
	filter(t, 0, "index add --index idx captures.jsonl")

	stdout, _ := filter(t, 0, "explain --index idx --json --origin Site.Example")
	Equal(t, "subdomains", parse[timeline](t, stdout).Subdomains, []string{"b.site.example", "x.a.site.example"})
	stdout, _ = filter(t, 0, "explain --index idx --origin many.example")
	Says(t, stdout, "  0000.many.example\n", "  0199.many.example\n  (and more")
}
