package pipeline_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/internal/verify"
	"github.com/robotsieve/robotsieve/pipeline"
)

func carriedTexts(job *pipeline.Job, stem string) (texts []string) {
	type row struct {
		ID   *string `parquet:"id,optional"`
		N    *string `parquet:"meta.n,optional"`
		Lang *string `parquet:"lang,optional"`
	}
	for _, r := range Must(parquet.ReadFile[row](filepath.Join(job.Out, "verdicts", stem+".parquet"))) {
		for _, value := range []*string{r.ID, r.N, r.Lang} {
			if value == nil {
				value = new("null")
			}
			texts = append(texts, *value)
		}
	}
	return texts
}

func TestCarryFromTextFormats(t *testing.T) {
	job := JobOnFiles(t, map[string]string{
		"lang=en/a.jsonl": `{"url":"https://x.example/","id":18446744073709551615,"meta":{"n":""}}` + "\nbad\n" +
			`{"url":"https://x.example/","id":null}` + "\n",
		"lang=fr/b.csv":   "url,ID,meta\nhttps://x.example/,007,\"{\"\"n\"\":1}\"\nhttps://x.example/,é,{\n",
		"lang=fr/c.jsonl": "",
	})
	job.SkipBad = true
	job.CarryColumns = []string{"id", " meta.n", "lang"}
	Must(pipeline.Run(t.Context(), job))
	Equal(t, "JSON", carriedTexts(&job, "lang=en/a"), []string{"18446744073709551615", "", "en", "null", "null", "en"})
	Equal(t, "CSV", carriedTexts(&job, "lang=fr/b"), []string{"007", "1", "fr", "é", "null", "fr"})
	Equal(t, "compared", Must(verify.Run(t.Context(), job.Out, verify.Options{Index: job.Index})).Compared, 4)

	job.CarryColumns = nil
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), "--carry-columns (id,meta.n,lang then, not set now)")
}

func TestCarryFromWARC(t *testing.T) {
	const record = "WARC/1.0\r\nWARC-Type: conversion\r\nWARC-Target-URI: https://x.example/\r\n" +
		"WARC-Date: 2026-12-01T00:00:01Z\r\nWARC-Record-ID: <urn:a>\r\nContent-Length: 1\r\n\r\n\xff\r\n\r\n"
	job := JobOnFiles(t, map[string]string{"a.warc": record})
	job.CarryColumns = []string{"record_id", "date", "block"}
	Must(pipeline.Run(t.Context(), job))
	type row struct {
		ID    string `parquet:"record_id,optional"`
		Date  int64  `parquet:"date,optional,timestamp(millisecond)"`
		Block []byte `parquet:"block,optional"`
	}
	got := Must(parquet.ReadFile[row](filepath.Join(job.Out, "verdicts/a.parquet")))
	Equal(t, "rows", fmt.Sprint(got), "[{<urn:a> 1796083201000 [255]}]")
}

func TestCarryRefusals(t *testing.T) {
	job := JobOnFiles(t, map[string]string{"a.jsonl": `{"url":"https://x.example/","id":"` + "\xff" + `"}` + "\n"})
	for cause, names := range map[string][]string{
		"the verdicts have already":  {"Robots_Keep"},
		`"robots_row", which`:        {"robots_row"},
		`"ID" twice`:                 {"id", "ID"},
		"an empty name":              {"id", ""},
		`there is no column "di"`:    {"di"},
		`line 1: the carried column`: {"id"},
	} {
		job.CarryColumns = names
		Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), cause)
		_, err := os.Stat(filepath.Join(job.Out, "verdicts/a.parquet"))
		Equal(t, "no verdicts", errors.Is(err, os.ErrNotExist), true)
	}
	job.Write = []string{"kept"}
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), "add verdicts to --write")
}
