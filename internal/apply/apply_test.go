package apply_test

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/apply"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/pipeline"
)

func applyTo(ctx context.Context, t *testing.T, job pipeline.Job, name, text string) (*apply.Result, error) {
	t.Helper()
	return apply.Run(ctx, apply.Job{From: job.Out, Out: t.TempDir(),
		Inputs: []string{Write(t, t.TempDir(), name, text)}})
}

func TestApplyByPositionChecksTheOrder(t *testing.T) {
	const corpus = "id,n,url\n1,10,https://ok.example/\n2,20,https://no.example/\n3,30,https://ok.example/\n"
	for _, c := range []struct {
		name, derived string
		carry         []string
		refusal       string
	}{
		{"in order", "id,x\n1,a\n2,b\n3,c\n", []string{"id"}, ""},
		{"as floats", "ID,x\n1.0,a\n2.0,b\n3.0,c\n", []string{"id"}, ""},
		{"swapped", "id,x\n2,a\n1,b\n3,c\n", []string{"id"}, `row 0 has the id "2"`},
		{"of another shard", "id,x\n4,a\n5,b\n6,c\n", []string{"id"}, `row 0 has the id "4"`},
		{"in order, by kept", "id,x\n1,a\n2,b\n3,c\n", nil, ""},
		{"swapped, by kept", "id,x\n1,a\n3,b\n2,c\n", nil, `row 2 has the id "2"`},
		{"in order, by URL", "URL,x\nhttps://ok.example/,a\nhttps://no.example/,b\nhttps://ok.example/,c\n", nil, ""},
		{"swapped, by URL", "url,x\nhttps://no.example/,b\nhttps://ok.example/,a\nhttps://ok.example/,c\n", nil,
			`row 0 has the url "https://no.example/"`},
		{"URLs computed again", "url,x\nok.example,a\nno.example,b\nok.example,c\n", nil, ""},
		{"computed again", "n,x\n11,a\n21,b\n31,c\n", []string{"n"}, ""},
		{"swapped, by another column", "n,x\n20,a\n10,b\n30,c\n", []string{"n"}, `row 0 has the n "20"`},
		{"a row short", "id,x\n2,b\n3,c\n", []string{"id"}, "it has 2 rows"},
	} {
		job := JobOnFiles(t, map[string]string{"a.csv": corpus})
		job.CarryColumns = c.carry
		AddOptOut(t, job.Index, "https://no.example")
		Must(pipeline.Run(t.Context(), job))

		applied, err := applyTo(t.Context(), t, job, "a.csv", c.derived)
		if c.refusal != "" {
			Fails(t, err, "a.csv", c.refusal, "--id-column")
			continue
		}
		Check(t, err)
		Equal(t, c.name, applied.Rows.Kept, 2)
	}
}

func TestApplyRedoesOnlyWhatChanged(t *testing.T) {
	ctx := t.Context()
	run := JobOnLongFile(t, "a.jsonl")
	Must(pipeline.Run(ctx, run))
	job := apply.Job{From: run.Out, Out: t.TempDir(), Inputs: []string{t.TempDir()}}
	resumed := func(swap bool) int {
		// Under the name url, the swapped values would be refused as rows out of order.
		derived := bytes.ReplaceAll(LongFile(t, "a.jsonl", swap), []byte(`"url"`), []byte(`"link"`))
		WriteDated(t, job.Inputs[0], "a.jsonl", derived)
		return Must(apply.Run(ctx, job)).Resumed
	}
	Equal(t, "at first, rewritten and edited", []int{resumed(false), resumed(false), resumed(true)}, []int{0, 1, 0})

	want := Read(job.Out, "kept/a.jsonl")
	Write(t, job.Out, "kept/a.jsonl", strings.ToUpper(want))
	Must(apply.Run(ctx, job))
	Equal(t, "a damaged output is written again", Read(job.Out, "kept/a.jsonl") == want, true)
}
