package pipeline_test

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/pipeline"
)

func TestAWARCCorpusIsJudgedByItsOwnRecords(t *testing.T) {
	const fetched = 1795132800
	page := func(name, header, body string) string {
		block := "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n" + header + "\r\n" + body
		return synth.WARCRecord("https://own.example/"+name, fetched, "", block)
	}
	silent := page("silent", "", "<!-- <meta name=robots content=noai> -->")
	records := page("header", "X-Robots-Tag: noai\r\n", "<p>") +
		silent +
		page("usage", "Content-Usage: train-ai=n\r\n", "<p>") +
		page("tag", "tdm-reservation: 0\r\n", "<meta name=tdm-reservation content=1>")

	job := ExampleJob(t)
	job.Inputs = []string{Write(t, t.TempDir(), "pages.warc", records)}
	job.Write = []string{"kept", "verdicts"}
	kept := filepath.Join(job.Out, "kept", "pages.warc")

	job.Policy = Write(t, t.TempDir(), "policy.yaml", "signals: [token]\n")
	CheckUpdate(t, job)
	Equal(t, "kept without the signals", Read(kept), records)

	job.Policy = Write(t, t.TempDir(), "policy.yaml", "signals: [tdmrep, usage_header, noai]\n")
	CheckUpdate(t, job)
	Equal(t, "kept with them", Read(kept), silent)

	// The same records as extracted text have no headers.
	text := strings.ReplaceAll(records, "WARC-Type: response", "WARC-Type: conversion")
	job.Inputs = []string{Write(t, t.TempDir(), "pages.wet", text)}
	job.Out = t.TempDir()
	Equal(t, "dropped from WET", Must(pipeline.Run(t.Context(), job)).Rows.Dropped, 0)
}
