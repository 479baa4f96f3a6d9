package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/audit"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// reseal edits a run's manifest and summary, and then brings every checksum in line with the files.
func reseal(t *testing.T, out string, edit func(*Manifest, *audit.Summary)) {
	t.Helper()
	m := Must(folder{store: storage.Default, dir: out}.manifest(t.Context()))
	s, _, err := read[audit.Summary](t.Context(), folder{store: storage.Default, dir: out}, summaryPath)
	Check(t, err)
	if edit != nil {
		edit(m, s)
	}
	sum := func(outputs []audit.Output) {
		for i := range outputs {
			outputs[i].Sum = storage.SumOf([]byte(Read(out, outputs[i].Path)))
		}
	}
	m.Job = (&jobRecord{Settings: m.Settings, Inputs: m.Inputs}).id()
	s.Provenance.Job = m.Job
	sum(s.Provenance.Outputs)
	Write(t, out, summaryPath, marshal(s))
	sum(m.Outputs)
	Write(t, out, manifestPath, marshal(m))
}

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

func failsCheck(t *testing.T, out string, options VerifyOptions, says ...string) *Verification {
	t.Helper()
	found, err := Verify(t.Context(), out, options)
	Fails(t, err, says...)
	Equal(t, fmt.Sprint(err, " is a failed check"), errors.Is(err, ErrCheck), true)
	return found
}

func finishedExample(t *testing.T, write ...string) Job {
	t.Helper()
	job := example(t)
	job.Write = write
	Must(Run(t.Context(), job))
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
	Equal(t, "problems", failsCheck(t, job.Out, VerifyOptions{}).Problems, want)
}

func TestVerifyWarnsOfUnfinishedFiles(t *testing.T) {
	job := finishedExample(t)
	Write(t, job.Out, ".work/tmp/.a.partial", "half")
	warnings := Must(Verify(t.Context(), job.Out, VerifyOptions{})).Warnings
	Says(t, strings.Join(warnings, "\n"), "interrupted", ".a.partial")
}

func TestVerifyDoesNotTrustTheList(t *testing.T) {
	job := finishedExample(t)
	Check(t, os.Rename(filepath.Join(job.Out, "kept/part-1.jsonl"), filepath.Join(job.Out, "kept/part-2.jsonl")))
	reseal(t, job.Out, func(m *Manifest, s *audit.Summary) {
		m.Outputs[1].Path = "kept/part-2.jsonl"
		s.Provenance.Outputs[1].Path = "kept/part-2.jsonl"
	})
	failsCheck(t, job.Out, VerifyOptions{}, "leaves out kept/part-1.jsonl", "lists kept/part-2.jsonl")
}

func TestVerifyCountsRows(t *testing.T) {
	for _, kind := range []string{"kept", "dropped", "annotated"} {
		job := finishedExample(t, kind)
		rel := kind + "/part-1.jsonl"
		editLines(t, job.Out, rel, func(lines []string) []string { return lines[1:] })
		reseal(t, job.Out, nil)
		failsCheck(t, job.Out, VerifyOptions{}, rel+" has ", "where the manifest gives")
	}
}

func TestVerifyHoldsTheSummaryAgainstTheVerdicts(t *testing.T) {
	tables := []string{
		"decision", "preference", "reason", "decided_by", "basis", "certainty", "content_usage", "content_signal",
		"vendors",
	}
	for _, kind := range []string{"verdicts", "annotated"} {
		job := finishedExample(t, kind)
		honest := Read(job.Out, summaryPath)
		for _, name := range tables {
			Write(t, job.Out, summaryPath, honest)
			reseal(t, job.Out, func(_ *Manifest, s *audit.Summary) {
				s.Tables[name] = audit.Table{"forged": s.Total}
				*s = *audit.Summarize(&audit.Counts{Tables: s.Tables}, s.Provenance)
			})
			failsCheck(t, job.Out, VerifyOptions{}, "tables."+name+" does not follow from the files in "+kind)
		}
		Write(t, job.Out, summaryPath, honest)
		reseal(t, job.Out, func(_ *Manifest, s *audit.Summary) {
			s.Preference["disallow"]--
			s.Reason["rule"]--
			s.Coverage.Share = 1
		})
		failsCheck(t, job.Out, VerifyOptions{}, "preference does not", "reason does not", "coverage does not")
	}
}

// Swapping two rows' values leaves every count as it was.
func TestVerifyComparesEveryVerdictColumn(t *testing.T) {
	job := example(t)
	job.Write = []string{"verdicts"}
	job.Policy = "cautious"
	Check(t, os.Remove(filepath.Join(job.Inputs[0], "part-1.jsonl")))
	Must(Run(t.Context(), job))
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
		reseal(t, job.Out, nil)
		// Where a table of the summary shows it, the check ends there.
		found, err := Verify(t.Context(), job.Out, VerifyOptions{Index: job.Index})
		Equal(t, field.Name()+" fails the check", errors.Is(err, ErrCheck), true)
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
		reseal(t, job.Out, nil)
		Must(Verify(t.Context(), job.Out, VerifyOptions{}))
		failsCheck(t, job.Out, VerifyOptions{Index: job.Index}, rel+" differs in 2 rows", "row 0 has")

		Write(t, job.Out, rel, strings.Replace(honest, `"b-`, `"c-`, 1))
		reseal(t, job.Out, nil)
		failsCheck(t, job.Out, VerifyOptions{Index: job.Index}, rel+" is not the file that this job writes")
	}
}

