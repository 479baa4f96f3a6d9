package verify_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/rundir"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
)

// editVerdicts writes a file of verdicts again with another library.
func editVerdicts(t *testing.T, name string, edit func([]parquet.Row) []parquet.Row) {
	t.Helper()
	reader := parquet.NewReader(strings.NewReader(Read(name)))
	rows := make([]parquet.Row, reader.NumRows())
	n, _ := reader.ReadRows(rows) // it may give io.EOF with the last rows
	Equal(t, "rows read", n, len(rows))
	var file bytes.Buffer
	writer := parquet.NewWriter(&file, reader.Schema())
	Must(writer.WriteRows(edit(rows)))
	Check(t, writer.Close())
	Write(t, "", name, file.Bytes())
}

func editLines(t *testing.T, out, rel string, edit func([]string) []string) {
	t.Helper()
	Write(t, out, rel, strings.Join(edit(slices.Collect(strings.Lines(Read(out, rel)))), ""))
}

func finishedExample(t *testing.T, write ...string) pipeline.Job {
	t.Helper()
	job := ExampleJob(t)
	job.Write = write
	Must(pipeline.Run(t.Context(), job))
	return job
}

func TestVerifySeesHiddenFiles(t *testing.T) {
	job := finishedExample(t)
	hidden := []string{
		".DS_Store", "kept/.more.jsonl", "kept/.part-2.jsonl.partial", ".a.lock", ".git/x", "report/extra.csv",
		".work/rows.jsonl", ".work/tmp/rows.parquet", ".work/files/" + strings.Repeat("0", 32) + ".json",
	}
	var want []string
	for _, rel := range hidden {
		Write(t, job.Out, rel, "{}")
		want = append(want, rel+" is unlisted")
	}
	slices.Sort(want)
	Equal(t, "problems", FailsCheck(t, job.Out, verify.Options{}).Problems, want)
}

func TestVerifyWarnsOfUnfinishedFiles(t *testing.T) {
	job := finishedExample(t)
	Write(t, job.Out, ".work/tmp/.a.partial", "half")
	warnings := Must(verify.Run(t.Context(), job.Out, verify.Options{})).Warnings
	Says(t, strings.Join(warnings, "\n"), "interrupted", ".a.partial")
}

func TestVerifyDoesNotTrustTheList(t *testing.T) {
	job := finishedExample(t)
	Check(t, os.Rename(filepath.Join(job.Out, "kept/part-1.jsonl"), filepath.Join(job.Out, "kept/part-2.jsonl")))
	Reseal(t, job.Out, func(m *rundir.Manifest, s *audit.Summary) {
		m.Outputs[1].Path = "kept/part-2.jsonl"
		s.Provenance.Outputs[1].Path = "kept/part-2.jsonl"
	})
	FailsCheck(t, job.Out, verify.Options{}, "leaves out kept/part-1.jsonl", "lists kept/part-2.jsonl")
}

func TestVerifyCountsRows(t *testing.T) {
	for _, kind := range []string{"kept", "dropped", "annotated"} {
		job := finishedExample(t, kind)
		rel := kind + "/part-1.jsonl"
		editLines(t, job.Out, rel, func(lines []string) []string { return lines[1:] })
		Reseal(t, job.Out, nil)
		FailsCheck(t, job.Out, verify.Options{}, rel+" has ", "where the manifest gives")
	}
}

func TestVerifyHoldsTheSummaryAgainstTheVerdicts(t *testing.T) {
	tables := []string{
		"decision", "preference", "reason", "decided_by", "basis", "certainty", "content_usage", "content_signal",
		"vendors",
	}
	for _, kind := range []string{"verdicts", "annotated"} {
		job := finishedExample(t, kind)
		honest := Read(job.Out, rundir.SummaryPath)
		for _, name := range tables {
			Write(t, job.Out, rundir.SummaryPath, honest)
			Reseal(t, job.Out, func(_ *rundir.Manifest, s *audit.Summary) {
				s.Tables[name] = audit.Table{"forged": s.Total}
				*s = *audit.Summarize(&audit.Counts{Tables: s.Tables}, s.Provenance)
			})
			FailsCheck(t, job.Out, verify.Options{}, "tables."+name+" does not follow from the files in "+kind)
		}
		Write(t, job.Out, rundir.SummaryPath, honest)
		Reseal(t, job.Out, func(_ *rundir.Manifest, s *audit.Summary) {
			s.Preference["disallow"]--
			s.Reason["rule"]--
			s.Coverage.Share = 1
		})
		FailsCheck(t, job.Out, verify.Options{}, "preference does not", "reason does not", "coverage does not")
	}
}

