package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/estimate"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestEstimatePrintsATableAndTheFullJob(t *testing.T) {
	inExample(t)
	out, _ := filter(t, 0, "estimate --index idx --sample 10 --skip-bad --url-column url corpus/part-1.jsonl")
	Says(t, out, "every row, so the shares are exact", "Rows dropped", "\nretroactive ",
		"filter run --index idx --skip-bad --url-column url --policy standard --out out corpus/part-1.jsonl")

	out, _ = filter(t, 0, "estimate --index idx --sample 5 corpus")
	Says(t, out, "5 rows at random", "to the end, and drew from all the rows", " to ")
}

func TestEstimateCostsTheFullJobTheSameOnceItsSampleIsFetched(t *testing.T) {
	inCorpus(t)
	_, flags := startWayback(t)
	var first, second estimate.Result
	for _, result := range []*estimate.Result{&first, &second} {
		out, _ := filter(t, 0, "estimate --json --index idx --sample 3 --fetch=wayback "+flags+" corpus")
		Need(t, json.Unmarshal([]byte(out), result))
	}
	if first.Fetched.Requests == 0 || first.FullJob.Fetch.Requests == 0 {
		t.Errorf("fetched %+v, and the full job needs %+v", first.Fetched, first.FullJob.Fetch)
	}
	Equal(t, "requests of the second", second.Fetched.Requests, 0)
	Equal(t, "full job", second.FullJob, first.FullJob)
	filter(t, 0, strings.TrimPrefix(first.FullJob.Command, "filter "))
}

func TestEstimateUsage(t *testing.T) {
	for line, want := range map[string]string{
		"a.jsonl":                                 "give --fetch",
		"--index idx":                             "name the corpus",
		"--index idx --sample 0 a.jsonl":          "from 1 to",
		"--index idx --top 5 a.jsonl":             "goes with --fetch",
		"--index idx --robots r a.jsonl":          "neither --index nor --fetch",
		"--index idx --policy draft, a.jsonl":     "empty name",
		"--index idx --policy draft,nope a.jsonl": "nope",
	} {
		_, said := filter(t, 2, "estimate "+line)
		Says(t, said, want)
	}
}
