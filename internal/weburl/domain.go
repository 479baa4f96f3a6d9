package weburl

import (
	"strings"

	"golang.org/x/net/publicsuffix"
)

// IsAddress reports whether a normal host is an IP address rather than a name.
func IsAddress(host string) bool {
	start := len(host) // of the digits that it ends in
	for start > 0 && '0' <= host[start-1] && host[start-1] <= '9' {
		start--
	}
	return host[0] == '[' || start == 0 || host[start-1] == '.'
}

// Domains returns a normal host's registrable domain, under the whole Public
// Suffix List and under its ICANN section alone: for a.b.github.io they are
// b.github.io and github.io. A host that has none stands for itself.
func Domains(host string) (registrable, icann string) {
	if strings.Count(host, ".") < 2 || IsAddress(host) { // two labels are a domain or a suffix, whatever the list says
		return host, host
	}
	suffix, official := publicsuffix.PublicSuffix(host)
	registrable = oneLabelMore(host, suffix)
	if official || !strings.Contains(suffix, ".") {
		return registrable, registrable
	}

	for !official {
		_, parent, dotted := strings.Cut(suffix, ".")
		if !dotted {
			break
		}
		suffix, official = publicsuffix.PublicSuffix(parent)
	}
	return registrable, oneLabelMore(host, suffix)
}

func oneLabelMore(host, suffix string) string {
	if len(suffix) >= len(host) {
		return host
	}
	return host[strings.LastIndexByte(host[:len(host)-len(suffix)-1], '.')+1:]
}
