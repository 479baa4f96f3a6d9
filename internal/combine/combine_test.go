package combine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/errs"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

// A fixture is an index, and three inputs whose domains overlap.
type fixture struct {
	*testing.T
	dir string
}

func newFixture(t *testing.T) fixture {
	f := fixture{t, t.TempDir()}
	host := func(n int) string {
		return fmt.Sprintf([]string{"s%d.example", "s%d.github.io", "w.s%d.co.uk"}[n%3], n)
	}
	var captures strings.Builder
	for n := range 200 {
		bodies := []string{"", "User-agent: __usage_ai-training\nDisallow: /1", "User-agent: GPTBot\nDisallow: /", ""}
		body := bodies[n%4]
		fmt.Fprintf(&captures, `{"url":"https://%s/robots.txt","fetched_at":"2026-09-01T00:00:00Z",`, host(n))
		fmt.Fprintf(&captures, `"status":200,"body":%q}`+"\n", body)
	}
	sources := []string{Write(t, f.dir, "captures.jsonl", captures.String())}
	Must(pipeline.AddToIndex(t.Context(), pipeline.IndexJob{Index: f.at("index"), Sources: sources}))

	for i, name := range []string{"a", "b", "c"} {
		var rows strings.Builder
		for n := range 900 {
			fmt.Fprintf(&rows, `{"url":"https://%s/%d","date":"2026-1%d-02T00:00:00Z","token_count":%d}`+"\n",
				host(n*n%(211+i*50)), n, i, n%17)
		}
		Write(t, f.dir, name+".jsonl", rows.String())
	}
	return f
}

func (f fixture) at(rel string) string { return filepath.Join(f.dir, rel) }

func (f fixture) run(name, policy string, inputs ...string) Source {
	job := pipeline.Job{Index: f.at("index"), Policy: policy, Out: f.at(strings.Join(inputs, "") + "-" + policy)}
	for _, input := range inputs {
		job.Inputs = append(job.Inputs, f.at(input+".jsonl"))
	}
	Must(pipeline.Run(f.Context(), job))
	return Source{Name: name, Dir: job.Out}
}

func (f fixture) combine(own []string, runs ...Source) *Result {
	result := Must(Run(f.Context(), Job{Runs: runs, Out: f.at("model"), OwnCrawl: own}))
	Must(Verify(f.Context(), f.at("model"), verify.Options{}))
	return result
}

// flatSummary spells each field of a summary.json, down to its second level.
func flatSummary(out string) map[string]string {
	var fields map[string]any
	if err := json.Unmarshal([]byte(Read(out, "report/summary.json")), &fields); err != nil {
		panic(err)
	}
	flat := map[string]string{}
	for name, value := range fields {
		inner, isObject := value.(map[string]any)
		if !isObject {
			flat[name] = string(Must(json.Marshal(value)))
		}
		for key, value := range inner {
			flat[name+"."+key] = string(Must(json.Marshal(value)))
		}
	}
	return flat
}

func TestEqualsASingleRun(t *testing.T) {
	f := newFixture(t)
	single := f.run("", "standard", "a", "b", "c").Dir
	result := f.combine(nil,
		f.run("web", "standard", "a"), f.run("web", "standard", "b"), f.run("own", "standard", "c"))

	want := flatSummary(single)
	got := flatSummary(f.at("model"))
	for _, field := range result.Audit.NotCombined {
		want[field] = "null"
	}
	jobFields := []string{"provenance.job", "provenance.started_at", "provenance.fetch_command", "warnings"}
	for _, ofOneJob := range jobFields {
		delete(want, ofOneJob)
	}
	for field := range want {
		Equal(t, field, got[field], want[field])
	}
	Equal(t, "fields that are not combined", len(result.Audit.NotCombined), 4)
	Equal(t, "some rows are dropped", result.Audit.Summary.Rows.Dropped > 0, true)
	Equal(t, "the rows of web", result.Audit.Datasets[0].Rows.Read, 1800)
	for _, rel := range []string{"report/top-domains.csv", "report/domains.parquet"} {
		Equal(t, rel+" is the same", Read(f.at("model"), rel) == Read(single, rel), true)
	}
}