func TestVerifyCountsAnAuditAgain(t *testing.T) {
	job := finishedExample(t, "none")
	Equal(t, "compared", Must(Verify(t.Context(), job.Out, VerifyOptions{Index: job.Index})).Compared, 14)
	reseal(t, job.Out, func(_ *Manifest, s *audit.Summary) { s.Tables["capture_age"] = audit.Table{"x": s.Total} })
	failsCheck(t, job.Out, VerifyOptions{Index: job.Index}, "tables does not follow from the inputs")
}

func TestVerifyReadsAnnotatedTextAsItWasWritten(t *testing.T) {
	job := example(t)
	dir := t.TempDir()
	Write(t, dir, "o.csv", "action,match,reference\ndrop,shop.example,=cmd()\n")
	job.Policy = Write(t, dir, "p.yaml", "overrides: o.csv")
	job.GroupBy = []string{"id"}
	job.Measure = "url"
	Write(t, job.Inputs[0], "a.csv", "id,url,date\n\xff,https://shop.example/,2026-12-01\n2,https://x.example/,\n")
	Must(Run(t.Context(), job))
	found := Must(Verify(t.Context(), job.Out, VerifyOptions{Index: job.Index}))
	Equal(t, "compared", found.Compared, 16)
	Equal(t, "warnings", found.Warnings, []string{})
}

func TestVerifySaysWhatItCouldNotCheck(t *testing.T) {
	ctx := t.Context()
	job := finishedExample(t)
	moved := filepath.Join(t.TempDir(), "moved")
	Check(t, os.Rename(job.Inputs[0], moved))
	found := Must(Verify(ctx, job.Out, VerifyOptions{Index: job.Index}))
	Equal(t, "without the inputs", [2]int64{found.Compared, found.Redecided}, [2]int64{0, 9})
	Says(t, strings.Join(found.Warnings, "\n"), "2 of 2 inputs were not compared", "Inputs")

	options := VerifyOptions{Index: job.Index, Inputs: []string{moved}}
	found = Must(Verify(ctx, job.Out, options))
	Equal(t, "moved", [3]int64{found.Compared, found.Redecided, found.Unknown}, [3]int64{14, 9, 1})
	Equal(t, "warnings", found.Warnings, []string{})

	editLines(t, moved, "part-1.jsonl", func(lines []string) []string { return lines[1:] })
	found = Must(Verify(ctx, job.Out, options))
	Equal(t, "one changed", [2]int64{found.Compared, found.Redecided}, [2]int64{8, 9})
	Says(t, strings.Join(found.Warnings, "\n"), "part-1.jsonl (it has changed since the run)")
}

func TestVerifyOfAnotherRelease(t *testing.T) {
	job := finishedExample(t, "annotated")
	rel := "annotated/part-1.jsonl"
	Write(t, job.Out, rel, strings.Replace(Read(job.Out, rel), `"robots_status":200`, `"robots_status":206`, 1))
	reseal(t, job.Out, func(m *Manifest, _ *audit.Summary) { m.Settings.Rules++ })
	found := failsCheck(t, job.Out, VerifyOptions{Index: job.Index}, `robots_status "206", not "200"`)
	Says(t, strings.Join(found.Warnings, "\n"), "verify it with a newer release", "not byte for byte")
}

func TestVerifyWithAnIndexThatKnowsNoRow(t *testing.T) {
	ctx := t.Context()
	other := t.TempDir()
	capture := `{"url":"https://other.example/robots.txt","fetched_at":"2026-11-14","status":404}`
	Must(AddToIndex(ctx, IndexJob{Index: other, Sources: []string{Write(t, t.TempDir(), "a.jsonl", capture)}}))
	for _, kind := range []string{"kept", "annotated", "verdicts"} {
		found := Must(Verify(ctx, finishedExample(t, kind).Out, VerifyOptions{Index: other}))
		Equal(t, kind, [3]int64{found.Compared, found.Redecided, found.Unknown}, [3]int64{0, 9, 8})
		Says(t, strings.Join(found.Warnings, "\n"), "not the index that the run used", "Most kept rows are unknown")
	}

	job := finishedExample(t, "verdicts")
	Check(t, os.RemoveAll(job.Inputs[0]))
	Fails(t, errorOf(Verify(ctx, job.Out, VerifyOptions{Index: other})), "needs its inputs", "Inputs")
}
