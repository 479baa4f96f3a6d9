package pipeline_test

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/pipeline"
)

// BenchmarkJobs runs the headline jobs on a tenth of the full benchmark data.
func BenchmarkJobs(b *testing.B) {
	size := synth.Full
	size.Origins /= 10
	size.Documents /= 10
	size.URLs /= 10
	base, data := GeneratedJob(b, size)

	for _, c := range []struct{ corpus, write, policy string }{
		{"text", "kept,verdicts", "draft"},
		{"text", "annotated", "draft"},
		{"urls", "verdicts", "draft"},
		{"urls", "verdicts", "cautious"},
		{"urls", "verdicts", "retroactive"},
	} {
		b.Run(c.corpus+"/"+c.write+"/"+c.policy, func(b *testing.B) {
			job := pipeline.Job{
				Inputs:    []string{filepath.Join(data, c.corpus)},
				Index:     base.Index,
				Out:       b.TempDir(),
				Write:     strings.Split(c.write, ","),
				Policy:    c.policy,
				Overwrite: true,
			}
			var rows int64
			for b.Loop() {
				rows += Must(pipeline.Run(b.Context(), job)).Rows.Read
			}
			b.ReportMetric(float64(rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}

	for _, source := range []string{"warc", "snapshots.parquet"} {
		b.Run("index/"+source, func(b *testing.B) {
			var captures int64
			for b.Loop() {
				job := pipeline.IndexJob{Index: b.TempDir(), Sources: []string{filepath.Join(data, source)}}
				captures += Must(pipeline.AddToIndex(b.Context(), job)).Captures
			}
			b.ReportMetric(float64(captures)/b.Elapsed().Seconds(), "captures/s")
		})
	}
}
