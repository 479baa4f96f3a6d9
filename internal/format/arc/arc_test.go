package arc_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/format/arc"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const (
	version1 = "%s 0.0.0.0 20090102030405 text/plain; charset=x %d\n%s\n"
	version2 = "%s 0.0.0.0 20090102030405 text/plain 200 - - 0 a.arc %d\n%s\n"
	answer   = "HTTP/1.1 200 OK\r\n\r\nrules"
)

func entry(layout, url, block string) string { return fmt.Sprintf(layout, url, len(block), block) }

func read(text string, skip func()) (found []string, err error) {
	r := arc.NewReader(strings.NewReader(text))
	r.Skip = skip
	for {
		record, err := r.Next()
		if err == io.EOF {
			return found, nil
		}
		if err != nil {
			return nil, err
		}
		response := record.Response()
		body, _ := response.Body(100)
		summary := fmt.Sprintf("%d %s %s %d %s", record.Offset, record.URI, record.Date, response.Status, body)
		found = append(found, summary)
	}
}

func TestBothVersions(t *testing.T) {
	for _, layout := range []string{version1, version2} {
		// The first record's length may count the blank line after it.
		head := strings.TrimSuffix(entry(layout, "filedesc://a.arc", "1 0 Test\nURL IP-address\n\n"), "\n") +
			entry(layout, "dns:a.example", "a.example. IN A")
		empty := entry(layout, "http://a.example/a b", "HTTP/1.1 404 No\r\n\r\n")
		chunked := entry(layout, "http://b.example/",
			"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nrules\r\n0\r\n\r\n")
		Equal(t, layout, Must(read(head+empty+chunked, nil)), []string{
			fmt.Sprint(len(head+empty), " http://b.example/ 2009-01-02T03:04:05Z 200 rules"),
			fmt.Sprint(len(head), " http://a.example/a b 2009-01-02T03:04:05Z 404 "),
		})
	}
}

func TestCorruptRecords(t *testing.T) {
	good := entry(version1, "http://a.example/", answer)
	place := fmt.Sprint("offset ", len(good), ":")
	for cause, bad := range map[string]string{
		"does not start":  "some\nlines\n",
		"length is wrong": strings.Replace(good, "rules", "more rules", 1),
		"time":            strings.Replace(good, "200901", "200913", 1),
		"too long":        strings.Repeat("x", 200_000) + "\n",
	} {
		_, err := read(good+bad+good, nil)
		Fails(t, err, place, cause, "--skip-bad")

		skipped := 0
		Equal(t, cause+": read", len(Must(read(good+bad+good, func() { skipped++ }))), 2)
		Equal(t, cause+": skipped", skipped, 1)
	}
	for size := 1; size < len(good)-1; size++ {
		_, err := read(good+good[:size], nil)
		Fails(t, err, place, "ends inside")
	}
}

func FuzzReader(f *testing.F) {
	f.Add(entry(version1, "http://a.example/", answer) + entry(version2, "http://a.example/", answer))
	f.Fuzz(func(t *testing.T, text string) {
		_, err := read(text, func() {})
		Check(t, err)
	})
}
