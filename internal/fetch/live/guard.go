package live

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

var errNotPublic = fmt.Errorf("the address is not public: to ask it all the same, give --allow-private")

// globalUnicast is all of IPv6 that is routed. It leaves out loopback, IPv4-mapped and IPv4-compatible
// addresses, NAT64, unique local, link-local and multicast.
var globalUnicast = netip.MustParsePrefix("2000::/3")

var special = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),       // this network
	netip.MustParsePrefix("10.0.0.0/8"),      // private
	netip.MustParsePrefix("100.64.0.0/10"),   // carrier-grade NAT
	netip.MustParsePrefix("127.0.0.0/8"),     // loopback
	netip.MustParsePrefix("169.254.0.0/16"),  // link-local
	netip.MustParsePrefix("172.16.0.0/12"),   // private
	netip.MustParsePrefix("192.0.0.0/24"),    // protocol assignments
	netip.MustParsePrefix("192.0.2.0/24"),    // documentation
	netip.MustParsePrefix("192.88.99.0/24"),  // 6to4 relays
	netip.MustParsePrefix("192.168.0.0/16"),  // private
	netip.MustParsePrefix("198.18.0.0/15"),   // benchmarking
	netip.MustParsePrefix("198.51.100.0/24"), // documentation
	netip.MustParsePrefix("203.0.113.0/24"),  // documentation
	netip.MustParsePrefix("224.0.0.0/4"),     // multicast
	netip.MustParsePrefix("240.0.0.0/4"),     // reserved, and broadcast
	netip.MustParsePrefix("2001::/23"),       // protocol assignments, with Teredo
	netip.MustParsePrefix("2001:db8::/32"),   // documentation
	netip.MustParsePrefix("2002::/16"),       // 6to4
	netip.MustParsePrefix("3ffe::/16"),       // the former 6bone
	netip.MustParsePrefix("3fff::/20"),       // documentation

	// Azure serves each machine's own platform services at this address.
	netip.MustParsePrefix("168.63.129.16/32"),
}

func isPublic(address netip.Addr) bool {
	if !address.Is4() && !globalUnicast.Contains(address) {
		return false
	}
	return !slices.ContainsFunc(special, func(p netip.Prefix) bool { return p.Contains(address) })
}

// isNumeric reports whether some resolver would read a host as an address, such as 0x7f.1 or 2130706433.
func isNumeric(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	if digits, isHex := strings.CutPrefix(last, "0x"); isHex {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return strings.Trim(last, "0123456789") == ""
}

// addresses returns those of a host that may be connected to, IPv4 first. Nothing resolves the host again.
func (r *run) addresses(ctx context.Context, host string) ([]netip.Addr, error) {
	found, err := r.allAddresses(ctx, host)
	if err != nil {
		return nil, err
	}

	if !r.service.settings.AllowPrivate {
		found = slices.DeleteFunc(found, func(address netip.Addr) bool { return !r.service.network.isPublic(address) })
	}
	if len(found) == 0 {
		return nil, errNotPublic
	}
	slices.SortStableFunc(found, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return found, nil
}

func (r *run) allAddresses(ctx context.Context, host string) ([]netip.Addr, error) {
	literal, err := netip.ParseAddr(host)
	if err == nil {
		return []netip.Addr{literal}, nil
	}
	if isNumeric(host) && !r.service.settings.AllowPrivate {
		return nil, errNotPublic
	}

	return r.service.resolve(ctx, host)
}

func (s *service) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if err := s.lookups.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.lookups.Release(1)
	ctx, cancel := context.WithTimeout(ctx, s.network.connectTime)
	defer cancel()

	// The final dot keeps this machine's search domains from being tried.
	if strings.Contains(host, ".") {
		host += "."
	}
	found, err := s.network.lookup(ctx, host)
	if failure, ok := errors.AsType[*net.DNSError](err); ok && failure.IsNotFound {
		return nil, errNoSuchName
	}
	if err != nil {
		return nil, err
	}

	// The resolver may give an IPv4 address in its mapped form.
	plain := make([]netip.Addr, len(found))
	for i, address := range found {
		plain[i] = address.Unmap()
	}
	return plain, nil
}
