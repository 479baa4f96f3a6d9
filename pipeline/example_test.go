package pipeline_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

func ExampleRun() {
	out, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(out)

	result, err := pipeline.Run(context.Background(), pipeline.Job{
		Robots: []string{"../testdata/snapshots.jsonl"},
		Inputs: []string{"../testdata/corpus"},
		Out:    out,
		Policy: "cautious",
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Rows.Dropped, "of", result.Rows.Read, "rows dropped")
	// Output: 8 of 14 rows dropped
}

// Build an index, open it, and decide one URL.
func Example_decide() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)

	job := pipeline.IndexJob{Index: dir, Sources: []string{"../testdata/snapshots.jsonl"}}
	if _, err := pipeline.AddToIndex(ctx, job); err != nil {
		panic(err)
	}

	index, err := robotsindex.Open(ctx, dir)
	if err != nil {
		panic(err)
	}
	defer index.Close()
	draft, err := policy.Load(ctx, "draft")
	if err != nil {
		panic(err)
	}

	fetched := time.Date(2026, 11, 20, 8, 0, 0, 0, time.UTC)
	verdict, err := policy.NewDecider(draft, index).Decide("https://news.example/story", fetched)
	if err != nil {
		panic(err)
	}
	fmt.Println(verdict.Keep, verdict.Preference, verdict.Rule, verdict.CapturedAt.Format(time.DateOnly))
	// Output: false disallow Disallow: / 2026-11-10
}
