package diff_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/internal/diff"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/pipeline"
)

func TestDiffComparesTheFilesThatBothRunsHave(t *testing.T) {
	const one = "url\nhttps://x.example/1\n"
	const two = one + "https://x.example/2\n"
	job := JobOnFiles(t, map[string]string{"a-gone.csv": two, "edited.csv": one, "grown.csv": one, "same.csv": two})
	corpus := job.Inputs[0]
	Must(pipeline.Run(t.Context(), job))
	Check(t, os.Remove(filepath.Join(corpus, "a-gone.csv")))
	Write(t, corpus, "edited.csv", strings.Replace(one, "1", "9", 1))
	Write(t, corpus, "grown.csv", two)
	Write(t, corpus, "new-1.csv", one)
	Write(t, corpus, "new-2.csv", one)
	after := RunAgain(t, job)

	options := diff.Options{Write: filepath.Join(t.TempDir(), "c.parquet")}
	d := Must(diff.Run(t.Context(), job.Out, after, options))
	Equal(t, "rows", []int64{d.Rows, d.NowDropped, d.NowKept}, []int64{2, 2, 0})
	Equal(t, "files", []int{d.Compared, d.OnlyInA, d.OnlyInB, d.Changed, len(d.Unconfirmed)}, []int{1, 1, 2, 2, 0})
	Equal(t, "unpaired", d.Unpaired, []diff.UnpairedFile{
		{"a-gone.csv", "only_in_a", 2, 0},
		{"edited.csv", "changed", 1, 1},
		{"grown.csv", "changed", 1, 2},
		{"new-1.csv", "only_in_b", 0, 1},
		{"new-2.csv", "only_in_b", 0, 1},
	})
	Equal(t, "written", Must(parquet.ReadFile[WrittenChange](options.Write)), []WrittenChange{
		{File: "same.csv", Row: 0, URL: "https://x.example/1"},
		{File: "same.csv", Row: 1, URL: "https://x.example/2"},
	})

	options.Write = filepath.Join(corpus, "new-1.csv")
	Fails(t, ErrorOf(diff.Run(t.Context(), job.Out, after, options)), "would overwrite the input")
}
