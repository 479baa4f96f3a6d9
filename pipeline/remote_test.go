package pipeline_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

func TestWholeJobOnAnUnkindS3(t *testing.T) {
	local := ExampleJob(t)
	Must(pipeline.Run(t.Context(), local))

	server := s3fake.Start(t, s3fake.Quirks{RefuseQuotedIfMatch: true, RewriteAcceptEncoding: true, PageSize: 3})
	ctx := t.Context()
	UseNewStore(t)
	server.Put("snapshots.jsonl", []byte(Read(Repo("testdata/snapshots.jsonl"))))
	for _, file := range Must(storage.Default.List(ctx, local.Inputs[0])) {
		server.Put("corpus/"+file.Rel, []byte(Read(file.Name)))
	}

	Must(pipeline.AddToIndex(ctx, pipeline.IndexJob{Index: "s3a://bucket/index",
		Sources: []string{"s3://bucket/snapshots.jsonl"}}))
	job := pipeline.Job{
		Inputs: []string{"S3://bucket/corpus"},
		Index:  "s3://bucket/index",
		Out:    "s3n://bucket/out",
		Write:  AllOutputs,
		Policy: local.Policy,
	}
	Must(pipeline.Run(ctx, job))
	for _, kind := range AllOutputs {
		Equal(t, kind, Sums(ctx, storage.Join(job.Out, kind)), Sums(ctx, filepath.Join(local.Out, kind)))
	}
	Equal(t, "resumed", Must(pipeline.Run(ctx, job)).Resumed, len(Must(storage.Default.Expand(ctx, job.Inputs[0]))))
}

func TestIndexAddEndsWhereConditionalWritesAreRefused(t *testing.T) {
	s3fake.Start(t, s3fake.Quirks{RefuseConditions: http.StatusPreconditionFailed})
	ctx := t.Context()
	UseNewStore(t)
	_, err := pipeline.AddToIndex(ctx,
		pipeline.IndexJob{Index: "s3://bucket/index", Sources: []string{Repo("testdata/snapshots.jsonl")}})
	Fails(t, err, "refuses conditional writes")
}

func TestParquetFromAServerWithNoRangesLengthOrValidator(t *testing.T) {
	job := ExampleJob(t)
	file := Must(storage.Default.Expand(t.Context(), filepath.Join(job.Inputs[0], "**", "*.parquet")))[0]
	job.Inputs = []string{file.Name}
	Must(pipeline.Run(t.Context(), job))
	want := Sums(t.Context(), filepath.Join(job.Out, "kept"))

	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_ = http.NewResponseController(w).Flush() // so that no length is sent
		_, _ = io.WriteString(w, Read(file.Name))
	}))
	defer server.Close()

	ctx := t.Context()
	UseNewStore(t)
	job.Inputs = []string{fmt.Sprintf("%s/%s", server.URL, file.Rel)}
	job.Out = t.TempDir()
	Must(pipeline.Run(ctx, job))
	Equal(t, "kept", Sums(ctx, filepath.Join(job.Out, "kept")), want)
	Equal(t, "requests", requests.Load(), 1)
}
