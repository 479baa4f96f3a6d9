package sources

// This file finds two different files of one origin and date, in a table that does not say which came later.

import (
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// A datedFile is a row that holds a file, and has a date without a time.
type datedFile struct {
	row  int
	key  uint64 // the hash of its address and date
	body uint64 // the hash of the file
}

// lacksTimeOfDay is given the time that was read for a row.
func (t *snapshotTable) lacksTimeOfDay(b *snapshotBatch, row int, seconds int64) bool {
	if seconds%timeparse.Day != 0 {
		return false
	}
	// Only a bare date reads otherwise at the end of its day.
	late := t.options.parser
	late.EndOfDay = true
	if t.time != absent {
		if end, err := readTime(late, &b.columns[t.time], row); err == nil {
			return end != seconds
		}
	}
	end, _ := late.Parse(t.options.FetchedAt) // the row took its time from it
	return end != seconds
}

func (t *snapshotTable) newDatedFile(row int, record *robotsindex.Record, body string) datedFile {
	url := strings.TrimSpace(record.URL)
	if t.byHost {
		url = "https://" + addressForHost(url)
	}
	origin, path, _ := weburl.Split(url) // the chunk has taken it
	return datedFile{
		row:  row,
		key:  xxh3.HashStringSeed(origin+path, uint64(record.Time)),
		body: xxh3.HashString(body),
	}
}

// checkDates is called in the order of the rows. Skipping one of two files would be a guess, so SkipBad does not.
func (t *snapshotTable) checkDates(batch table.Batch, addresses []string, files []datedFile) error {
	for _, file := range files {
		earlier, seen := t.bodyByDate[file.key]
		if seen && earlier != file.body {
			return fmt.Errorf("%s %d: %.200q has two different files on one date, "+
				"and no time tells which is the later: give fetched_at its time of day, or remove one of the rows",
				PlaceName(t.file.Rel), batch.Place(file.row), addresses[file.row])
		}
		t.bodyByDate[file.key] = file.body
	}
	return nil
}