// Swapping two rows' values leaves every count as it was.
func TestVerifyComparesEveryVerdictColumn(t *testing.T) {
	job := ExampleJob(t)
	job.Write = []string{"verdicts"}
	job.Policy = "cautious"
	Check(t, os.Remove(filepath.Join(job.Inputs[0], "part-1.jsonl")))
	Must(pipeline.Run(t.Context(), job))
	name := filepath.Join(job.Out, "verdicts/part-0.parquet")
	honest := Read(name)
	for column, field := range parquet.NewReader(strings.NewReader(honest)).Schema().Fields() {
		Write(t, "", name, honest)
		editVerdicts(t, name, func(rows []parquet.Row) []parquet.Row {
			differs := func(row parquet.Row) bool { return !parquet.Equal(row[column], rows[0][column]) }
			if other := slices.IndexFunc(rows, differs); other >= 0 {
				rows[0][column], rows[other][column] = rows[other][column], rows[0][column]
			} else {
				rows[0][column] = parquet.ValueOf("forged").Level(0, rows[0][column].DefinitionLevel(), column)
				if field.Optional() {
					rows[0][column] = rows[0][column].Level(0, 1, column)
				}
			}
			return rows
		})
		Reseal(t, job.Out, nil)
		// Where a table of the summary shows it, the check ends there.
		found, err := verify.Run(t.Context(), job.Out, verify.Options{Index: job.Index})
		Equal(t, field.Name()+" fails the check", errors.Is(err, errs.ErrCheck), true)
		Says(t, found.Problems[0], "verdicts/")
	}
}

func TestVerifyComparesRowsWithTheInputs(t *testing.T) {
	swap := func(lines []string) []string {
		lines[0], lines[1] = lines[1], lines[0]
		return lines
	}
	for _, kind := range []string{"kept", "dropped", "annotated"} {
		job := finishedExample(t, kind)
		rel := kind + "/part-1.jsonl"
		honest := Read(job.Out, rel)
		editLines(t, job.Out, rel, swap)
		Reseal(t, job.Out, nil)
		Must(verify.Run(t.Context(), job.Out, verify.Options{}))
		FailsCheck(t, job.Out, verify.Options{Index: job.Index}, rel+" differs in 2 rows", "row 0 has")

		Write(t, job.Out, rel, strings.Replace(honest, `"b-`, `"c-`, 1))
		Reseal(t, job.Out, nil)
		FailsCheck(t, job.Out, verify.Options{Index: job.Index}, rel+" is not the file that this job writes")
	}
}

func TestVerifyCountsAnAuditAgain(t *testing.T) {
	job := finishedExample(t, "none")
	Equal(t, "compared", Must(verify.Run(t.Context(), job.Out, verify.Options{Index: job.Index})).Compared, 14)
	Reseal(t, job.Out, func(_ *rundir.Manifest, s *audit.Summary) {
		s.Tables["capture_age"] = audit.Table{"x": s.Total}
	})
	FailsCheck(t, job.Out, verify.Options{Index: job.Index}, "tables does not follow from the inputs")
}

func TestVerifyReadsAnnotatedTextAsItWasWritten(t *testing.T) {
	job := ExampleJob(t)
	dir := t.TempDir()
	Write(t, dir, "o.csv", "action,match,reference\ndrop,shop.example,=cmd()\n")
	job.Policy = Write(t, dir, "p.yaml", "overrides: o.csv")
	job.GroupBy = []string{"id"}
	job.Measure = "url"
	Write(t, job.Inputs[0], "a.csv", "id,url,date\n\xff,https://shop.example/,2026-12-01\n2,https://x.example/,\n")
	Must(pipeline.Run(t.Context(), job))
	found := Must(verify.Run(t.Context(), job.Out, verify.Options{Index: job.Index}))
	Equal(t, "compared", found.Compared, 16)
	Equal(t, "warnings", found.Warnings, []string{})
}

