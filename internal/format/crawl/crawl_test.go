package crawl

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// makeRecord makes a record from a line such as "request 1 a Concurrent-To=2": its type, id, host and other fields.
func makeRecord(line, block string) string {
	words := strings.Fields(line)
	header := fmt.Sprintf("WARC/1.1\r\nWARC-Type: %s\r\nWARC-Record-ID: <urn:x:%s>\r\n", words[0], words[1])
	if words[2] != "-" {
		header += "WARC-Target-URI: https://" + words[2] + ".example/\r\n"
	}
	for _, field := range words[3:] {
		name, value, _ := strings.Cut(field, "=")
		if strings.HasSuffix(name, "-To") || strings.HasSuffix(name, "-ID") {
			value = "<urn:x:" + value + ">"
		}
		header += "WARC-" + name + ": " + value + "\r\n"
	}
	return fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s\r\n\r\n", header, len(block), block)
}

// gzipped makes a member that our own writer would not, so that a copy can be told from a new one.
func gzipped(text string) string {
	var data bytes.Buffer
	w := Must(gzip.NewWriterLevel(&data, gzip.NoCompression))
	w.Comment = "theirs"
	Must(io.WriteString(w, text))
	_ = w.Close()
	return data.String()
}

func gunzipped(data *bytes.Buffer) string {
	return string(Must(io.ReadAll(Must(gzip.NewReader(bytes.NewReader(data.Bytes()))))))
}

func open(t testing.TB, data string, codec compress.Codec) (*reader, error) {
	source := table.Source{Store: storage.New(storage.Options{}), File: Stored(t, data), Codec: codec}
	return newReader(t.Context(), source)
}

func filter(t testing.TB, data string, codec compress.Codec, keep Keep, columns ...string) (*Copied, error) {
	reader, err := open(t, data, codec)
	if err != nil {
		return nil, err
	}
	return Copy(t.Context(), reader, columns, true, keep)
}

func all(int) bool { return true }

// Each line starts with where its record belongs: + in kept, - in dropped, and = in both.
// A companion that is a row, for want of a page, has "row" after that.
var layouts = map[string]string{
	"Common Crawl": `= warcinfo 0 -
		- request 1 a
		- response 2 a Concurrent-To=1
		- metadata 3 a Concurrent-To=2
		+ request 4 b
		+ response 5 b Concurrent-To=4
		+ metadata 6 b Concurrent-To=5`,
	"interleaved, and one address twice": `- request 1 a Concurrent-To=4
		+ request 2 a Concurrent-To=3
		+ response 3 a
		- response 4 a
		+ metadata 5 - Refers-To=2
		- metadata 6 - Refers-To=1`,
	"without links": `+ request 1 a Date=2020-01-01
		- request 2 a Date=2021-01-01
		- request 3 a Date=2022-01-01
		+ request 4 b Concurrent-To=99
		- response 5 a Date=2021-01-01
		+ resource 6 a Date=2020-01-01
		+ conversion 7 b`,
	"of two pages, or of none": `+ response 1 a
		- metadata 2 a Concurrent-To=1 Concurrent-To=3
		- response 3 b
		- metadata 4 b Concurrent-To=1
		-row request 5 c
		+row metadata 8 d Refers-To=99
		- novelty 6 -
		+ novelty 7 a`,
	"revisits": `+ response 1 a
		- response 2 b
		+ revisit 3 a Refers-To=1
		- revisit 4 a Refers-To=2
		- request 5 a Concurrent-To=4
		- revisit 7 b Refers-To=1
		+ metadata 8 - Concurrent-To=1
		+ request 9 c
		+ revisit 10 c Refers-To=99`,
	"segments": `- response 1 a Segment-Number=1
		+ response 2 a Segment-Number=1
		- continuation 3 a Segment-Origin-ID=1
		+ continuation 4 a Segment-Origin-ID=2`,
	"no page": `= warcinfo 0 -
		+row request 1 a`,
}

// A layout is records, and where each belongs.
type layout struct {
	records, places []string
	marks           []bool
}

