package sources

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

func TestBareCrawlInAPath(t *testing.T) {
	for name, want := range map[string]string{
		"/d/2023-14/a.jsonl":                      "2023-04-02T13:50:54Z",
		"/d/2023-07/snapshot=2023-14/a.jsonl":     "2023-04-02T13:50:54Z",
		"/d/2023-14/part-2023-14.jsonl":           "2023-04-02T13:50:54Z",
		"/d/2023-40/CC-MAIN-2023-14/a.jsonl":      "2023-04-02T13:50:54Z",
		"/d/2023-06/0000/en_head.signals.json.gz": "2023-02-09T14:25:10Z",
		"/d/2031-14/a.jsonl":                      "2031-04-20T23:59:59Z",
	} {
		Equal(t, name, timeparse.Format(Must(endOfCrawlInPath(name))), want)
	}

	for name, cause := range map[string]string{
		"/d/2023-06/a.jsonl":         "2023-06 in the path may be a date",
		"/d/2031-06/a.jsonl":         "2031-06 in the path may be a date",
		"/d/2025-26/a.jsonl":         "2025-26 in the path may be a date",
		"/d/2023-14/2023-40/a.jsonl": "both 2023-14 and 2023-40",
		"/d/2023-07/a.jsonl":         "no crawl",
		"/d/2023-24/a.jsonl":         "no crawl",
		"/d/2031-54/a.jsonl":         "no crawl",
		"/d/2023-14-01/a.jsonl":      "no crawl",
		"/d/01-2023-14/a.jsonl":      "no crawl",
		"/d/f2023-14ab/a.jsonl":      "no crawl",
	} {
		_, err := endOfCrawlInPath(name)
		Fails(t, err, cause)
	}
}

func TestOnlySnapshotIDVouchesForAMonth(t *testing.T) {
	Equal(t, "vouched", timeparse.Format(newCrawlEnds("metadata.snapshot_id").of("2023-06")), "2023-02-09T14:25:10Z")
	Equal(t, "no crawl", newCrawlEnds("snapshot_id").of("2023-07"), 0)
	Equal(t, "not published", newCrawlEnds("snapshot_id").of("2031-07"), 0)
	Equal(t, "a month", newCrawlEnds("dump").of("2023-06"), 0)
	Equal(t, "no month", timeparse.Format(newCrawlEnds("dump").of("2023-14")), "2023-04-02T13:50:54Z")
}
