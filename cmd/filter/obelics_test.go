package main

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestCrawlInsideJSONText(t *testing.T) {
	inExample(t)
	type document struct {
		Images   []string `parquet:"images,list"`
		Metadata string   `parquet:"general_metadata"`
	}
	at := func(page string, images ...string) document {
		return document{images, `{"url": "` + page + `", "warc_filename": "crawl-data/CC-MAIN-2026-47/a.warc.gz"}`}
	}
	writeRows(t, "jobs/OBELICS/data/train-0.parquet",
		at(allowedPage, allowedPage, refusedPage), at(refusedPage), at(allowedPage))
	stdout := runExample(t, "obelics", "--policy draft --time-from-crawl")
	Says(t, stdout, "Dropped     2", "general_metadata.warc_filename")
	filter(t, 0, "verify --index idx jobs/obelics-filtered")
}