func TestVerifySaysWhatItCouldNotCheck(t *testing.T) {
	ctx := t.Context()
	job := finishedExample(t)
	moved := filepath.Join(t.TempDir(), "moved")
	Check(t, os.Rename(job.Inputs[0], moved))
	found := Must(verify.Run(ctx, job.Out, verify.Options{Index: job.Index}))
	Equal(t, "without the inputs", [2]int64{found.Compared, found.Redecided}, [2]int64{0, 9})
	Says(t, strings.Join(found.Warnings, "\n"), "2 of 2 inputs were not compared", "--input")

	options := verify.Options{Index: job.Index, Inputs: []string{moved}}
	found = Must(verify.Run(ctx, job.Out, options))
	Equal(t, "moved", [3]int64{found.Compared, found.Redecided, found.Unknown}, [3]int64{14, 9, 1})
	Equal(t, "warnings", found.Warnings, []string{})

	editLines(t, moved, "part-1.jsonl", func(lines []string) []string { return lines[1:] })
	found = Must(verify.Run(ctx, job.Out, options))
	Equal(t, "one changed", [2]int64{found.Compared, found.Redecided}, [2]int64{8, 9})
	Says(t, strings.Join(found.Warnings, "\n"), "part-1.jsonl (it has changed since the run)")
}

func TestVerifyOfAnotherRelease(t *testing.T) {
	job := finishedExample(t, "annotated")
	rel := "annotated/part-1.jsonl"
	Write(t, job.Out, rel, strings.Replace(Read(job.Out, rel), `"robots_status":200`, `"robots_status":206`, 1))
	Reseal(t, job.Out, func(m *rundir.Manifest, _ *audit.Summary) { m.Settings.Rules++ })
	found := FailsCheck(t, job.Out, verify.Options{Index: job.Index}, `robots_status "206", not "200"`)
	Says(t, strings.Join(found.Warnings, "\n"), "verify it with a newer release", "not byte for byte")
}

func TestVerifyWithAnIndexThatKnowsNoRow(t *testing.T) {
	ctx := t.Context()
	other := t.TempDir()
	capture := `{"url":"https://other.example/robots.txt","fetched_at":"2026-11-14","status":404}`
	Must(pipeline.AddToIndex(ctx, pipeline.IndexJob{Index: other,
		Sources: []string{Write(t, t.TempDir(), "a.jsonl", capture)}}))
	for _, kind := range []string{"kept", "annotated", "verdicts"} {
		found := Must(verify.Run(ctx, finishedExample(t, kind).Out, verify.Options{Index: other}))
		Equal(t, kind, [3]int64{found.Compared, found.Redecided, found.Unknown}, [3]int64{0, 9, 8})
		Says(t, strings.Join(found.Warnings, "\n"), "not the index that the run used", "Most kept rows are unknown")
	}

	job := finishedExample(t, "verdicts")
	Check(t, os.RemoveAll(job.Inputs[0]))
	Fails(t, ErrorOf(verify.Run(ctx, job.Out, verify.Options{Index: other})), "needs its inputs", "--input")
}

func TestVerifyNamesWhatIsWrong(t *testing.T) {
	for says, spoil := range map[string]func(out string){
		"kept/part-1.jsonl has changed": func(out string) {
			Write(t, out, "kept/part-1.jsonl", strings.ToUpper(Read(out, "kept/part-1.jsonl")))
		},
		"verdicts/part-0.parquet is missing": func(out string) {
			Check(t, os.Remove(filepath.Join(out, "verdicts/part-0.parquet")))
		},
		"kept/more.jsonl is unlisted": func(out string) {
			Write(t, out, "kept/more.jsonl", "")
		},
		"disagree on the rows": func(out string) {
			Write(t, out, rundir.ManifestPath,
				strings.Replace(Read(out, rundir.ManifestPath), `"kept": 9`, `"kept": 8`, 1))
		},
	} {
		job := ExampleJob(t)
		Must(pipeline.Run(t.Context(), job))
		spoil(job.Out)
		err := ErrorOf(verify.Run(t.Context(), job.Out, verify.Options{}))
		Fails(t, err, says)
		Equal(t, says, errors.Is(err, errs.ErrCheck), true)
	}
}
