package pipeline_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
)

const (
	keptDocument    = `{"id":"a\u00e9\"","source":"cc","url":"https://x.example/","text":"é\n\ud83d\ude00"}` + "\n"
	droppedDocument = `{"id":18446744073709551615,"metadata":{"id":1},"url":"https://no.example/"}` + "\n"
)

func attributesJob(t *testing.T, files map[string]string) pipeline.Job {
	t.Helper()
	job := JobOnFiles(t, files)
	job.Write = []string{"attributes"}
	job.Index = t.TempDir()
	captures := Write(t, t.TempDir(), "c.jsonl", `{"url":"https://no.example/robots.txt",`+
		`"fetched_at":"2026-11-30","body":"User-agent: *\nDisallow: /\nUser-agent: GPTBot\nDisallow: /"}`)
	Must(pipeline.AddToIndex(t.Context(), pipeline.IndexJob{Index: job.Index, Sources: []string{captures}}))
	job.Policy = "cautious"
	return job
}

func TestAttributesFollowTheDocuments(t *testing.T) {
	const repeats = 8000 // for several batches
	many := strings.Repeat(keptDocument+droppedDocument, repeats)
	job := attributesJob(t, map[string]string{
		"cc/a.json.gz":    string(compress.Gzip.Append(nil, []byte(many))),
		"empty.jsonl.zst": string(compress.Zstd.Append(nil, nil)),
		"ends.jsonl":      keptDocument + "\n",
	})
	Must(pipeline.Run(t.Context(), job))

	const kept = `{"id":"a\u00e9\"","source":"cc","attributes":{"robotsieve__drop":[[0,3,0.0]]}}` + "\n"
	const dropped = `{"id":18446744073709551615,"source":null,"attributes":{"robotsieve__drop":[[0,0,1.0]]}}` + "\n"
	got := Must(io.ReadAll(compress.Gzip.NewReader(strings.NewReader(Read(job.Out, "attributes/cc/a.json.gz")))))
	Equal(t, "first lines", string(got[:len(kept+dropped)]), kept+dropped)
	Equal(t, "all lines", string(got) == strings.Repeat(kept+dropped, repeats), true)
	Equal(t, "a blank line at the end", Read(job.Out, "attributes/ends.jsonl"), kept)
	Equal(t, "no rows", Read(job.Out, "attributes/empty.jsonl.zst"), string(compress.Zstd.Append(nil, nil)))
	Equal(t, "compared", Must(verify.Run(t.Context(), job.Out, verify.Options{Index: job.Index})).Compared, 2*repeats+1)

	other := verify.Options{Index: ExampleJob(t).Index}
	Equal(t, "with another index", Must(verify.Run(t.Context(), job.Out, other)).Redecided, repeats+1)
}

// The mixer pairs lines by their place, so a file that is out of step must not be written.
func TestAttributesThatWouldNotLineUp(t *testing.T) {
	for _, c := range []struct{ name, text, says string }{
		{"none.jsonl", keptDocument + `{"url":"https://x.example/"}`, "line 2 has no id"},
		{"null.jsonl", `{"id":null,"url":"https://x.example/"}`, "line 1 has no id"},
		{"blank.jsonl", keptDocument + "\n" + keptDocument, "line 2 is blank or no row"},
		{"bad.jsonl", keptDocument + "{\n" + keptDocument, "line 2 is blank or no row"},
		{"last.jsonl", keptDocument + keptDocument + "{\n", "line 3 is blank or no row"},
		{"array.json", "[" + keptDocument + "]", "go with JSON Lines"},
		{"table.csv", "id,url\n1,https://x.example/\n", "go with JSON Lines"},
	} {
		job := attributesJob(t, map[string]string{c.name: c.text})
		job.SkipBad = true
		Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), c.name, c.says)
		_, err := os.Stat(filepath.Join(job.Out, "attributes", c.name))
		Equal(t, c.name+" has no output", errors.Is(err, os.ErrNotExist), true)
	}
}

func TestVerifyChecksAttributes(t *testing.T) {
	swap := strings.NewReplacer("0.0]]", "1.0]]", "1.0]]", "0.0]]")
	for _, c := range []struct {
		edit                *strings.Replacer
		verdicts, withIndex bool
		says                string
	}{
		{strings.NewReplacer("1.0]]", "0.0]]"), false, false, "2 of them marked as kept"},
		{strings.NewReplacer("1.0]]", "0.7]]"), false, false, "lacks an id or a whole robotsieve__drop"},
		{swap, true, false, "disagree on 2 of their rows"},
		{swap, false, true, "row 0 has the opposite"},
		{strings.NewReplacer("615", "614"), false, true, "is not the file that this job writes"},
	} {
		job := attributesJob(t, map[string]string{"a.jsonl": keptDocument + droppedDocument})
		if c.verdicts {
			job.Write = append(job.Write, "verdicts")
		}
		Must(pipeline.Run(t.Context(), job))
		Write(t, job.Out, "attributes/a.jsonl", c.edit.Replace(Read(job.Out, "attributes/a.jsonl")))
		Reseal(t, job.Out, nil)
		var options verify.Options
		if c.withIndex {
			options.Index = job.Index
		}
		FailsCheck(t, job.Out, options, c.says)
	}
}
