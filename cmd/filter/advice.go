package main

import (
	"cmp"

	"github.com/robotsieve/robotsieve/internal/hint"
)

// spellings gives the flag or the command for each option that an error may name.
var spellings = map[hint.Option]string{
	hint.Inputs:        "--input",
	hint.FilesFrom:     "--files-from",
	hint.Out:           "--out",
	hint.From:          "--from",
	hint.OnMissing:     "--on-missing",
	hint.Index:         "--index",
	hint.Robots:        "--robots",
	hint.Policy:        "--policy",
	hint.Write:         "--write",
	hint.ColumnPrefix:  "--column-prefix",
	hint.URLColumn:     "--url-column",
	hint.TimeColumn:    "--time-column",
	hint.IDColumn:      "--id-column",
	hint.TimeFormat:    "--time-format",
	hint.CSVEscape:     "--csv-escape",
	hint.AssumeTime:    "--assume-time",
	hint.TimeFromCrawl: "--time-from-crawl",
	hint.FetchedAt:     "--fetched-at",
	hint.GroupBy:       "--group-by",
	hint.CarryColumns:  "--carry-columns",
	hint.Measure:       "--measure",
	hint.SkipEmpty:     "--skip-empty",
	hint.Pages:         "--pages",
	hint.SkipBad:       "--skip-bad",
	hint.Overwrite:     "--overwrite",
	hint.Update:        "--update",
	hint.Prune:         "--prune",
	hint.MaxUnknown:    "--max-unknown",
	hint.MaxStale:      "--max-stale",
	hint.Shard:         "--shard",
	hint.Memory:        "--memory",
	hint.CrawlBase:     "--cc-base",
	hint.Top:           "--top",
	hint.Rate:          "--rate",
	hint.Contact:       "--contact",
	hint.CacheDir:      "--cache-dir",
	hint.NoSignRequest: "--no-sign-request",
	hint.RequesterPays: "--requester-pays",
	hint.PathStyle:     "--path-style",
	hint.AllowPrivate:  "--allow-private",
	hint.Profile:       "--profile",

	hint.AddToIndex: "filter index add",
	hint.MergeIndex: "filter index merge",
	hint.Compact:    "filter index compact",
	hint.Report:     "filter report",
	hint.Fetch:      "filter fetch",
	hint.FetchFirst: "--fetch",
	hint.Run:        "filter run",
	hint.Verify:     "filter verify",
	hint.Diff:       "filter diff",
	hint.ShowDraft:  "filter policy show draft",
}

// flagNames implements pipeline.Speller.
type flagNames struct{}

func (flagNames) Spell(option hint.Option) string { return cmp.Or(spellings[option], string(option)) }

// advise words an error for the command line.
func advise(err error) string { return hint.Spell(err, flagNames{}.Spell) }
