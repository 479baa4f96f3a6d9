package live

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/robotsieve/robotsieve/internal/weburl"
)

// maxRoutes is how many of a host's addresses are tried.
const maxRoutes = 3

// target is a normal origin, and a path with its query as the site wrote it.
type target struct {
	origin string
	path   string
}

func (t target) String() string { return t.origin + t.path }

// site has the target's scheme, host and port.
func (t target) site() *url.URL {
	scheme, authority, _ := strings.Cut(t.origin, "://")
	return &url.URL{Scheme: scheme, Host: authority}
}

// wirePath escapes the bytes that cannot stand in a request line, and no others.
func (t target) wirePath() string {
	var path strings.Builder
	for _, c := range []byte(t.path) {
		if c <= ' ' || c > '~' {
			fmt.Fprintf(&path, "%%%02X", c)
		} else {
			path.WriteByte(c)
		}
	}
	return path.String()
}

func (t target) redirectsWithinSite(location string) bool {
	origin, _, ok := weburl.Resolve(t.origin, t.path, location)
	return ok && weburl.Site(origin) == weburl.Site(t.origin)
}

func portOf(site *url.URL) string {
	if site.Scheme == "https" {
		return cmp.Or(site.Port(), "443")
	}
	return cmp.Or(site.Port(), "80")
}

// route is one way to a site.
type route struct {
	// address is the IP address and port. It has a name only where the proxy is trusted to resolve it.
	address string
	// server is what gets one request at a time.
	server string
	proxy  *url.URL
}

func (r *run) routes(ctx context.Context, site *url.URL) ([]route, error) {
	proxy, err := r.service.proxyFor(site)
	if err != nil {
		return nil, err
	}
	if proxy != nil && r.service.settings.AllowPrivate {
		byName := route{
			address: net.JoinHostPort(site.Hostname(), portOf(site)),
			server:  site.Hostname(),
			proxy:   proxy,
		}
		return []route{byName}, nil
	}

	addresses, err := r.addresses(ctx, site.Hostname())
	if err != nil {
		return nil, err
	}

	var routes []route
	for _, ip := range addresses[:min(len(addresses), maxRoutes)] {
		way := route{
			address: net.JoinHostPort(ip.String(), portOf(site)),
			server:  ip.String(),
			proxy:   proxy,
		}
		// On one's own network the ports of one address are commonly separate servers.
		if !r.service.network.isPublic(ip) {
			way.server = way.address
		}
		routes = append(routes, way)
	}
	return routes, nil
}
