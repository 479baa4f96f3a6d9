// Package weburl splits crawled URLs into origin and path. It accepts what
// crawlers fetch, such as a stray percent sign, which net/url refuses.
package weburl

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// plainHost marks the bytes of a host that is already in its normal form.
var plainHost = func() (table [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyz0123456789-._") {
		table[c] = true
	}
	return table
}()

// Split returns a URL's normal origin, and its path and query as written. The
// results may share raw's memory. Only http and https URLs are ok.
func Split(raw string) (origin, path string, ok bool) {
	start := 0
	if strings.HasPrefix(raw, "https://") {
		start = len("https://")
	} else if strings.HasPrefix(raw, "http://") {
		start = len("http://")
	}
	if start == 0 || len(raw) < shortestScanned {
		return splitAny(raw)
	}

	end, hasFragment := scan(raw, start)
	for end < len(raw) && plainHost[raw[end]] {
		end++
	}
	if end == start || end == len(raw) || raw[end] != '/' || raw[end-1] == '.' ||
		end-start > maxHost || raw[len(raw)-1]-'!' > '~'-'!' {
		return splitAny(raw)
	}

	path = raw[end:]
	if hasFragment {
		path, _, _ = strings.Cut(path, "#")
	}
	return raw[:end], path, true
}

// shortestScanned is the length that scan needs.
const shortestScanned = 16

// maxHost is the longest name that DNS can carry.
const maxHost = 253

func splitAny(raw string) (origin, path string, ok bool) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(raw), "://")
	scheme = strings.ToLower(scheme)
	if scheme != "http" && scheme != "https" {
		return "", "", false
	}
	authority, _, _ := strings.Cut(rest, "#")
	if i := strings.IndexAny(authority, "/?"); i >= 0 {
		path = authority[i:]
		authority = authority[:i]
	}
	authority = authority[strings.LastIndexByte(authority, '@')+1:]
	host, port := cutPort(authority)
	host, ok = NormalHost(host)
	if !ok {
		return "", "", false
	}
	origin = scheme + "://" + host
	if port != "" {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return "", "", false
		}
		if scheme == "http" && n != 80 || scheme == "https" && n != 443 {
			origin += ":" + strconv.FormatUint(n, 10)
		}
	}
	return origin, path, true
}

func cutPort(authority string) (host, port string) {
	if i := strings.LastIndexByte(authority, ':'); i >= 0 && !strings.HasSuffix(authority, "]") {
		return authority[:i], authority[i+1:]
	}
	return authority, ""
}

// Crawled hosts break the rules for registered names, with underscores and
// hyphens anywhere, so only the mapping is applied.
var punycode = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.ValidateLabels(false))

// NormalHost returns host in lower case and punycode, without a trailing dot.
func NormalHost(host string) (string, bool) {
	if inner, bracketed := strings.CutPrefix(host, "["); bracketed {
		inner, closed := strings.CutSuffix(inner, "]")
		address, err := netip.ParseAddr(inner)
		return "[" + address.String() + "]", closed && err == nil && address.Is6() && address.Zone() == ""
	}
	host, err := url.PathUnescape(host)
	if err != nil || len(host) > 4*maxHost || !utf8.ValidString(host) {
		return "", false
	}
	if strings.ContainsFunc(host, func(r rune) bool { return r >= utf8.RuneSelf }) {
		host, err = punycode.ToASCII(host)
		if err != nil {
			return "", false
		}
	}
	host = strings.TrimRight(strings.ToLower(host), ".")
	forbidden := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`#%/:<>?@[\]^|"`, r) }
	return host, host != "" && len(host) <= maxHost && !strings.ContainsFunc(host, forbidden)
}

// Host returns the host of a normal origin.
func Host(origin string) string {
	host, _ := cutPort(authority(origin))
	return host
}

func authority(origin string) string { return origin[strings.IndexByte(origin, ':')+len("://"):] }

// Site returns what a normal origin has in common with all of its twins.
func Site(origin string) string { return WithoutWWW(Host(origin)) }

// WithoutWWW gives a host and its twin one name.
func WithoutWWW(host string) string {
	for strings.HasPrefix(host, "www.") {
		host = host[len("www."):]
	}
	return host
}

// SchemeTwin swaps http and https in a normal origin.
func SchemeTwin(origin string) string {
	other := "https://"
	if strings.HasPrefix(origin, other) {
		other = "http://"
	}
	twin, _, _ := Split(other + authority(origin) + "/")
	return twin
}

// WWWTwin adds or removes the leading "www." of a normal origin's host.
func WWWTwin(origin string) string {
	rest := authority(origin)
	scheme := origin[:len(origin)-len(rest)]
	if bare, ok := strings.CutPrefix(rest, "www."); ok {
		return scheme + bare
	}
	return scheme + "www." + rest
}

// Resolve applies a Location header to the origin and path that sent it.
func Resolve(origin, path, location string) (toOrigin, toPath string, ok bool) {
	location, _, _ = strings.Cut(strings.TrimSpace(location), "#")
	if strings.HasPrefix(location, "//") {
		location = origin[:strings.IndexByte(origin, ':')+1] + location
	}
	if i := strings.IndexAny(location, ":/?"); i > 0 && location[i] == ':' {
		origin, location, ok = Split(location)
		if !ok {
			return "", "", false
		}
		path = "/"
	} else if location == "" {
		return "", "", false
	}
	base, _, _ := strings.Cut(path, "?")
	target, query, hasQuery := strings.Cut(location, "?")
	switch {
	case target == "":
		target = base
	case target[0] != '/':
		target = base[:strings.LastIndexByte(base, '/')+1] + target
	}
	target = removeDotSegments(target)
	if hasQuery {
		target += "?" + query
	}
	return origin, target, true
}

// removeDotSegments follows RFC 3986 5.2.4, as the crawler did before it fetched the target.
func removeDotSegments(path string) string {
	var kept []string
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, segment := range segments {
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
			continue
		}
		if segment == ".." && len(kept) > 0 {
			kept = kept[:len(kept)-1]
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}

// Twins give the three twins of a normal origin: by its scheme, by "www.", and by both.
var Twins = [...]func(origin string) string{
	SchemeTwin,
	WWWTwin,
	func(origin string) string { return SchemeTwin(WWWTwin(origin)) },
}
