package site

import (
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/archived"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

// A siteName is a normal host, and stands for its subdomains too.
type siteName string

var wellFormedHost = regexp.MustCompile(`^([\w-]+(\.[\w-]+)*|\[.+\])$`)

// parseSiteName takes a domain as people type or paste it.
func parseSiteName(typed string) (siteName, error) {
	bare := strings.Trim(strings.TrimSpace(typed), `<>"'`)
	bare = strings.TrimPrefix(strings.TrimPrefix(bare, "*."), ".")
	host := looseHost(bare)
	if !wellFormedHost.MatchString(host) {
		return "", errs.Usagef("%q is not a domain: give one, such as example.org, or the URL of one of its pages",
			typed)
	}
	return siteName(host), nil
}

// looseHost also finds the host of a URL that a run calls invalid, for its scheme or for lack of one. Such a page is
// in the corpus all the same. It returns "" if there is no host.
func looseHost(url string) string {
	origin, _, ok := weburl.Split(url)
	if ok {
		return weburl.Host(origin)
	}

	rest := strings.TrimSpace(url)
	if before, after, found := strings.Cut(rest, "//"); found && !strings.ContainsAny(before, "/?#") {
		rest = after
	}
	origin, _, ok = weburl.Split("https://" + rest)
	if !ok {
		return ""
	}
	return weburl.Host(origin)
}

func (s siteName) covers(host string) bool {
	below, ok := strings.CutSuffix(host, string(s))
	return ok && (below == "" || strings.HasSuffix(below, ".") && !weburl.IsAddress(host))
}

// coversOriginal reports whether a URL is an archived copy of one of the site's pages.
func (s siteName) coversOriginal(url string) bool {
	for _, original := range archived.Originals(archived.Page{URL: url}) {
		if s.covers(looseHost(original.URL)) {
			return true
		}
	}
	return false
}
