package live

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
)

func TestIsPublic(t *testing.T) {
	const public = `1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0
		192.0.1.0 198.20.0.0 223.255.255.255 2001:200:: 2003:: 2a00::`
	for _, text := range strings.Fields(public) {
		expect(t, text, isPublic(netip.MustParseAddr(text)), true)
	}

	const others = `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.8.9.10 169.254.7.7 172.31.255.255
		192.0.0.9 192.0.2.1 192.88.99.1 192.168.1.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1
		255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 100::1
		2001::1 2001:db8::1 2002:a00:1:: 3fff::1 5f00::1 fc00::1 fe80::1 fec0::1 ff02::1 2a00::%eth0`
	for _, text := range strings.Fields(others) {
		expect(t, text, isPublic(netip.MustParseAddr(text)), false)
	}
}

func TestGuard(t *testing.T) {
	const hosts = `10.0.0.1 127.0.0.1 [::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] inside.example
		167772161 0xa000001 012.0.0.1 10.1 0xa.0x1 0`
	for _, host := range strings.Fields(hosts) {
		w := newWorld(t, redirect("http://"+host+"/robots.txt"))
		w.names = map[string][]string{"inside.example": {"::ffff:192.168.0.1", "fd12::1"}}
		w.outside.isPublic = func(a netip.Addr) bool { return isPublic(a) || pretendPublic.Contains(a) }
		j := newJob("http://"+host, "http://a.example")
		w.fetch(j)

		w.expectDialled("[" + publicIP + "]:80")
		expect(t, host+" stored", stored(j), "301")
		expect(t, host+" skipped", j.skipped["http://"+host+"/robots.txt"], errNotPublic)
		expect(t, host+" skipped after a redirect", j.skipped["http://a.example/robots.txt"], errNotPublic)
		expect(t, host+" asked again", w.fetch(j), 0)
	}
}

func TestRefusalDoesNotOutlastAllowPrivate(t *testing.T) {
	w := newWorld(t, serveRules)
	j := newJob("http://10.0.0.1")
	w.fetch(j)
	w.settings.AllowPrivate = true
	w.fetch(j)
	expect(t, "stored", stored(j), "200 rules")
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	w := newWorld(t, serveRules)
	w.names = map[string][]string{"a.example": {"10.0.0.1", publicIP, "2001:db8:1::2"}}
	err := w.service().Fetch(t.Context(), newJob("http://a.example:81"))
	expect(t, "all dead", errors.Is(err, errNetworkDown), true)
	expect(t, "first", w.dialled[0], "["+publicIP+"]:81")
	expect(t, "second", w.dialled[1], "[2001:db8:1::2]:81")
	expect(t, "all", len(w.dialled), 2*maxAttempts)
}

func TestNameThatTurnsPrivate(t *testing.T) {
	w := newWorld(t, redirect("/again"))
	var count atomic.Int64
	w.outside.lookup = func(ctx context.Context, name string) ([]netip.Addr, error) {
		if count.Add(1) > 1 {
			return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
		}
		return w.lookup(ctx, name)
	}
	j := newJob("http://a.example")
	w.fetch(j)
	w.expectDialled("[" + publicIP + "]:80")
	expect(t, "skipped", len(j.skipped), 1)
}
