package main

import (
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// A list of bare URLs used to be kept whole, with exit status 0.
func TestDecideFailsIfNoLineHasATime(t *testing.T) {
	inExample(t)
	for _, c := range []struct {
		flags, lines string
		status       int
	}{
		{"", ferryPage, exitFailed},
		{"", ferryPage + "\tsoon", exitFailed},
		{"", "url\tdate\n" + `{"url":"` + ferryPage + `","seen":"2026-11-20"}`, exitFailed},
		{"", ferryPage + "\n" + ferryPage + "\t2026-11-20", exitDone},
		{"--assume-time 2026-11-20", ferryPage, exitDone},
		{"--policy retroactive", ferryPage, exitDone},
	} {
		child := startDecide(t.Context(), t, c.flags)
		for line := range strings.SplitSeq(c.lines, "\n") {
			Says(t, child.ask(line), "robots_keep")
		}
		child.end(t, c.status)
		Equal(t, c.lines, strings.Contains(child.stderr.String(), "no row has one"), c.status == exitFailed)
	}
}

func TestDecideFailsIfNoLineHasAURL(t *testing.T) {
	inExample(t)
	child := startDecide(t.Context(), t, "")
	Says(t, child.ask(`{"link":"`+ferryPage+`","date":"2026-11-20"}`), "invalid_url")
	Says(t, child.ask("news.example/a\t2026-11-20"), "invalid_url")
	child.end(t, exitFailed)
	Says(t, child.stderr.String(), "no row has an http or https URL")

	Equal(t, "no input", startDecide(t.Context(), t, "").end(t, exitDone), "")
}

func TestDecideWarnsOfThinEvidenceAtTheEnd(t *testing.T) {
	inExample(t)
	for known, warns := range map[int]bool{18: true, 19: false} {
		child := startDecide(t.Context(), t, "")
		Says(t, child.ask("https://unseen.example/\t2026-11-20"), `"robots_evidence":"no_evidence"`)
		for range known {
			child.ask(ferryPage + "\t2026-11-20")
		}
		child.end(t, exitDone)
		Equal(t, "warning", strings.Contains(child.stderr.String(), "is no_evidence for 1 of"), warns)
	}
}

func TestDecideReadsWhatDolmaTakesFromWARC(t *testing.T) {
	inExample(t)
	child := startDecide(t.Context(), t, "")
	answer := child.ask(`{"created":"2026-11-20T08:00:00Z","metadata":{"url":"news.example/2026/ferry-times",` +
		`"warc_url":"` + ferryPage + `","warc_date":"2026-10-01T00:00:00Z"}}`)
	Says(t, answer, `"robots_decided_by":"token"`)
	child.end(t, exitDone)
}

func TestExplainShowsTheGradeOfEvidence(t *testing.T) {
	inExample(t)
	printed, _ := filter(t, exitDone, "explain --index idx --at 2027-11-20 https://wiki.example/tides")
	Says(t, printed, "Evidence    stale")
}
