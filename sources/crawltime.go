package sources

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// snapshotID is RedPajama's name for the crawl. Its files of quality signals have it below metadata.
const snapshotID = "snapshot_id"

var (
	// redPajamaShard is how RedPajama names the files in a crawl's folder.
	redPajamaShard = regexp.MustCompile(`(\d{4}-\d\d)/(?:\d{4}/)?[a-z]{2}_(?:head|middle|tail)[._][^/]*$`)

	errNoCrawl = errors.New("there is no dump, snapshot or snapshot_id column, " +
		"and no crawl such as CC-MAIN-2023-14 in the path, for --time-from-crawl: " +
		"give --assume-time, or a policy with time: latest")
)

// endOfCrawlIn returns the end of the one crawl that a path or a value names, or else why there is none.
// If isCrawl is set, something else shows that a published id is no month.
func endOfCrawlIn(text string, isCrawl bool) (int64, error) {
	end, ok := timeparse.EndOfCrawl(text)
	if ok {
		return end, nil
	}

	const remedy = "write the crawl as CC-MAIN-YYYY-WW, or give --assume-time"
	bare := timeparse.BareCrawls(text)
	switch {
	case len(bare) == 0:
		return 0, errNoCrawl
	case len(bare) > 1:
		return 0, fmt.Errorf("both %s and %s in the path may be the crawl: "+remedy,
			bare[0].Text, bare[1].Text)
	case !bare[0].Ambiguous || isCrawl && bare[0].Listed:
		return bare[0].End, nil
	}
	return 0, fmt.Errorf("%s in the path may be a date or a crawl: "+remedy, bare[0].Text)
}

// endOfCrawlInPath is endOfCrawlIn for a file's whole name.
func endOfCrawlInPath(name string) (int64, error) {
	end, err := endOfCrawlIn(name, false)
	shard := redPajamaShard.FindStringSubmatch(name)
	if err != nil && shard != nil {
		return endOfCrawlIn(shard[1], true)
	}
	return end, err
}

// crawlEnds remembers what the values of a column say.
type crawlEnds struct {
	known        map[string]int64
	isSnapshotID bool
}

func newCrawlEnds(column string) crawlEnds {
	key := column[strings.LastIndexByte(column, '.')+1:]
	return crawlEnds{known: map[string]int64{}, isSnapshotID: sameWords(key, snapshotID)}
}

// of returns 0 for a value that does not clearly name a crawl.
func (e crawlEnds) of(value string) int64 {
	end, known := e.known[value]
	if !known {
		end, _ = endOfCrawlIn(value, e.isSnapshotID)
		e.known[value] = end
	}
	return end
}