func TestOwnCrawlAndDifferingPolicies(t *testing.T) {
	f := newFixture(t)
	own := f.run("<b>own", "draft", "c")
	result := f.combine([]string{own.Name}, f.run("web", "standard", "a"), f.run("web", "draft", "b"), own)

	Equal(t, "top domains", Read(f.at("model/report/top-domains.csv")), Read(own.Dir, "report/top-domains.csv"))
	Equal(t, "the policy of web", result.Audit.Datasets[0].Policy, nil)
	Equal(t, "the policy", flatSummary(f.at("model"))["provenance.policy"], "null")
	page := Read(f.at("model/report/report.html"))
	Says(t, page, "Under the policy “draft”", "Under the policy “standard”", "&lt;b&gt;own", "Each dataset")
	Equal(t, "a name became markup", strings.Contains(page, "<b>own"), false)
	Equal(t, "paragraphs", strings.Count(Read(f.at("model/report/disclosure.md")), "\n\n"), 3)

	f.combine(nil, own) // replaces the audit, and leaves no file of it
}

// In the totals, a large dataset would hide that a small one rests on next to no evidence.
func TestThinDatasetIsNamed(t *testing.T) {
	f := newFixture(t)
	const row = `{"url":"https://%s/","date":"%s"}` + "\n"
	Write(t, f.dir, "large.jsonl", strings.Repeat(fmt.Sprintf(row, "s0.example", "2026-09-02"), 100))
	Write(t, f.dir, "old.jsonl", fmt.Sprintf(row, "s0.example", "2026-12-30"))
	Write(t, f.dir, "unseen.jsonl", fmt.Sprintf(row, "unseen.example", "2026-09-02"))
	var runs []Source
	for _, name := range []string{"large", "old", "unseen"} {
		runs = append(runs, f.run(name, "standard", name))
	}

	warnings := f.combine(nil, runs...).Warnings
	Equal(t, "warnings", len(warnings), 2)
	Says(t, warnings[0], "dataset old", "stale for 100.0%")
	Says(t, warnings[1], "dataset unseen", "none for 100.0%")
	Says(t, Read(f.at("model/report/report.html")), "dataset old")
}

func TestRefusals(t *testing.T) {
	f := newFixture(t)
	a := f.run("a", "standard", "a")
	Write(t, f.dir, "renamed.jsonl", Read(f.at("a.jsonl")))
	edited := f.run("b", "standard", "b")
	Write(t, edited.Dir, "report/top-domains.csv", "rank\n")

	for said, job := range map[string]Job{
		"would count twice":   {Runs: []Source{a, f.run("copy", "draft", "renamed", "c")}, Out: f.at("new")},
		"does not verify":     {Runs: []Source{a, edited}, Out: f.at("new")},
		"name of no dataset":  {Runs: []Source{a}, Out: f.at("new"), OwnCrawl: []string{"b"}},
		"choose another --ou": {Runs: []Source{a}, Out: edited.Dir},
	} {
		_, err := Run(t.Context(), job)
		Fails(t, err, said)
	}
	_, err := os.Stat(f.at("new"))
	Equal(t, "nothing was written", errors.Is(err, os.ErrNotExist), true)
}

func TestVerifyFindsEditsUnderNewChecksums(t *testing.T) {
	f := newFixture(t)
	f.combine(nil, f.run("a", "standard", "a"), f.run("b", "standard", "b"))
	out := f.at("model")
	manifest := Read(out, "manifest.json")

	for _, name := range []string{
		"summary.json", "report.html", "disclosure.md", "top-domains.csv", "runs/001/summary.json",
	} {
		text := Read(out, "report", name)
		edited := strings.Replace(text, "8", "9", 1)
		Write(t, out, "report/"+name, edited)
		before, after := storage.SumOf([]byte(text)), storage.SumOf([]byte(edited))
		Write(t, out, "manifest.json", strings.Replace(manifest, before.SHA256, after.SHA256, 1))

		_, err := Verify(t.Context(), out, verify.Options{})
		Fails(t, err, name)
		Equal(t, "a check failed", errors.Is(err, errs.ErrCheck), true)
		Write(t, out, "report/"+name, text)
	}
}

func TestRunsOfEarlierReleases(t *testing.T) {
	f := newFixture(t)
	now := f.run("new", "standard", "a")
	for _, name := range []string{"run-1", "run-2", "run-3"} {
		s := f.combine(nil, now, Source{Name: "old", Dir: Repo("testdata/formats/" + name)}).Audit.Summary
		Equal(t, name+" is added", s.Rows.Read > 900, true)
		Equal(t, "unbalanced", s.Unbalanced(), nil)
	}
}
