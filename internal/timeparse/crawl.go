package timeparse

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	crawlID     = regexp.MustCompile(`(?i)CC-MAIN-(\d{4})(?:-(\d{4}|\d{2}))?(?:\D|$)`)
	crawlWindow = regexp.MustCompile(`CC-MAIN-(\d{14})-(\d{14})-`)
	crawlStart  = regexp.MustCompile(`CC-MAIN-(\d{14})-\d{5}\D`)
	crawlFolder = regexp.MustCompile(`(CC-MAIN-\d{4}-\d{2})/segments/`)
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

// firstTrustedDay is when Common Crawl stopped taking WARC-Date from the server's clock.
const firstTrustedDay = "20191101"

// UntrustedWindow returns the times between which a Common Crawl WARC file was fetched, if it is from before
// November 2019, when WARC-Date was copied from the server's clock. The name may have the crawl's folders.
func UntrustedWindow(name string) (from, to int64, ok bool) {
	from, to, ok = FetchWindow(name)
	trustedFrom, _ := Parser{}.Parse(firstTrustedDay)
	return from, to, ok && from < trustedFrom
}

// FetchWindow returns the times between which a Common Crawl WARC file was fetched: those in its name, or else
// those of its crawl. It reports false for any other file.
func FetchWindow(name string) (from, to int64, ok bool) {
	if m := crawlWindow.FindStringSubmatch(name); m != nil {
		from, fromErr := Parser{}.Parse(m[1])
		to, toErr := Parser{}.Parse(m[2])
		return from, to, fromErr == nil && toErr == nil && from <= to
	}
	if m := crawlFolder.FindStringSubmatch(name); m != nil {
		return datesOfCrawl(m[1])
	}

	// Until 2016 a name has one time, which is shortly before its crawl or within it.
	m := crawlStart.FindStringSubmatch(name)
	if m == nil {
		return 0, 0, false
	}
	start, err := Parser{}.Parse(m[1])
	i := slices.IndexFunc(Crawls, func(c Crawl) bool { return c.Last >= start })
	if err != nil || i < 0 {
		return 0, 0, false
	}
	return Crawls[i].First, Crawls[i].Last, true
}

// datesOfCrawl has only an estimate of the end for a crawl that is not in Crawls, and gives that as both dates.
func datesOfCrawl(id string) (first, last int64, ok bool) {
	if i := slices.IndexFunc(Crawls, func(c Crawl) bool { return c.ID == id }); i >= 0 {
		return Crawls[i].First, Crawls[i].Last, true
	}
	last, ok = EndOfCrawl(id)
	return last, last, ok && id > Crawls[len(Crawls)-1].ID
}
