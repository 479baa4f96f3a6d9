package timeparse

import "testing"

// The docs promise that the estimate is late enough for every crawl since 2015.
func TestEstimateErrsLate(t *testing.T) {
	for _, c := range Crawls {
		m := crawlID.FindStringSubmatch(c.ID)
		if year := number(m[1]); year >= 2015 && estimateEnd(year, number(m[2])) < c.Last {
			t.Errorf("%s ended at %s, after its estimate", c.ID, Format(c.Last))
		}
	}
}
