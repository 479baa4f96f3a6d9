package archived

import (
	"strings"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

const (
	archive = "https://web.archive.org/web/"
	whole   = archive + "20240305060708/"
)

var retrieved = time.Date(2026, 11, 10, 0, 0, 0, 0, time.UTC).Unix()

func urlsOf(url string) string {
	var urls []string
	for _, page := range Originals(Page{URL: url, Time: Time{Seconds: retrieved, Known: true}}) {
		urls = append(urls, page.URL)
	}
	return strings.Join(urls, " ")
}

func TestSpellings(t *testing.T) {
	const page = "https://a.example/p?q=1"
	for _, url := range []string{
		whole + page,
		whole + page + "#top",
		whole + "/" + page,
		whole + "https:/a.example/p?q=1",
		whole + "https:///a.example/p?q=1",
		whole + "a.example/p?q=1",
		whole + "//a.example/p?q=1",
		whole + "https%3A//a.example/p?q=1",
		whole + "https%3a%2f%2Fa.example%2Fp%3Fq%3D1",
		archive + "20240305060708id_/" + page,
		archive + "2024im_/" + page,
		archive + "2if_id_/" + page,
		archive + "id_/" + page,
		archive + page,
		archive + "a.example/p?q=1",
		"http://web.archive.org/web/2024/" + page,
		" HTTP://Web.Archive.org.:80//web/2024/" + page + "\n",
		"web.archive.org/web/2024/" + page,
		"//web.archive.org/web/2024/" + page,
		"https://web.archive.org/2024/" + page,
		"https://wayback.archive.org/web/2024/" + page,
		"https://archive.org/web/2024/" + page,
	} {
		Equal(t, url, urlsOf(url), page)
	}

	for url, want := range map[string]string{
		whole + "http:/a.example":            "http://a.example",
		whole + "a.example:80/%2F":           "http://a.example:80/%2F",
		whole + "http%3A%2F%2Fa.example%2F%": "http://a.example/%",
		archive + "163.com/p":                "https://163.com/p",
		whole + page + "&u=" + whole + page:  page + "&u=" + whole + page,
		whole + archive + "2020/" + page:     archive + "2020/" + page + " " + page,
	} {
		Equal(t, url, urlsOf(url), want)
	}
}

func TestWhatIsNoCopy(t *testing.T) {
	const page = "https://a.example/"
	for _, url := range []string{
		"", "nonsense", page, archive, whole, whole + "http://",
		whole + "ftp://a.example/", whole + "mailto:b@a.example",
		archive + "*/" + page, archive + "2024*/" + page, archive + "timemap/link/" + page,
		"https://web.archive.org/save/" + page, "https://web.archive.org/robots.txt", "https://archive.org/web/web.php",
		"https://notarchive.org/web/2024/" + page, "https://web.archive.org.example/web/2024/" + page,
		page + whole + page,
	} {
		Equal(t, url, urlsOf(url), "")
	}
}

func TestTimes(t *testing.T) {
	own, assumed, none := Time{Known: true}, Time{Known: true, Assumed: true}, Time{}
	for _, c := range []struct {
		timestamp string
		row       Time
		want      string
		timing    Time
	}{
		{"20240305060708", own, "2024-03-05T06:07:08Z", own},
		{"20240305060708123", none, "2024-03-05T06:07:08Z", own},
		{"2024030506", own, "2024-03-05T06:59:59Z", assumed},
		{"20240305", own, "2024-03-05T23:59:59Z", assumed},
		{"202402", own, "2024-02-29T23:59:59Z", assumed},
		{"20240231000000", own, "2024-02-29T23:59:59Z", assumed},
		{"20240000000000", own, "2024-12-31T23:59:59Z", assumed},
		{"2026", own, "2026-11-10T00:00:00Z", assumed},
		{"2026", none, "2026-12-31T23:59:59Z", assumed},
		{"2", own, "2026-11-10T00:00:00Z", assumed},
		{"1000", assumed, "2026-11-10T00:00:00Z", assumed},
		{"2", none, "1970-01-01T00:00:00Z", none},
	} {
		c.row.Seconds = retrieved
		original := Originals(Page{archive + c.timestamp + "/a.example", c.row})[0]
		Equal(t, c.timestamp, timeparse.Format(original.Time.Seconds), c.want)
		original.Time.Seconds = 0
		Equal(t, c.timestamp+": the timing", original.Time, c.timing)
	}
}

// A trap for crawlers can wrap a page any number of times, and that must not hide it.
func TestTheInnermostIsFoundAtAnyDepth(t *testing.T) {
	const page = "https://a.example/p"
	for _, depth := range []int{maxDepth - 1, maxDepth, maxDepth + 1, 10_000} {
		originals := Originals(Page{URL: strings.Repeat(whole, depth) + page})
		Equal(t, "the pages", len(originals), min(depth, maxDepth))
		Equal(t, "the last", originals[len(originals)-1].URL, page)
	}
}

func FuzzOriginals(f *testing.F) {
	f.Add(whole + archive + "2id_/http%3A%2F%2Fa.example%2F")
	f.Add("web.archive.org/2024/a.example:80")
	f.Fuzz(func(t *testing.T, url string) {
		origin, _, _ := weburl.Split(url)
		for _, original := range Originals(Page{URL: url}) {
			if _, _, ok := weburl.Split(original.URL); !ok || !MayBeCopy(origin) {
				t.Fatalf("%q gives %q", url, original.URL)
			}
		}
	})
}
