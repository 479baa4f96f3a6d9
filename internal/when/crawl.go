package when

import (
	"regexp"
	"time"
)

var (
	crawlID     = regexp.MustCompile(`(?i)CC-MAIN-(\d{4})-(\d{2})(?:\D|$)`)
	crawlWindow = regexp.MustCompile(`CC-MAIN-(\d{14})-(\d{14})-`)
)

// EndOfCrawl finds a Common Crawl id, CC-MAIN-YYYY-WW, in text. It returns the
// last second of that ISO week plus 14 days, by when the crawl was over.
func EndOfCrawl(text string) (int64, bool) {
	m := crawlID.FindStringSubmatch(text)
	if m == nil || number(m[2]) < 1 || number(m[2]) > 53 {
		return 0, false
	}
	// 4 January is always in week 1.
	anchor := time.Date(number(m[1]), time.January, 4, 0, 0, 0, 0, time.UTC)
	monday := anchor.AddDate(0, 0, -(int(anchor.Weekday())+6)%7)
	return monday.AddDate(0, 0, 7*number(m[2])+14).Unix() - 1, true
}

// UntrustedWindow returns the fetch window in the name of a Common Crawl WARC
// from before November 2019, when WARC-Date was copied from the server's clock.
func UntrustedWindow(name string) (from, to int64, ok bool) {
	m := crawlWindow.FindStringSubmatch(name)
	if m == nil || m[1] >= "20191101" {
		return 0, 0, false
	}
	from, fromErr := Parser{}.Parse(m[1])
	to, toErr := Parser{}.Parse(m[2])
	return from, to, fromErr == nil && toErr == nil && from <= to
}
