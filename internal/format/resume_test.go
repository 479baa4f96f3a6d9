package format_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/robotsieve/robotsieve/internal/format"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

// The test is of package pipeline. It lies beside the fixtures so that no format can be left out of it.
func TestEveryFormatResumes(t *testing.T) {
	t.Setenv("SOURCE_DATE_EPOCH", "1800000000")
	index := t.TempDir()
	captures := Write(t, t.TempDir(), "captures.jsonl", `{"url": "https://no.example/robots.txt", `+
		`"fetched_at": "2026-01-01", "status": 200, "body": "User-agent: __usage_ai-training\nDisallow: /\n"}`)
	Must(pipeline.AddToIndex(t.Context(), pipeline.IndexJob{Index: index, Sources: []string{captures}}))

	for _, sample := range format.Samples() {
		t.Run(sample.Format+"/"+sample.Name, func(t *testing.T) {
			t.Parallel()
			job := jobOn(t, sample, index)
			whole := Must(pipeline.Run(t.Context(), job))
			Equal(t, "rows read", whole.Rows.Read, 90)
			Equal(t, "rows dropped", whole.Rows.Dropped, 30)
			want := Sums(t.Context(), job.Out)

			job.Out = t.TempDir()
			cancelWithinAFile(t, job)
			killAfterAFile(t, job)
			resumed := Must(pipeline.Run(t.Context(), job))
			Equal(t, "finished work is used", resumed.Resumed > 0, true)
			Equal(t, "files", Sums(t.Context(), job.Out), want)
		})
	}
}

func jobOn(t *testing.T, sample format.Sample, index string) pipeline.Job {
	corpus := t.TempDir()
	for file := range 3 {
		var urls []string
		for row := range 30 {
			urls = append(urls, fmt.Sprintf("https://%s.example/%d/%d", []string{"a", "no", "b"}[row%3], file, row))
		}
		Write(t, corpus, fmt.Sprint(file, sample.Name), sample.Make(t, urls))
	}

	job := pipeline.Job{
		Inputs:  []string{corpus},
		Index:   index,
		Out:     t.TempDir(),
		Write:   []string{"verdicts", "kept", "dropped"},
		Workers: 1,
	}
	job.AssumeTime = "2026-06-01"
	return job
}

func cancelWithinAFile(t *testing.T, job pipeline.Job) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job.OnProgress = func(p pipeline.Progress) {
		if p.Rows > 0 {
			cancel()
		}
	}
	_, err := pipeline.Run(ctx, job)
	Equal(t, fmt.Sprint(err, " is the cancellation"), errors.Is(err, context.Canceled), true)
}

// To the folder, a kill is the failure of every call from some moment on.
func killAfterAFile(t *testing.T, job pipeline.Job) {
	var killed atomic.Bool
	job.OnProgress = func(p pipeline.Progress) { killed.Store(p.Files > 0) }
	job.Store = storage.New(storage.Options{Fault: func(string, string) error {
		if killed.Load() {
			return errors.New("killed")
		}
		return nil
	}})
	_, err := pipeline.Run(t.Context(), job)
	Fails(t, err, "killed")
}
