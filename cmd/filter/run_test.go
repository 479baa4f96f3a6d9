package main

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestFilesFromKeepsFolders(t *testing.T) {
	inExample(t)
	for _, rel := range []string{"lang=de/part.jsonl", "lang=en/part.jsonl", "lang=en/removed.jsonl"} {
		Write(t, "table", rel, Read("corpus/part-1.jsonl"))
	}
	Write(t, "table", "_delta_log/00000000000000000000.json", "{}\n")
	Write(t, "", "list.txt", "\uFEFFtable/lang=de/part.jsonl\r\n\r\ntable/lang=en/part.jsonl")
	stdout, _ := filter(t, 0, "run --index idx --out out --files-from list.txt")
	Says(t, stdout, "12 rows in 2 files")
	Says(t, Read("out/kept/lang=en/part.jsonl"), "oilskins")

	Write(t, "", "list.txt", "\n")
	_, stderr := filter(t, 1, "run --index idx --out other --files-from list.txt")
	Says(t, stderr, "list.txt lists no files")
}

func TestURLColumnMayBeRepeated(t *testing.T) {
	inExample(t)
	Write(t, "", "a.csv", "image,page,date\nhttps://news.example/,https://wiki.example/,2026-12-01\n")
	Write(t, "", "job.yaml", "url_column: [page, image]\n")
	for out, flags := range map[string]string{"a": "--url-column image --url-column page", "b": "--config job.yaml"} {
		stdout, _ := filter(t, 0, "run --index idx --out "+out+" "+flags+" a.csv")
		Says(t, stdout, "Dropped     1")
	}
}

func TestAFileAddressInAConfigIsNotRelative(t *testing.T) {
	inExample(t)
	out := t.TempDir()
	Write(t, "", "job.yaml", "out: file://"+out+"\n")
	filter(t, 0, "run --index idx --config job.yaml corpus")
	Says(t, Read(out, "manifest.json"), "part-0.parquet")
}
