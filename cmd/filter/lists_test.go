package main

import (
	"fmt"
	"os"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func TestListsDecideRowsAndAreNamedInTheReport(t *testing.T) {
	inGradedCorpus(t)
	const takedowns = "stale.example\nnowhere.example\n"
	Write(t, "", "takedowns.txt", takedowns)
	Write(t, "", "licences.txt", "fresh.example\nstale.example\n")
	Write(t, "", "a.csv", "action,match\ndrop,recent.example\n")
	Write(t, "", "b.csv", "action,match\ndrop,later.example\n")
	Write(t, "", "p.yaml", "overrides: [a.csv, b.csv]\n")
	filter(t, 0, "run --index idx --policy p.yaml --drop-list takedowns.txt --keep-list licences.txt --out out rows")

	s := summaryOf(t, "out")
	Equal(t, "dropped", s.Rows.Dropped, 4)
	Equal(t, "opt-outs kept", *s.Overrides.KeptOptOuts, 1)
	var lists []string
	for _, list := range s.Overrides.Lists {
		lists = append(lists, fmt.Sprintf("%s %d/%d", list.Name, list.Matched, list.Entries))
	}
	Equal(t, "lists", lists, []string{"a.csv 1/1", "b.csv 1/1", "takedowns.txt 1/2", "licences.txt 2/2"})
	Equal(t, "hash", s.Provenance.Policy.Lists[2].SHA256, storage.SumOf([]byte(takedowns)).SHA256)
	Equal(t, "unmatched", Read("out/report/unmatched-overrides.csv"),
		"line,action,match,reference,list\n2,drop,*.nowhere.example,takedowns.txt,takedowns.txt\n")

	// The run's own copies are enough.
	for _, name := range []string{"takedowns.txt", "licences.txt", "a.csv", "b.csv"} {
		if err := os.Remove(name); err != nil {
			t.Fatal(err)
		}
	}
	filter(t, 0, "verify out")
}

func TestAnUpdateTakesOtherLists(t *testing.T) {
	inGradedCorpus(t)
	Write(t, "", "one.txt", "stale.example\n")
	Write(t, "", "two.txt", "recent.example\n")
	filter(t, 0, "run --index idx --drop-list one.txt --drop-list two.txt --out out rows")
	Equal(t, "dropped", summaryOf(t, "out").Rows.Dropped, 4)

	_, stderr := filter(t, 1, "run --index idx --drop-list two.txt --out out rows")
	Says(t, stderr, "the policy or its overrides")
	filter(t, 0, "run --index idx --drop-list two.txt --update --out out rows")
	Equal(t, "dropped", summaryOf(t, "out").Rows.Dropped, 2)
	filter(t, 0, "verify out")
}

func TestRowsWithoutACountOfTokens(t *testing.T) {
	inGradedCorpus(t)
	var rows string
	for _, count := range []string{"10", "0", "null", "-1", `"many"`, "32"} {
		rows += `{"url":"https://recent.example/","date":"2026-12-01","token_count":1,"n":` + count + "}\n"
	}
	Write(t, "", "counted.jsonl", rows)

	filter(t, 0, "run --index idx --token-column n --out some counted.jsonl")
	s := summaryOf(t, "some")
	Equal(t, "tokens", s.Total.Tokens, 42)
	Equal(t, "rows with tokens", *s.RowsWithTokens, 3)
	Equal(t, "ranking", s.AIAct.RankedBy, "rows")
	filter(t, 0, "verify some")

	filter(t, 0, "run --index idx --out all counted.jsonl")
	Equal(t, "ranking", summaryOf(t, "all").AIAct.RankedBy, "tokens")

	_, stderr := filter(t, 1, "run --index idx --token-column m --out none counted.jsonl")
	Says(t, stderr, "--token-column")
}
