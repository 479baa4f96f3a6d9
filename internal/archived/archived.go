// Package archived finds the page of which a URL of the Wayback Machine is a copy.
//
// The archive's scheme may be missing, and on web.archive.org also /web or the timestamp. Modifiers such as id_ are
// passed over. An original without a scheme is https, or http on port 80. Of copies of copies, the first seven and the
// innermost are found. Lists such as /web/*/URL, and other archives, are not unwrapped.
//
// A timestamp of 14 digits is the original's time. A shorter or impossible one means the end of the period that it
// names, or the row's time if that is earlier or there is no year. Such a time counts as assumed.
package archived

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/weburl"
)

const (
	domain   = "archive.org"
	mainHost = "web." + domain

	// maxDepth bounds the pages that one URL gives.
	maxDepth = 8
)

// A Page is a URL, and the time of its retrieval.
type Page struct {
	URL  string
	Time Time
}

// Time is in seconds since 1970, if it is known. It is assumed where it is only the latest that can be true.
type Time struct {
	Seconds int64
	Known   bool
	Assumed bool
}

// MayBeCopy rules out nearly every URL by its normal origin, which is empty for an invalid URL.
func MayBeCopy(origin string) bool {
	return origin == "" || strings.HasSuffix(origin, domain)
}

// Originals returns the page of which this one is a copy, then the one of which that is a copy, and so on.
// It returns nil for a page that is no copy. Of too many, it leaves out those just before the innermost.
func Originals(page Page) []Page {
	var originals []Page
	for depth := 1; depth <= maxDepth; depth++ {
		original, ok := originalOf(page)
		if !ok {
			break
		}
		if depth == maxDepth {
			original = innermost(original)
		}
		originals = append(originals, original)
		page = original
	}
	return originals
}

// innermost skips any number of copies in one step.
func innermost(page Page) Page {
	last := strings.LastIndex(page.URL, domain+"/")
	if _, isCopy := originalOf(page); !isCopy || last < 0 {
		return page
	}

	lastCopy := page
	lastCopy.URL = "web." + page.URL[last:]
	if original, ok := originalOf(lastCopy); ok {
		return original
	}
	return page
}

// replayPath matches what stands before the original: /web, and a timestamp with modifiers such as id_.
var replayPath = regexp.MustCompile(`^(/+web)?(/+(\d*)(?:[a-zA-Z]{2}_)*)?/+`)

func originalOf(page Page) (Page, bool) {
	origin, path, ok := weburl.Split(page.URL)
	if !ok {
		origin, path, ok = weburl.Split(withScheme(strings.TrimSpace(page.URL)))
	}
	if !ok || !MayBeCopy(origin) {
		return Page{}, false
	}

	parts := replayPath.FindStringSubmatch(path)
	if parts == nil || !replays(weburl.Host(origin), parts[1] != "", parts[3] != "") {
		return Page{}, false
	}

	original := Page{URL: withScheme(path[len(parts[0]):])}
	original.Time = timeOf(parts[3], page.Time)
	_, _, ok = weburl.Split(original.URL)
	return original, ok
}

// replays is stricter with the archive's other hosts, which have pages of their own below /web.
func replays(host string, hasWeb, hasTimestamp bool) bool {
	if host == mainHost {
		return hasWeb || hasTimestamp
	}
	return hasWeb && hasTimestamp && (host == domain || strings.HasSuffix(host, "."+domain))
}

// webScheme matches http or https, however many slashes are left of it, and whether or not it is escaped.
var webScheme = regexp.MustCompile(`^(?i)(https?)(?::|%3A)(?:/+|((?:%2F)+))`)

// withScheme mends the start of a URL. It returns "" if that is neither a scheme of the web nor a host.
func withScheme(raw string) string {
	if parts := webScheme.FindStringSubmatch(raw); parts != nil {
		rest := raw[len(parts[0]):]
		if parts[2] != "" { // all of it is escaped
			unescaped, _ := url.PathUnescape(rest)
			rest = cmp.Or(unescaped, strings.Replace(rest, "%2F", "/", 1))
		}
		return parts[1] + "://" + rest
	}

	raw = strings.TrimPrefix(raw, "//")
	host := raw[:strings.IndexAny(raw+"/", "/?#")]
	switch {
	case !strings.Contains(host, ".") || strings.ContainsAny(host, "@*"):
		return ""
	case strings.HasSuffix(host, ":80"):
		return "http://" + raw
	}
	return "https://" + raw
}

const (
	timestampLayout = "20060102150405"
	// firstYear is before that of any copy. People write smaller numbers to ask for the oldest one.
	firstYear = 1990
)

// periods has the length of time that a timestamp of so many digits stands for, the shortest first.
var periods = []struct {
	digits        int
	years, months int
	rest          time.Duration
}{
	{digits: 14, rest: time.Second},
	{digits: 12, rest: time.Minute},
	{digits: 10, rest: time.Hour},
	{digits: 8, rest: 24 * time.Hour},
	{digits: 6, months: 1},
	{digits: 4, years: 1},
}

// timeOf gives the time of a copy's original. Only a whole timestamp tells it. Otherwise it is assumed to be as late
// as it can be: the end of the period that the timestamp names, but no later than the retrieval of the copy.
func timeOf(timestamp string, of Time) Time {
	for _, period := range periods {
		if len(timestamp) < period.digits {
			continue
		}
		start, err := time.Parse(timestampLayout[:period.digits], timestamp[:period.digits])
		if err != nil || start.Year() < firstYear {
			continue
		}

		end := start.AddDate(period.years, period.months, 0).Add(period.rest).Unix() - 1
		if period.digits == len(timestampLayout) {
			return Time{Seconds: end, Known: true}
		}
		if of.Known {
			end = min(end, of.Seconds)
		}
		return Time{Seconds: end, Known: true, Assumed: true}
	}

	if !of.Known {
		return Time{}
	}
	return Time{Seconds: of.Seconds, Known: true, Assumed: true}
}