func newLayout(lines, block string) (l layout) {
	for line := range strings.Lines(lines) {
		place, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		place, isRow := strings.CutSuffix(place, "row")
		l.records = append(l.records, makeRecord(rest, block))
		l.places = append(l.places, place)
		if isRow || recordTypes[strings.Fields(rest)[0]].isPage() {
			l.marks = append(l.marks, place == "+")
		}
	}
	return l
}

func (l layout) keep(row int) bool { return l.marks[row] }

// join returns the records in any of the places, each as store gives it.
func (l layout) join(places string, store func(string) string) string {
	var file strings.Builder
	for i, record := range l.records {
		if strings.Contains(places, l.places[i]) {
			file.WriteString(store(record))
		}
	}
	return file.String()
}

func asText(record string) string { return record }

func TestCompanionsFollowTheirPage(t *testing.T) {
	for name, lines := range layouts {
		// The larger records are a batch each.
		for _, size := range []int{3, batchSize} {
			l := newLayout(lines, strings.Repeat("x", size))
			got := Must(filter(t, l.join("+-=", asText), compress.None, l.keep))
			Equal(t, name+": kept is right", got.Kept.String() == l.join("+=", asText), true)
			Equal(t, name+": dropped is right", got.Dropped.String() == l.join("-=", asText), true)
			Equal(t, name+": annotated", strings.Count(got.Annotated.String(), "WARC/1.1"), len(l.records))
		}
	}
}

func TestMembersAreCopied(t *testing.T) {
	l := newLayout(layouts["Common Crawl"], strings.Repeat("x", batchSize/3))
	padded := func(record string) string { return gzipped(record) + "\x00\x00" + gzipped("") }
	for _, store := range []func(string) string{gzipped, padded} {
		got := Must(filter(t, l.join("+-=", store), compress.Gzip, l.keep))
		Equal(t, "kept is right", got.Kept.String() == l.join("+=", gzipped), true)
		Equal(t, "dropped is right", got.Dropped.String() == l.join("-=", gzipped), true)
	}
}

func TestMembersMayEndAnywhere(t *testing.T) {
	l := newLayout(layouts["Common Crawl"], "text")
	text := l.join("+-=", asText)
	files := []string{text, gzipped(text)}
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var file, pending string
		for _, record := range l.records {
			cuts := []int{0, len(record), len(record), len(record) - 2, random.IntN(len(record))}
			at := cuts[random.IntN(len(cuts))]
			if at > 0 {
				file += gzipped(pending + record[:at])
				pending = ""
			}
			pending += record[at:]
		}
		files = append(files, file+gzipped(pending))
	}

	for i, file := range files {
		got := Must(filter(t, file, compress.Gzip, l.keep))
		Equal(t, fmt.Sprint("kept of file ", i), gunzipped(&got.Kept), l.join("+=", asText))
		Equal(t, fmt.Sprint("dropped of file ", i), gunzipped(&got.Dropped), l.join("-=", asText))
	}
}

// Records are written while the file is read, and a request that is out of its page's reach is a row.
func TestTheQueueIsBounded(t *testing.T) {
	filler := makeRecord("response 9 c", strings.Repeat("x", batchSize))
	early := makeRecord("request 1 a", "")
	file := early + strings.Repeat(filler, maxLookahead/batchSize+2) + makeRecord("response 2 a", "")
	reader := Must(open(t, file, compress.None))
	defer reader.Close()
	var rest bytes.Buffer
	Check(t, reader.Start(table.Plan{Outputs: []table.Output{{W: &rest, Dropped: true}}}))
	for {
		batch, err := reader.Next()
		if err == io.EOF {
			break
		}
		Check(t, batch.Select(0, marksOf(batch), false))
		Check(t, batch.Commit())
		batch.Release()
		Equal(t, "the queue is within its reach", reader.queue.weight < maxLookahead+2*batchSize, true)
	}
	Check(t, reader.Finish())
	Equal(t, "dropped", rest.String(), early)
}

// marksOf keeps the rows that are responses.
func marksOf(read table.Batch) (marks []bool) {
	b := read.(*batch)
	for _, at := range b.rows {
		marks = append(marks, b.records[at].recordType == response)
	}
	return marks
}

