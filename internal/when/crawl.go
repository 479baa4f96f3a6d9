package when

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	crawlID     = regexp.MustCompile(`(?i)CC-MAIN-(\d{4})(?:-(\d{4}|\d{2}))?(?:\D|$)`)
	crawlWindow = regexp.MustCompile(`CC-MAIN-(\d{14})-(\d{14})-`)
)

// EndOfCrawl finds a Common Crawl id, such as CC-MAIN-2024-10, in text. It returns the time of
// that crawl's last fetch, or an estimate if the crawl is not in Crawls.
func EndOfCrawl(text string) (int64, bool) {
	for _, m := range crawlID.FindAllStringSubmatch(text, -1) {
		id := strings.TrimSuffix("CC-MAIN-"+m[1]+"-"+m[2], "-")
		known := slices.IndexFunc(Crawls, func(c Crawl) bool { return c.ID == id })
		if known >= 0 {
			return Crawls[known].Last, true
		}
		if week := number(m[2]); 1 <= week && week <= 53 {
			return estimateEnd(number(m[1]), week), true
		}
	}
	return 0, false
}

// crawlOverrun is how many days a crawl is taken to last beyond the week in its id. It errs late,
// because too early a time would miss the opt-outs made during the crawl.
const crawlOverrun = 14

func estimateEnd(year, week int) int64 {
	// 4 January is always in ISO week 1.
	anchor := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
	monday := anchor.AddDate(0, 0, -(int(anchor.Weekday())+6)%7)
	return monday.AddDate(0, 0, 7*week+crawlOverrun).Unix() - 1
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
