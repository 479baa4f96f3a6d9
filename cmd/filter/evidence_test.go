package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/verify"
)

type gradedRow struct {
	Keep     bool   `parquet:"robots_keep"`
	Evidence string `parquet:"robots_evidence"`
}

// countGrades counts the rows of a file of verdicts by their grade, and the kept ones under "kept GRADE" too.
func countGrades(file string) (counts map[string]int64, dropped int64) {
	counts = map[string]int64{}
	for _, row := range Must(parquet.ReadFile[gradedRow](file)) {
		counts[row.Evidence]++
		if row.Keep {
			counts["kept "+row.Evidence]++
		} else {
			dropped++
		}
	}
	return counts, dropped
}

// Whatever a run says of its evidence, wherever it says it, must be a count of the verdicts that it wrote.
func TestEveryFigureIsACountOfTheColumn(t *testing.T) {
	inGradedCorpus(t)
	random := rand.New(rand.NewPCG(18, 1))
	hosts := []string{"fresh", "confirmed", "contested", "recent", "stale", "later", "unseen"}
	days := []string{"2020-01-01", "2025-01-01", "2026-11-01", "2026-12-01"}
	var lines strings.Builder
	for range 200 {
		fmt.Fprintf(&lines, `{"url":"https://%s.example/","image":"https://%s.example/i","date":"%s"}`+"\n",
			hosts[random.IntN(len(hosts))], hosts[random.IntN(len(hosts))], days[random.IntN(len(days))])
	}
	Write(t, "", "a.jsonl", lines.String())

	for _, policy := range []string{"standard", "draft", "cautious", "retroactive", "opt-in"} {
		stdout, _ := filter(t, 3, "run --index idx --url-column url --url-column image --max-unknown 0 --max-stale 1 "+
			"--policy "+policy+" --out "+policy+" a.jsonl")
		counts, dropped := countGrades(policy + "/verdicts/a.parquet")
		none, stale := counts["no_evidence"], counts["stale"]

		s := summaryOf(t, policy)
		Equal(t, policy+": without evidence", s.Coverage.Without, none)
		Equal(t, policy+": the grade", s.Coverage.Grades.None, none)
		Equal(t, policy+": not needed", s.Coverage.Grades.NotNeeded, counts["not_needed"])
		Equal(t, policy+": stale", *s.Coverage.Stale, stale)
		Equal(t, policy+": the share", *s.AIAct.Coverage, float64(200-none)/200)
		Equal(t, policy+": gates", gatesOf(t, policy), []string{
			fmt.Sprint("max_unknown 0 ", float64(none)/200, " false"),
			fmt.Sprint("max_stale 1 ", float64(stale)/200, " true"),
		})
		Says(t, stdout, fmt.Sprintf("dropped %d of 200 rows", dropped),
			fmt.Sprintf("For %d rows (%.1f%%) there is no evidence.", none, float64(none)/2))

		var byDomain int64
		for _, domain := range Must(parquet.ReadFile[struct {
			Unknown int64 `parquet:"unknown"`
		}](policy + "/report/domains.parquet")) {
			byDomain += domain.Unknown
		}
		Equal(t, policy+": by domain", byDomain, none)

		stdout, _ = filter(t, 0, "verify --json --index idx "+policy)
		Equal(t, policy+": verify", parse[verify.Result](t, stdout).Unknown, counts["kept no_evidence"])
	}
}

func TestAKeptRowHasTheWorstGradeOfItsURLs(t *testing.T) {
	inGradedCorpus(t)
	var lines string
	for _, host := range []string{"recent", "stale", "unseen", "fresh"} {
		urls := `["https://confirmed.example/","https://` + host + `.example/"]`
		lines += `{"urls":` + urls + `,"date":"2026-12-01T00:00:00Z"}` + "\n"
	}
	Write(t, "", "a.jsonl", lines)
	filter(t, 0, "run --index idx --url-column urls --out out a.jsonl")
	Equal(t, "verdicts", Must(parquet.ReadFile[gradedRow]("out/verdicts/a.parquet")),
		[]gradedRow{{true, "recent"}, {true, "stale"}, {true, "no_evidence"}, {false, "fresh"}})
}

func TestRowsBeforeTheHorizonAreNotCalledUnchecked(t *testing.T) {
	inGradedCorpus(t)
	Write(t, "", "old.jsonl", strings.Repeat(pageLine("unseen.example", "2020-01-01"), 3))
	stdout, stderr := filter(t, 0, "run -q --index idx --max-unknown 0 --out out old.jsonl")
	Says(t, stdout, "No evidence is needed for 3 of 3 rows", "2023-08-07", "“cautious”")
	Equal(t, "warnings", stderr, "")
	Equal(t, "claims a capture", strings.Contains(stdout, "was consulted"), false)
}
