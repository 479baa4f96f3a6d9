package crawl

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const (
	refusing = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nX-Robots-Tag: noai\r\n\r\nwords"
	silent   = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\nwords"
)

// evidenceOf returns, by record id, all that a row's verdict rests on: its addresses, its day, and any noai.
func evidenceOf(t *testing.T, file string) map[string]string {
	reader := Must(open(t, file, compress.None))
	defer reader.Close()
	Check(t, reader.Start(table.Plan{Columns: []string{"url", "date", "record_id"}, Lists: []int{0}}))

	grounds := map[string]string{}
	for {
		read, err := reader.Next()
		if err == io.EOF {
			return grounds
		}
		Check(t, err)
		columns := make([]table.Column, 3)
		rows := Must(read.Decode(columns))
		readings := read.(*batch).AppendReadings(nil)
		for row := range rows {
			day, _, _ := strings.Cut(columns[1].String(row), "T")
			words := slices.Concat(columns[0].Texts(row), []string{day})
			if len(readings) > 0 && readings[row].Page.NoAI("").Refuses() {
				words = append(words, "noai")
			}
			grounds[strings.Clone(columns[2].Text[row])] = strings.Join(words, " ")
		}
		read.Release()
	}
}

func TestACopyIsJudgedAsItsPageIs(t *testing.T) {
	pages := makeRecord("response 1 a Date=2020-01-01 Concurrent-To=named", refusing) +
		makeRecord("response 2 a Date=2024-01-01", silent) +
		makeRecord("conversion 3 - Target-URI=urn:text-1 Refers-To=1", "words")
	const first = "https://a.example/ 2020-01-01 noai"
	for _, c := range []struct{ line, want string }{
		{"conversion copy a Date=2024-01-01 Refers-To=1", first},
		{"conversion copy a Date=2020-06-01", first},
		{"conversion copy a Date=2023-06-01", "https://a.example/ 2024-01-01"},
		{"conversion copy - Target-URI=urn:text-2 Refers-To=1", first},
		{"conversion copy - Target-URI=urn:text-2 Refers-To=3", first},
		{"conversion copy b Refers-To=1", "https://b.example/ " + first},
		{"conversion copy b Date=2024-01-01 Refers-To=99 Refers-To-Date=2021-01-01", "https://b.example/ 2021-01-01"},
		{"resource named - Target-URI=urn:uuid:1", first},
		{"resource copy - Target-URI=file:///shot.png Concurrent-To=1", first},
		{"resource copy - Target-URI=urn:view:https://a.example/ Date=2020-01-03", first},
		{"resource copy - Target-URI=youtube-dl:00001:https://a.example/ Date=2020-01-01", first},
		{"resource copy - Target-URI=urn:X-wpull:snapshot?url=https%3A//a.example/ Date=2020-01-01", first},
		{"resource copy a Date=2020-01-01T00:00:09Z", first},
		{"resource copy a Date=2020-06-01", "https://a.example/ 2020-06-01"},
		{"revisit copy a Date=2021-01-01 Refers-To=1", "https://a.example/ 2021-01-01 noai"},
		{"revisit copy c Date=2021-01-01 Refers-To=99", "https://c.example/ 2021-01-01"},
	} {
		id := "<urn:x:" + strings.Fields(c.line)[1] + ">"
		Equal(t, c.line+", after", evidenceOf(t, pages+makeRecord(c.line, "words"))[id], c.want)
		Equal(t, c.line+", before", evidenceOf(t, makeRecord(c.line, "words")+pages)[id], c.want)
	}
}

func TestACopyMayBeFarFromItsPage(t *testing.T) {
	Bulky(t)
	filler := strings.Repeat(makeRecord("response 9 c", strings.Repeat("x", batchSize)), maxLookahead/batchSize+2)
	got := evidenceOf(t, makeRecord("metadata 1 - Target-URI=screenshot:https://a.example#top", "pixels")+filler+
		makeRecord("response 2 a Date=2020-01-01", refusing)+filler+
		makeRecord("conversion 3 - Target-URI=urn:text-1 Refers-To=2", "words"))
	Equal(t, "before", got["<urn:x:1>"], "https://a.example#top https://a.example/ 2020-01-01 noai")
	Equal(t, "after", got["<urn:x:3>"], "https://a.example/ 2020-01-01 noai")
}

func TestARecordMayEndWithoutLineEnds(t *testing.T) {
	whole := makeRecord("response 1 a", "text")
	bare := strings.TrimSuffix(whole, "\r\n\r\n")

	members := gzipped(bare) + gzipped(whole) + gzipped(bare)
	Equal(t, "members are copied", Must(filter(t, members, compress.Gzip, all)).Kept.String(), members)
	Equal(t, "plain text is closed", Must(filter(t, bare+whole, compress.None, all)).Kept.String(), whole+whole)
}

func TestACrawlersLogIsNotKept(t *testing.T) {
	page := makeRecord("response 1 a", "text")
	log := makeRecord("resource 2 - Target-URI=<metadata://gnu.org/software/wget/warc/wget.log>", "https://b.example/")
	got := Must(filter(t, page+log, compress.None, all))
	Equal(t, "kept", got.Kept.String(), page)
	Equal(t, "dropped", got.Dropped.String(), log)
}