func TestColumns(t *testing.T) {
	file := makeRecord("response 1 - Target-URI=<https://a.example/> Date=2020-01-02T03:04:05.678Z Protocol=h2",
		"one") +
		makeRecord("resource 2 - Target-URI=urn:text:https://b.example/ Date=soon", "") +
		"WARC/1.0\nwarc-type: Conversion\nwarc-target-uri:\n https://c.example/\ncontent-length: 1\n\nx\n\n"
	got := Must(filter(t, file, compress.None, all, "url", "date", "record_id", "WARC-Protocol", blockColumn))
	Equal(t, "values", got.Values, [][]string{
		{"https://a.example/", "2020-01-02T03:04:05Z", "<urn:x:1>", "h2", "one"},
		{"https://b.example/", "<null>", "<urn:x:2>", "<null>", "<null>"},
		{"https://c.example/", "<null>", "<null>", "<null>", "x"},
	})
}

func TestAddedFieldsStayFields(t *testing.T) {
	Equal(t, "a value", string(appendField(nil, "a", "b\r\n\r\nc")), "a: b    c\r\n")

	reader := Must(open(t, "", compress.None))
	defer reader.Close()
	output := table.Output{W: io.Discard, Added: []table.Field{{Name: "my: keep"}}}
	Fails(t, reader.Start(table.Plan{Outputs: []table.Output{output}}), `"my: keep"`)
}

func TestFaultsNameTheirOffset(t *testing.T) {
	good := makeRecord("response 1 a", "some text")
	withLength := func(length string) string { return strings.Replace(good, "Length: 9", "Length: "+length, 1) }
	for bad, want := range map[string]string{
		"<html>":                             "does not start with WARC/",
		withLength("4"):                      "Content-Length is wrong",
		withLength("-9"):                     "valid Content-Length",
		withLength("900"):                    "ends inside",
		withLength("268435457"):              "limit of 256 MiB",
		withLength("9\r\nContent-Length: 2"): "two values of Content-Length",
		"WARC/1.1\r\n" + strings.Repeat("x", 2*maxHeader): "header is too long",
	} {
		_, err := filter(t, good+bad, compress.None, all)
		Fails(t, err, fmt.Sprintf("offset %d:", len(good)), want)
		_, err = filter(t, gzipped(good)+gzipped(bad), compress.Gzip, all)
		Fails(t, err, fmt.Sprintf("offset %d:", len(gzipped(good))), want)
		_, err = filter(t, gzipped(good+bad), compress.Gzip, all)
		Fails(t, err, fmt.Sprintf("offset %d after decompression", len(good)), want)
	}

	_, err := filter(t, good+makeRecord("continuation 2 a Segment-Origin-ID=7", ""), compress.None, all)
	Fails(t, err, fmt.Sprintf("offset %d ", len(good)), "continues")
	_, err = filter(t, gzipped(good)+strings.Replace(gzipped(good), "some", "same", 1), compress.Gzip, all)
	Fails(t, err, fmt.Sprintf("offset %d:", len(gzipped(good))), "checksum")
}

func TestEveryCutIsSeen(t *testing.T) {
	text := makeRecord("response 1 a", "some text")
	for codec, record := range map[compress.Codec]string{compress.None: text, compress.Gzip: gzipped(text)} {
		for size := 1; size < len(record); size++ {
			_, err := filter(t, record+record[:size], codec, all)
			Fails(t, err, fmt.Sprintf("offset %d:", len(record)))
		}
	}
}

// Whatever is read at all comes out whole when nothing is dropped, but for the records of no page.
func FuzzNothingIsLost(f *testing.F) {
	for _, lines := range layouts {
		l := newLayout(lines, "text")
		f.Add(l.join("+-=", asText))
		f.Add(l.join("+-=", gzipped))
	}
	f.Fuzz(func(t *testing.T, file string) {
		first, err := filter(t, file, compress.None, all, "url", blockColumn)
		if err != nil {
			return
		}
		// A last record with too few line ends passes for a cut.
		first.Kept.WriteString(strings.Repeat("\n", min(first.Kept.Len(), 1)))
		again := Must(filter(t, first.Kept.String(), compress.None, all, "url", blockColumn))
		Equal(t, "rows", again.Values, first.Values)
	})
}
