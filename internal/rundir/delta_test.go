package rundir_test

import (
	"fmt"
	"testing"

	"github.com/robotsieve/robotsieve/internal/dataset/delta"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

func TestDeltaTableOnS3ComesOutAsATable(t *testing.T) {
	job := ExampleJob(t)
	job.Inputs = []string{"s3://bucket/lake"}
	job.Out = "s3://bucket/out"
	server := s3fake.Start(t, s3fake.Quirks{PageSize: 2})
	ctx := t.Context()
	UseNewStore(t)

	data := Read(Repo("testdata/corpus/part-0.parquet"))
	server.Put("lake/t/k=%2F/a b.parquet", []byte(data))
	server.Put("lake/t/k=%2F/uncommitted.parquet", []byte(data))
	server.Put("lake/t/"+delta.FirstCommit, fmt.Appendf(nil, `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"format":{"provider":"parquet"},"schemaString":"{}","partitionColumns":["k"]}}
{"add":{"path":"k=%%252F/a%%20b.parquet","size":%d,"partitionValues":{"k":"/"},"stats":"of dropped rows"}}`, len(data)))

	kept := Must(pipeline.Run(ctx, job)).Rows.Kept
	Equal(t, "problems", Must(verify.Run(ctx, job.Out, verify.Options{})).Problems, []string{})
	Equal(t, "resumed", Must(pipeline.Run(ctx, job)).Resumed, 1)

	files := Must(sources.FindCorpus(ctx, storage.Default, []string{job.Out + "/kept"}))
	Equal(t, "files", len(files), 1)
	Equal(t, "path", files[0].Rel, "t/k=%2F/a b.parquet")
	Equal(t, "partition", files[0].Delta.Values(), map[string]string{"k": "/"})
	commit := Must(storage.Default.ReadFile(ctx, job.Out+"/kept/t/"+delta.FirstCommit))
	Says(t, string(commit), fmt.Sprintf(`"stats":"{\"numRecords\":%d}"`, kept))
}
