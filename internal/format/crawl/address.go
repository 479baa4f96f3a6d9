package crawl

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/warc"
)

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func isWebURL(text string) bool {
	return hasPrefixFold(text, "http://") || hasPrefixFold(text, "https://")
}

// isCrawlerLog reports whether a target is one under which wget or wpull writes of its whole run.
func isCrawlerLog(target string) bool {
	return strings.HasPrefix(target, "metadata://gnu.org/software/wget/") || target == "urn:X-wpull:log"
}

// innerURL matches a page's address in the target of what was made from the page. Its first group is a plain one, as
// in urn:text:https://a.example/ or youtube-dl:00001:https://a.example/. Its second is one that is escaped, as in
// urn:X-wpull:snapshot?url=https%3A//a.example/.
var innerURL = regexp.MustCompile(`(?i)[:=/](?:(https?://.*)|(https?%3A[^&]*))`)

// pageURL returns the address of the page whose content a record with that target holds.
func pageURL(target string) string {
	target = warc.TrimBrackets(target)
	if isWebURL(target) || hasPrefixFold(target, "ftp://") {
		return target
	}
	match := innerURL.FindStringSubmatch(target)
	if match == nil {
		return target
	}
	if match[1] != "" {
		return match[1]
	}
	unescaped, err := url.QueryUnescape(match[2])
	if err != nil {
		return target
	}
	return unescaped
}

// comparableURL removes what a browser's name for a page may have and the fetch of it lacks, or the reverse.
func comparableURL(address string) string {
	address, _, _ = strings.Cut(address, "#")
	_, rest, _ := strings.Cut(address, "://")
	if strings.IndexByte(rest, '/') == len(rest)-1 {
		return strings.TrimSuffix(address, "/")
	}
	return address
}
