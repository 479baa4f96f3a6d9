package pipeline_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/ordered"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

// Each manifest is slow to arrive, so that writers who took no lock would all replace the same one.
func TestWritersOfAnIndexLoseNoLayerWhereConditionsAreIgnored(t *testing.T) {
	delay := func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/index.json") {
			time.Sleep(100 * time.Millisecond)
		}
		return false
	}
	s3fake.Start(t, s3fake.Quirks{IgnoreConditions: true, Intercept: delay})
	const index = "s3://bucket/index"
	machine := func() *storage.Store { return storage.New(storage.Options{CacheDir: t.TempDir()}) }
	add := func(ctx context.Context, n int) error {
		const line = `{"url":"https://%d.example/robots.txt","fetched_at":"2026-12-01","status":200,"body":""}` + "\n"
		job := pipeline.IndexJob{Index: index,
			Sources: []string{Write(t, t.TempDir(), "a.jsonl", fmt.Sprintf(line, n))}}
		job.Store = machine()
		return ErrorOf(pipeline.AddToIndex(ctx, job))
	}
	captures := func() int64 {
		x := Must(robotsindex.Folder{Store: machine(), Dir: index}.Open(t.Context()))
		defer x.Close()
		return x.Info().Captures
	}

	Check(t, ordered.EachIO(t.Context(), 3, add))
	Equal(t, "after the first additions", captures(), 3)

	Check(t, ordered.EachIO(t.Context(), 3, func(ctx context.Context, i int) error {
		if i == 0 {
			return ErrorOf(robotsindex.Compact(ctx, index, robotsindex.BuildOptions{Store: machine()}))
		}
		return add(ctx, 3+i)
	}))
	Equal(t, "after additions beside a compaction", captures(), 5)
}
