package sources_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/sources"
)

const robotsURL = "https://a.example/robots.txt"

func snapshotLine(at, more string) string {
	return fmt.Sprintf(`{"url":%q,"fetched_at":%q,%s}`+"\n", robotsURL, at, more)
}

func TestStatusUnderAnotherName(t *testing.T) {
	want := []string{robotsURL + " 2026-11-10T00:00:00Z 503 <none>"}
	for _, name := range []string{"status_code", "HTTP Status", "statusCode", "fetch_status"} {
		text := "url,fetched_at," + name + ",body\n" + robotsURL + ",2026-11-10,503,Unavailable\n"
		Equal(t, name, Must(captures(t, "a.csv", text, sources.CaptureOptions{})), want)
		text = snapshotLine("2026-11-10", `"`+name+`":503,"body":"Unavailable"`)
		Equal(t, name, Must(captures(t, "a.jsonl", text, sources.CaptureOptions{})), want)
	}
	for more, name := range map[string]string{`"code":503`: "code", `"response":{"status":503}`: "response.status"} {
		_, err := captures(t, "a.jsonl", snapshotLine("2026-11-10", more+`,"body":"x"`), sources.CaptureOptions{})
		Fails(t, err, name, "rename it to status")
	}
}

func TestBodyThatIsNotText(t *testing.T) {
	first := snapshotLine("2026-11-01", `"body":"[\"text\"]"`)
	for _, body := range []string{`["User-agent: *","Disallow: /"]`, `{"text":"x"}`, `5`, `false`} {
		text := first + snapshotLine("2026-11-10", `"body":`+body)
		_, err := captures(t, "a.jsonl", text, sources.CaptureOptions{})
		Fails(t, err, "line 2", "not a list, an object or a number")
		held := Must(captures(t, "a.jsonl", text, sources.CaptureOptions{SkipBad: true}))
		Equal(t, body, held, []string{robotsURL + ` 2026-11-01T00:00:00Z 200 ["text"]`})
	}
	for _, body := range []string{`['User-agent: *', 'Disallow: /']`, `b'# x'`, `User-agent: *\nDisallow: /`} {
		text := "url\tfetched_at\tbody\n" + robotsURL + "\t2026-11-10\t" + body + "\n"
		_, err := captures(t, "a.tsv", text, sources.CaptureOptions{})
		Fails(t, err, "line 2", "printed")
	}
}

func TestBodyInBase64(t *testing.T) {
	for _, file := range []string{"User-Agent: *\nDisallow: /\n", `[{"tdm-reservation":1}]`, "\x1f\x8b\x08\x00"} {
		body := base64.StdEncoding.EncodeToString([]byte(file))
		for name, text := range map[string]string{
			"a.jsonl": snapshotLine("2026-11-10", `"body":"`+body+`"`),
			"a.csv":   "url,fetched_at,body\n" + robotsURL + ",2026-11-10,\"" + body[:4] + "\n" + body[4:] + "\"\n",
		} {
			_, err := captures(t, name, text, sources.CaptureOptions{})
			Fails(t, err, "base64")
		}
	}

	// A word can be valid base64 by chance.
	held := Must(captures(t, "a.jsonl", snapshotLine("2026-11-10", `"body":"test"`), sources.CaptureOptions{}))
	Equal(t, "a word", held, []string{robotsURL + " 2026-11-10T00:00:00Z 200 test"})
}

func TestTwoFilesOfOneDate(t *testing.T) {
	pair := func(first, second, more string) string {
		return snapshotLine(first, `"body":"# a"`) + snapshotLine(second, more)
	}
	const other = `"body":"# b"`
	for _, date := range []string{"2026-11-20", "20261120", "20 Nov 2026"} {
		_, err := captures(t, "a.jsonl", pair("2026-11-20", date, other), sources.CaptureOptions{SkipBad: true})
		Fails(t, err, "line 2", "two different files on one date")
	}
	byHost := "domain,content\na.example,# a\nA.example,# b\n"
	_, err := captures(t, "a.csv", byHost, sources.CaptureOptions{FetchedAt: "2026-11-20"})
	Fails(t, err, "line 3", "two different files on one date")

	for _, text := range []string{
		pair("2026-11-20", "2026-11-21", other),
		pair("2026-11-20", "2026-11-20", `"body":"# a"`),
		pair("2026-11-20", "2026-11-20", other+`,"status":503`),
		pair("2026-11-20T00:00:00Z", "2026-11-20T00:00:00Z", other),
	} {
		Must(captures(t, "a.jsonl", text, sources.CaptureOptions{}))
	}
}

func responseAt(date string) string {
	const block = "HTTP/1.1 200 OK\r\n\r\n# a"
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: %s\r\nWARC-Date: %s\r\n"+
		"Content-Type: application/http\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", robotsURL, date, len(block), block)
}

func TestCaptureFromTheFuture(t *testing.T) {
	soon := time.Now().Add(23 * time.Hour).UTC().Format(time.RFC3339)
	late := time.Now().Add(25 * time.Hour).UTC().Format(time.RFC3339)
	for rel, text := range map[string]string{
		"a.jsonl": snapshotLine(soon, `"body":"# a"`) + snapshotLine(late, `"body":""`),
		"a.warc":  responseAt(soon) + responseAt(late),
	} {
		_, err := captures(t, rel, text, sources.CaptureOptions{})
		Fails(t, err, late, "future", "--skip-bad")
		held := Must(captures(t, rel, text, sources.CaptureOptions{SkipBad: true}))
		Equal(t, rel, held, []string{robotsURL + " " + soon + " 200 # a"})
	}
	_, err := captures(t, "a.example.txt", "", sources.CaptureOptions{FetchedAt: late, SkipBad: true})
	Fails(t, err, "--fetched-at", "future")
}

func TestCommonCrawlIsClamped(t *testing.T) {
	const of2016 = "CC-MAIN-20160823195812-00000-ip-10-153-172-175.ec2.internal.warc"
	for _, c := range []struct{ rel, stated, want string }{
		{of2016, "2962-01-01T00:00:00Z", "2016-09-01T07:28:38Z"},
		{of2016, "1970-01-01T00:00:00Z", "2016-08-23T20:56:23Z"},
		{of2016, "2016-08-25T00:00:00Z", "2016-08-25T00:00:00Z"},
		{"CC-MAIN-2016-40/segments/1/robotstxt/a.warc", "2020-01-01T00:00:00Z", "2016-10-02T00:13:21Z"},
		{"CC-MAIN-20240221000000-20240221030000-00000.warc", "2962-01-01T00:00:00Z", "2024-02-21T03:00:00Z"},
		{"CC-MAIN-2016-40/our-own.warc", "2020-01-01T00:00:00Z", "2020-01-01T00:00:00Z"},
	} {
		held := Must(captures(t, c.rel, responseAt(c.stated), sources.CaptureOptions{}))
		Equal(t, c.rel, strings.Fields(held[0])[1], c.want)
	}
}

// PostgreSQL, MySQL and SQLite each print bytes in their own way.
func TestBodyInHexadecimal(t *testing.T) {
	digits := hex.EncodeToString([]byte("User-Agent: *\nDisallow: /\n"))
	for _, body := range []string{digits, `\x` + digits, `\\x` + digits, "0x" + digits, "X'" + digits + "'"} {
		text := "url,fetched_at,body\n" + robotsURL + ",2026-11-10," + body + "\n"
		_, err := captures(t, "a.csv", text, sources.CaptureOptions{})
		Fails(t, err, "hexadecimal")
	}
}
