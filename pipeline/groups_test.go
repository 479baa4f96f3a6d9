package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/pipeline"
)

func TestTheLimitOfGroupsHoldsForTheRun(t *testing.T) {
	ctx := t.Context()
	job := ExampleJob(t)
	job.Inputs = []string{t.TempDir()}
	job.Write = []string{"none"}
	job.GroupBy = []string{"n"}
	writeValues := func(name string, from, to int) {
		var text strings.Builder
		for n := from; n < to; n++ {
			fmt.Fprintf(&text, "https://x.example/,2026-12-01,%d\n", n)
		}
		Write(t, job.Inputs[0], name, "url,date,n\n"+text.String())
	}
	writeValues("a.csv", 0, 6000)
	writeValues("b.csv", 4000, 10000)
	Equal(t, "values at the limit", len(Must(pipeline.Run(ctx, job)).Groups["n"]), 10000)

	const refusal = `column "n" has more than 10,000 values`
	writeValues("b.csv", 4000, 10001)
	job.Out = t.TempDir()
	Fails(t, ErrorOf(pipeline.Run(ctx, job)), refusal)

	job.Out = t.TempDir()
	job.Shards = 2
	for job.Shard = range job.Shards {
		Must(pipeline.Run(ctx, job))
	}
	Fails(t, ErrorOf(pipeline.Report(ctx, job.Out, pipeline.ReportOptions{})), refusal)
}
