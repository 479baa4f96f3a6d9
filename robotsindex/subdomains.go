package robotsindex

import (
	"context"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/weburl"
)

// Subdomains lists the hosts below a domain whose robots.txt was fetched: the first in alphabetical order,
// up to most of them, and whether there are more. The domain is in lower case and punycode.
// It reads the name of every origin in the index.
func (x *Index) Subdomains(ctx context.Context, domain string, most int) (hosts []string, more bool, err error) {
	x.readers.enter()
	defer x.readers.leave()

	suffix := "." + domain
	hosts = []string{}
	err = x.eachEntry(ctx, func(e *entry) error {
		if !isOriginKey(e.key) {
			return nil
		}
		host := weburl.Host(e.key)
		if !strings.HasSuffix(host, suffix) {
			return nil
		}

		at, known := slices.BinarySearch(hosts, host)
		if known {
			return nil
		}
		hosts = slices.Insert(hosts, at, strings.Clone(host))
		if len(hosts) > most {
			hosts = hosts[:len(hosts)-1]
			more = true
		}
		return nil
	})
	return hosts, more, err
}
