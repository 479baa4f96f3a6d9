package live

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestDeadSiteIsAFailedCapture(t *testing.T) {
	for dead, cause := range map[string]error{"http://gone.invalid": errNoSuchName, "http://b.example:81": errRefused} {
		w := newWorld(t, serveRules)
		j := newJob(dead, "http://a.example")
		w.fetch(j)
		expect(t, "cause", j.skipped[dead+"/robots.txt"], cause)
		expect(t, "stored", stored(j), "200 rules, 0")
		expect(t, "failures", len(j.Failures), 0)
		w.fetch(j)
		expect(t, "done in both fetches", j.Done, 2)

		j = newJob(dead, "http://known.example")
		j.Wanted[1].Newest = w.now.Unix()
		w.fetch(j)
		expect(t, "stored on the word of a known site", stored(j), "0")
	}
}

func TestManyDeadSitesBeforeTheFirstLiveOne(t *testing.T) {
	var origins []string
	for i := range 3 * deadBatch {
		origins = append(origins, fmt.Sprintf("http://%d.invalid", i))
	}
	j := newJob(append(origins, "http://a.example")...)
	newWorld(t, serveRules).fetch(j)
	expect(t, "captures", len(j.Captures()), 3*deadBatch+1)
}

func TestLaterFetchMayFindOnlyDeadSites(t *testing.T) {
	service := newWorld(t, serveRules).service()
	expect(t, "first", service.Fetch(t.Context(), newJob("http://a.example")), nil)
	expect(t, "second", service.Fetch(t.Context(), newJob("http://gone.invalid")), nil)
}

func TestNetworkThatIsDownStoresNothing(t *testing.T) {
	for _, origins := range [][]string{{"http://gone.invalid"}, {"http://a.example", "http://known.example"}} {
		w := newWorld(t, serveRules)
		w.outside.dial = func(context.Context, string, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }
		j := newJob(origins...)
		for _, known := range j.Wanted[1:] {
			known.Newest = w.now.Unix()
		}
		expect(t, "down", errors.Is(w.service().Fetch(t.Context(), j), errNetworkDown), true)
		expect(t, "answers", len(j.Answers), 0)
	}
}

func TestResolverThatBreaksSettlesNothing(t *testing.T) {
	for _, failure := range []*net.DNSError{{IsNotFound: true}, {IsTemporary: true}, {IsTimeout: true}} {
		w := newWorld(t, redirect("http://b.example/"))
		var count atomic.Int64
		w.outside.lookup = func(ctx context.Context, name string) ([]netip.Addr, error) {
			if count.Add(1) > 1 {
				return nil, failure
			}
			return w.lookup(ctx, name)
		}
		j := newJob("http://a.example")
		err := w.service().Fetch(t.Context(), j)
		expect(t, "failed", err != nil || len(j.Failures) > 0, true)
		expect(t, "settled", w.service().(*service).isSettled(j, "http://a.example/robots.txt"), false)
	}
}

func TestShortOutageMakesNoSiteDead(t *testing.T) {
	w := newWorld(t, serveRules)
	var count atomic.Int64
	w.outside.lookup = func(ctx context.Context, name string) ([]netip.Addr, error) {
		if count.Add(1) == 1 {
			return nil, &net.DNSError{IsNotFound: true}
		}
		return w.lookup(ctx, name)
	}
	j := newJob("http://a.example", "http://b.example")
	w.fetch(j)
	expect(t, "stored", stored(j), "200 rules, 200 rules")
}

func TestProxyThatRefusesMakesNoSiteDead(t *testing.T) {
	w := newWorld(t, serveRules)
	w.outside.proxies.HTTPSProxy = proxyAt
	j := newJob("https://a.example", "http://b.example")
	w.fetch(j)
	expect(t, "stored", stored(j), "200 rules")
	expect(t, "failures", len(j.Failures), 1)
}

func TestRowsFailOnceAndOnlyAtTheirOwnOrigin(t *testing.T) {
	w := newWorld(t, raw("HTTP/1.1 503 Busy\r\n\r\n"))
	j := newJob("http://a.example", "http://www.a.example")
	j.Wanted[0].Rows, j.Wanted[0].OwnRows = 7, 7
	j.Wanted[1].Rows, j.Wanted[1].OwnRows = 7, 0
	w.fetch(j)
	expect(t, "failures", len(j.Failures), 2)
	expect(t, "failed rows", j.FailedRows, 7)
}
