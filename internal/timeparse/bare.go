package timeparse

import (
	"regexp"
	"slices"
)

// A BareCrawl is a text such as 2023-14, which may be a crawl's id without its CC-MAIN.
type BareCrawl struct {
	Text string
	End  int64 // as EndOfCrawl gives it
	// Listed says that Crawls has it. If not, it is later than all of them.
	Listed bool
	// Ambiguous says that it may as well be a month, as 2023-06 may, or two years, as 2025-26 may.
	Ambiguous bool
}

var (
	// A run is taken whole, so that no part of a date or of a hash passes for an id.
	numberRun   = regexp.MustCompile(`[[:alnum:]]*\d(?:-\d+)+[[:alnum:]]*`)
	yearAndWeek = regexp.MustCompile(`^20\d\d-\d\d$`)
)

// BareCrawls lists, once each, what may be a crawl in text.
func BareCrawls(text string) (found []BareCrawl) {
	for _, run := range numberRun.FindAllString(text, -1) {
		crawl, ok := readBareCrawl(run)
		if ok && !slices.Contains(found, crawl) {
			found = append(found, crawl)
		}
	}
	return found
}

func readBareCrawl(text string) (BareCrawl, bool) {
	if !yearAndWeek.MatchString(text) {
		return BareCrawl{}, false
	}
	id := "CC-MAIN-" + text
	listed := slices.ContainsFunc(Crawls, func(c Crawl) bool { return c.ID == id })
	if !listed && id < Crawls[len(Crawls)-1].ID {
		return BareCrawl{}, false
	}

	end, ok := EndOfCrawl(id)
	year := number(text[2:4])
	week := number(text[5:])
	return BareCrawl{
		Text:      text,
		End:       end,
		Listed:    listed,
		Ambiguous: week <= 12 || week == year+1,
	}, ok
}
