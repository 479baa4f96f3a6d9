package site

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	maxLetterFiles = 40
	// Of a file, a letter shows the first lines and those before each line that decided.
	firstLines, linesBefore = 100, 5
	maxDecidingLines        = 10
	maxLineBytes            = 200
)

// A letterFile is one text of a robots.txt, with the captures that had it.
type letterFile struct {
	Number int
	// SHA256 is empty if the site had no file.
	SHA256   string
	Captures []*letterCapture

	body     []byte
	deciding []int
}

type letterCapture struct {
	Time time.Time
	Hops []letterHop

	key captureKey
}

type letterHop struct {
	URL, Citation string
	Status        int
}

type letterLine struct {
	Number   int
	Text     string
	Deciding bool
	// Skipped counts the lines that are left out here. Such an entry has no other field.
	Skipped int
}

// letterFiles gathers the files that decided the rows of a letter.
type letterFiles struct{ list []*letterFile }

// findCapture returns the capture of an origin that a verdict names, or nil. It goes by the verdict's time,
// so captures that the index has gained since do not matter.
func findCapture(history *robotsindex.History, origin string, row *letterRow) *robotsindex.Capture {
	if !history.Load(robotsindex.NewOrigin(origin)) {
		return nil
	}
	for _, capture := range slices.Backward(history.All()) {
		if capture.Time == row.capturedAt.Unix() && capture.Status == row.status {
			return &capture
		}
	}
	return nil
}

// add returns the number of a capture's file, or 0 if the letter has no room for it.
func (f *letterFiles) add(
	history *robotsindex.History, origin string, capture *robotsindex.Capture, row *letterRow,
) int {
	found := &letterFile{Number: len(f.list) + 1}
	if capture.HasFile {
		body := history.Body(capture)
		found.SHA256 = storage.SumOf(body).SHA256
		found.body = robotstxt.Clip(body)
	}

	place := slices.IndexFunc(f.list, func(other *letterFile) bool { return other.SHA256 == found.SHA256 })
	switch {
	case place >= 0:
		found = f.list[place]
	case len(f.list) == maxLetterFiles:
		return 0
	default:
		f.list = append(f.list, found)
	}

	key := captureKey{origin, capture.Time}
	if !slices.ContainsFunc(found.Captures, func(other *letterCapture) bool { return other.key == key }) {
		cited := &letterCapture{Time: row.capturedAt, key: key}
		for _, hop := range history.Chain(capture) {
			cited.Hops = append(cited.Hops, letterHop{URL: hop.URL, Status: hop.Status, Citation: cite(hop)})
		}
		found.Captures = append(found.Captures, cited)
	}
	if row.quotesRobots() && len(found.deciding) < maxDecidingLines && !slices.Contains(found.deciding, row.line) {
		found.deciding = append(found.deciding, row.line)
	}
	return found.Number
}

// cite says where a fetch was read from. It leaves out the folders of a source that is not public.
func cite(hop robotsindex.Hop) string {
	if hop.Source == "" {
		return ""
	}

	name := storage.Public(hop.Source)
	_, inCrawl, isCrawl := strings.Cut(name, "crawl-data/CC-")
	switch {
	case isCrawl:
		name = "Common Crawl, crawl-data/CC-" + inCrawl
	case !strings.HasPrefix(name, "https://") && !strings.HasPrefix(name, "http://"):
		name = path.Base(filepath.ToSlash(name))
	}

	place := sources.PlaceName(hop.Source)
	if place == "file" {
		return name
	}
	return name + ", " + place + " " + strconv.FormatInt(hop.Place, 10)
}

// Lines gives the part of the file that a letter shows.
func (f *letterFile) Lines() (lines []letterLine) {
	for number, text := range robotstxt.Lines(string(f.body)) {
		leadsUp := func(deciding int) bool { return deciding-linesBefore <= number && number <= deciding }
		switch {
		case number <= firstLines || slices.ContainsFunc(f.deciding, leadsUp):
			text = humanize.Cut(humanize.Line(strings.ReplaceAll(text, "\t", " ")), maxLineBytes)
			lines = append(lines, letterLine{Number: number, Text: text, Deciding: slices.Contains(f.deciding, number)})
		case lines[len(lines)-1].Skipped > 0:
			lines[len(lines)-1].Skipped++
		default:
			lines = append(lines, letterLine{Skipped: 1})
		}
	}
	return lines
}
