package live

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func (w *world) serveProxy(proxy http.HandlerFunc) {
	server := httptest.NewServer(proxy)
	w.tb.Cleanup(server.Close)
	w.servers["3128"] = server
	w.outside.proxies.HTTPProxy = "http://me:secret@" + proxyAt
	w.outside.proxies.HTTPSProxy = "me:secret@" + proxyAt
}

// serveTunnels starts a proxy that expects to be asked for one address.
func (w *world) serveTunnels(address string) {
	w.serveProxy(func(answer http.ResponseWriter, r *http.Request) {
		expect(w.tb, "request", r.Method+" "+r.RequestURI, "CONNECT "+address)
		expect(w.tb, "credentials", r.Header.Get("Proxy-Authorization"), "Basic bWU6c2VjcmV0")
		site, err := w.connect(r.Context(), r.RequestURI)
		if err != nil {
			answer.WriteHeader(http.StatusBadGateway)
			return
		}

		client, _, _ := http.NewResponseController(answer).Hijack()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(site, client) }()
		_, _ = io.Copy(client, site)
		_ = client.Close()
		_ = site.Close()
	})
}

func TestTunnel(t *testing.T) {
	cases := []struct {
		origin       string
		allowPrivate bool
		address      string
	}{
		{"https://example.com", false, "[" + publicIP + "]:443"},
		{"http://a.example", false, "[" + publicIP + "]:80"},
		{"http://only-the-proxy-knows.invalid", true, "only-the-proxy-knows.invalid:80"},
	}
	site := func(w http.ResponseWriter, r *http.Request) {
		expect(t, "credentials at the site", r.Header.Get("Proxy-Authorization"), "")
		serveRules(w, r)
	}
	for _, c := range cases {
		w := newWorld(t, site)
		w.serveTLS(site)
		w.serveTunnels(c.address)
		w.settings.AllowPrivate = c.allowPrivate
		j := newJob(c.origin)
		w.fetch(j)
		expect(t, c.origin, stored(j), "200 rules")
		w.expectDialled(proxyAt)
	}
}

func TestProxyIsNoWayRoundTheGuard(t *testing.T) {
	w := newWorld(t, serveRules)
	w.serveTunnels("nothing")
	w.names = map[string][]string{"inside.example": {"10.0.0.1"}}
	j := newJob("https://inside.example", "http://"+proxyAt, "http://only-the-proxy-knows.invalid")
	err := w.service().Fetch(t.Context(), j)
	w.expectDialled()
	expect(t, "skipped", len(j.skipped), 2)
	expect(t, "no DNS", errors.Is(err, errNetworkDown), true)
}

func TestNoProxy(t *testing.T) {
	w := newWorld(t, serveRules)
	w.serveTunnels("nothing")
	w.outside.proxies.NoProxy = ".example"
	w.fetch(newJob("http://a.example"))
	w.expectDialled("[" + publicIP + "]:80")
}

func TestProxyWithoutTunnels(t *testing.T) {
	cases := []struct {
		origin       string
		allowPrivate bool
		forwarded    http.HandlerFunc
		stored       string
	}{
		{"http://a.example", true, serveRules, "200 rules"},
		{"http://a.example", false, serveRules, ""},
		{"https://a.example", true, serveRules, ""},
		{"http://a.example", true, http.NotFound, ""},
		{"http://a.example", true, redirect("http://login.example/"), ""},
		{"http://a.example", true, raw("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\nBlocked"), ""},
	}
	for _, c := range cases {
		w := newWorld(t, serveRules)
		w.settings.AllowPrivate = c.allowPrivate
		w.serveProxy(func(w http.ResponseWriter, r *http.Request) {
			if r.RequestURI != c.origin+"/robots.txt" {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			c.forwarded(w, r)
		})
		j := newJob(c.origin)
		w.fetch(j)
		expect(t, "stored", stored(j), c.stored)
		expect(t, "failed", len(j.Failures) > 0, c.stored == "")
	}
}

func TestUnusableProxyIsRefused(t *testing.T) {
	for _, value := range []string{"socks5://me:secret@10.0.0.1", "http://me:secret@[", "http://"} {
		w := newWorld(t, serveRules)
		w.outside.proxies.HTTPSProxy = value
		_, err := newService(w.settings, w.outside)
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", value, err)
		}
	}
}
