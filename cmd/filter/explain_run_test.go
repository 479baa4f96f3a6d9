package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/configs"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

func writeCaptures(t *testing.T, name, day string, hosts ...string) {
	t.Helper()
	var lines strings.Builder
	for _, host := range hosts {
		const line = `{"url":"https://%s/robots.txt","fetched_at":"%sT00:00:00Z","status":200,"body":%q}` + "\n"
		fmt.Fprintf(&lines, line, host, day, "User-agent: GPTBot\nDisallow: /\n")
	}
	Write(t, "", name, lines.String())
}

// inSmallCorpus has sites that only a second URL, a twin or an archived copy names, and a newer one outside the corpus.
func inSmallCorpus(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	writeCaptures(t, "old.jsonl", "2025-01-01", "a.example", "img.example", "www.twin.example", "gone.example")
	writeCaptures(t, "new.jsonl", "2026-11-01", "unrelated.example")
	filter(t, 0, "index add --index idx old.jsonl new.jsonl")
	const row = `{"url":%q,"image":%q,"date":"2025-02-01"}` + "\n"
	Write(t, "corpus", "0.jsonl", fmt.Sprintf(row+row, "https://a.example/", "https://img.example/i",
		"https://twin.example/", ""))
	Write(t, "corpus", "1.jsonl", fmt.Sprintf(row, "https://web.archive.org/web/20250201/https://gone.example/", ""))
}

func TestEvidenceOfShardsGivesTheSameVerdicts(t *testing.T) {
	inSmallCorpus(t)
	const run = "run --url-column url --url-column image corpus "
	for shard := range 2 {
		filter(t, 0, fmt.Sprintf(run+"--index idx --write verdicts,evidence --out out --shard %d/2", shard))
	}
	filter(t, 0, "report out")
	Equal(t, "origins", int(indexInfo(t, "out/evidence").Origins), 4)

	for _, preset := range configs.Presets() {
		filter(t, 0, run+"--index idx --out whole-"+preset+" --policy "+preset)
		filter(t, 0, run+"--index out/evidence --out part-"+preset+" --policy "+preset)
		Equal(t, preset, Sums(t.Context(), "part-"+preset+"/verdicts"), Sums(t.Context(), "whole-"+preset+"/verdicts"))
	}

	Check(t, os.RemoveAll("idx"))
	filter(t, 0, "report out")
	filter(t, 0, "verify out")
}

func TestCopiedEvidenceFollowsTheJob(t *testing.T) {
	inSmallCorpus(t)
	const run = "run --index idx --out out "
	filter(t, 0, run+"--write kept,verdicts,evidence corpus/0.jsonl")
	first := storage.SumOf([]byte(Read("out/manifest.json"))).SHA256
	started := summaryOf(t, "out").Provenance.StartedAt

	filter(t, 0, run+"--write kept,verdicts,evidence --update corpus")
	Equal(t, "origins", int(indexInfo(t, "out/evidence").Origins), 3)
	Equal(t, "update", *summaryOf(t, "out").Provenance.Update,
		audit.Update{EarlierStartedAt: started, EarlierManifestSHA256: first, NewInputs: 1, RowsCompared: true})

	Check(t, os.Remove("out/evidence/index.json"))
	filter(t, 0, run+"--write kept,verdicts,evidence corpus")
	filter(t, 0, "verify out")

	for _, how := range []string{"--update --prune", "--overwrite"} {
		filter(t, 0, run+"--write kept,verdicts,evidence corpus "+how)
		filter(t, 0, run+"corpus "+how)
		_, err := os.Stat("out/evidence")
		Equal(t, "removed by "+how, os.IsNotExist(err), true)
		filter(t, 0, "verify out")
	}
}

func TestFetchedEvidenceIsNeverThrownAway(t *testing.T) {
	inSmallCorpus(t)
	_, flags := startWayback(t)
	run := "run --fetch=wayback --cache-dir cache --out out sites" + flags
	for n := range 2 {
		Write(t, "sites", fmt.Sprint(n, ".jsonl"), rowOf(siteURL(n)+"/page"))
		filter(t, 0, run+" --update")
		Equal(t, "origins", int(indexInfo(t, "out/evidence").Origins), n+1)
		filter(t, 0, "verify out")
	}

	want := Sums(t.Context(), "out")
	filter(t, 1, run+" --policy retroactive")
	_, stderr := filter(t, 1, "run --index idx --write evidence --overwrite --out out sites")
	Says(t, stderr, "hours of fetching")
	Equal(t, "files", Sums(t.Context(), "out"), want)

	stdout, _ := filter(t, 0, run+" --overwrite")
	Says(t, stdout, "0 captures, 0 requests")
	filter(t, 0, "verify out")
	sources := summaryOf(t, "out").Provenance.EvidenceSources
	Equal(t, "sources", len(sources), 1)
	Equal(t, "kind", sources[0].Kind, robotsindex.ServiceSource)
}

func TestRunTakesOverWhatEstimateFetched(t *testing.T) {
	t.Chdir(t.TempDir())
	_, flags := startWayback(t)
	Write(t, "sites", "0.jsonl", rowOf(siteURL(0)+"/page"))
	filter(t, 0, "estimate --fetch=wayback --cache-dir cache sites"+flags)
	stdout, _ := filter(t, 0, "run --fetch=wayback --cache-dir cache --out out sites"+flags)
	Says(t, stdout, "0 captures, 0 requests")
	Equal(t, "origins", int(indexInfo(t, "out/evidence").Origins), 1)
}

func TestEachSourceHasItsOwnDates(t *testing.T) {
	inSmallCorpus(t)
	filter(t, 0, "run --index idx --out out corpus")
	var got []string
	for _, s := range summaryOf(t, "out").Provenance.EvidenceSources {
		got = append(got, fmt.Sprint(s.Captures, " ", s.First[:10], " ", s.Last[:10]))
	}
	Equal(t, "sources", got, []string{"4 2025-01-01 2025-01-01", "1 2026-11-01 2026-11-01"})
}

func TestExplainTakesTheRunsPolicy(t *testing.T) {
	inSmallCorpus(t)
	filter(t, 0, "run --index idx --policy draft --out plain corpus")
	filter(t, 0, "run --index idx --policy cautious --write evidence --out out corpus")
	const ask = " --at 2025-02-01 https://a.example/"
	stdout, _ := filter(t, 0, "explain --run plain"+ask)
	Says(t, stdout, "keep, under the policy draft")

	Check(t, os.RemoveAll("idx"))
	stdout, _ = filter(t, 0, "explain --run out"+ask)
	Says(t, stdout, "drop, under the policy cautious", "old.jsonl")
	_, stderr := filter(t, 1, "explain --run plain"+ask)
	Says(t, stderr, "give --index")
}

func TestTheHubCannotBeWritten(t *testing.T) {
	inSmallCorpus(t)
	_, stderr := filter(t, 2, "run --index idx --out hf://datasets/o/web/clean corpus")
	Says(t, stderr, "cannot be written", "hf upload o/web FOLDER clean --repo-type dataset")
}

func TestAnUpdateRemovesEvidenceOnlyWithPrune(t *testing.T) {
	inGradedCorpus(t)
	filter(t, 0, "run --index idx --write kept,verdicts,evidence --out out rows")
	_, stderr := filter(t, 1, "run --index idx --update --out out rows")
	Says(t, stderr, "has evidence", "--prune")
	filter(t, 0, "verify out")
	filter(t, 0, "run --index idx --update --prune --out out rows")
	filter(t, 0, "verify out")
}
