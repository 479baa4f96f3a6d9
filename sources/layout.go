package sources

import (
	"fmt"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// Layout says where a corpus keeps its URLs and times. The zero value goes by the usual names.
type Layout struct {
	URLColumn string `json:"url_column"`
	// MoreURLColumns hold further URLs of a row, each of which is checked too.
	MoreURLColumns []string `json:"more_url_columns,omitempty"`
	TimeColumn     string   `json:"time_column"`
	// TimeFormat is day-first, month-first, epoch, or a strftime pattern.
	TimeFormat string `json:"time_format"`
	// A row without a time takes that of its crawl if TimeFromCrawl is set, or else AssumeTime.
	AssumeTime    string `json:"assume_time"`
	TimeFromCrawl bool   `json:"time_from_crawl"`
	// GroupBy and Measure name the columns that the report counts by, and counts the bytes of.
	GroupBy []string `json:"group_by"`
	Measure string   `json:"measure"`
	// TokenColumn has each row's count of tokens. The default is token_count, if there is one.
	TokenColumn string `json:"token_column,omitempty"`
	// CSVEscape is the character that escapes a quote in CSV, where quotes are not doubled.
	CSVEscape string `json:"csv_escape,omitempty"`
	// CarryColumns are copied into the verdicts.
	CarryColumns []string `json:"carry_columns,omitempty"`
}

const maxGroupBy = 8

// Check reports a setting that no file could make right, and puts the others in normal form.
func (l *Layout) Check() error {
	parser, err := timeparse.NewParser(l.TimeFormat, true)
	if err != nil {
		return err
	}
	l.CSVEscape, err = normalEscape(l.CSVEscape)
	if err != nil {
		return err
	}
	if len(l.GroupBy) > maxGroupBy {
		return fmt.Errorf("--group-by takes at most %d columns", maxGroupBy)
	}
	l.CarryColumns = slices.Clone(l.CarryColumns)
	for i, name := range l.CarryColumns {
		l.CarryColumns[i] = strings.TrimSpace(name)
	}
	if l.AssumeTime == "" {
		return nil
	}

	seconds, err := parser.Parse(l.AssumeTime)
	if err != nil {
		return badTime("--assume-time", l.AssumeTime, err)
	}
	l.AssumeTime = timeparse.Format(seconds)
	return nil
}

func badTime(option string, text string, err error) error {
	return fmt.Errorf("%s %q: %w (2026-11-30 and 2026-11-30T12:00:00Z always work)", option, text, err)
}

// nestedNames adds the places where corpora keep a page's metadata. The order of the names comes first.
func nestedNames(names ...string) (all []string) {
	for _, name := range names {
		all = append(all, name, "metadata."+name, "meta."+name, "warc_headers."+name)
	}
	return all
}

var (
	urlNames   = append(nestedNames("url", "WARC-Target-URI"), "u")
	timeNames  = nestedNames("fetch_time", "WARC-Date", "date_download", "date", "timestamp", "ts", "created")
	crawlNames = nestedNames("dump", "snapshot", snapshotID)
	tokenNames = nestedNames("token_count")
)

// usualNames returns the names of the URL and of the time to look for in a file with these columns.
func usualNames(columns []string) (urls, times []string) {
	// The command dolma warc takes the scheme off metadata.url, and its metadata.warc_date is that of the WARC file.
	// Elsewhere a warc_url may be the address of such a file.
	url := findColumn(columns, urlNames...)
	has := func(name string) bool { return slices.Contains(columns, name) }
	for _, below := range []string{"metadata.", ""} { // datatrove takes the keys out of metadata
		address := below + "warc_url"
		if url == below+"url" && has(address) && has(below+"warc_date") && has("created") {
			return slices.Concat([]string{address}, urlNames), slices.Concat([]string{"created"}, timeNames)
		}
	}
	return urlNames, timeNames
}

// crawlInJSON is where OBELICS names a row's crawl. It is looked for only if nothing else gives rows a time.
const crawlInJSON = "general_metadata.warc_filename"
