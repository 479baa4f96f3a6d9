package cc

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotstxt"
)

const robotsPath = "/robots.txt"

// addressKey is the same for all spellings that an index of captures takes for one address.
func addressKey(origin, path string) uint64 {
	return xxh3.HashString(origin + string(robotstxt.NewPath(path)))
}

// urlKey returns 0 for an invalid URL.
func urlKey(url string) uint64 {
	origin, path, ok := weburl.Split(url)
	if !ok {
		return 0
	}
	return addressKey(origin, path)
}

var (
	wwwLabel = regexp.MustCompile(`^www\d*$`)
	// numberLabel ends a host that the index may have taken for an IP address and spelled anew.
	numberLabel = regexp.MustCompile(`^(0x[0-9a-f]*|\d+)$`)
)

// surtPrefixes returns the ways in which the url_surtkey of an origin's addresses
// may begin, such as "com,example)". Where that is in doubt, it returns the empty prefix.
func surtPrefixes(origin string) []string {
	host := weburl.Host(origin)
	end := ")"
	if !strings.HasSuffix(origin, "//"+host) {
		end = ":"
	}
	labels := strings.Split(host, ".")
	backwards := slices.Clone(labels)
	slices.Reverse(backwards)

	address, err := netip.ParseAddr(host)
	if err == nil && address.Is4() {
		return withEnd(end, strings.Join(backwards, ","), strings.Join(labels, ","), host)
	}
	if host[0] == '[' || slices.Contains(labels, "") || numberLabel.MatchString(backwards[0]) {
		return []string{""}
	}

	// Canonicalizers differ in how many leading www labels they drop.
	hosts := []string{strings.Join(backwards, ",")}
	for len(backwards) > 1 && wwwLabel.MatchString(backwards[len(backwards)-1]) {
		backwards = backwards[:len(backwards)-1]
		hosts = append(hosts, strings.Join(backwards, ","))
	}
	return withEnd(end, hosts...)
}

// withEnd allows for a port that the key leaves out.
func withEnd(end string, hosts ...string) []string {
	var prefixes []string
	for _, host := range hosts {
		prefixes = append(prefixes, host+")")
		if end != ")" {
			prefixes = append(prefixes, host+end)
		}
	}
	return prefixes
}

// siteKey is the same for an origin and its twins.
func siteKey(origin string) uint64 { return xxh3.HashString(weburl.Site(origin)) }

// hostOf returns an origin's host and port, without the www that its twin lacks.
func hostOf(origin string) string {
	_, host, _ := strings.Cut(origin, "://")
	return strings.TrimPrefix(host, "www.")
}

var robotsPathKey = robotstxt.NewPath(robotsPath)

func isRobotsPath(path string) bool {
	return path == robotsPath || robotstxt.NewPath(path) == robotsPathKey
}
