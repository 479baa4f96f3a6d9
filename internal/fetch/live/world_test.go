package live

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/providertest"
)

const rules = "User-agent: *\nDisallow: /\n"

// pretendPublic is a documentation range that stands for the public internet.
var pretendPublic = netip.MustParsePrefix("2001:db8:1::/48")

const (
	publicIP = "2001:db8:1::1"
	proxyAt  = "10.9.9.9:3128"
)

// world is a network in which every connection ends at a server of the test's on loopback.
type world struct {
	tb       testing.TB
	settings provider.Settings
	outside  network
	now      time.Time
	// names has the addresses of hosts. Any other has publicIP, unless it ends in .invalid.
	names map[string][]string
	// servers has the loopback server for each port.
	servers map[string]*httptest.Server

	mu      sync.Mutex
	dialled []string
}

func newWorld(tb testing.TB, site http.HandlerFunc) *world {
	w := &world{
		tb:  tb,
		now: time.Date(2026, 3, 1, 12, 59, 0, 0, time.UTC),
	}
	w.servers = map[string]*httptest.Server{"80": httptest.NewServer(site)}
	tb.Cleanup(w.servers["80"].Close)

	w.settings = provider.Settings{
		UserAgent: "robotsieve-test",
		Backoff:   time.Millisecond,
		Now:       func() time.Time { return w.now },
		AtLatest:  true,
	}
	w.outside = network{
		lookup:      w.lookup,
		dial:        w.dial,
		isPublic:    pretendPublic.Contains,
		proxies:     &httpproxy.Config{},
		tls:         &tls.Config{RootCAs: x509.NewCertPool()},
		connectTime: time.Minute,
		requestTime: time.Minute,
	}
	return w
}

// newCertificate is good for example.com and its subdomains. It is not httptest's, because signing with that RSA key
// costs the server several times what the client spends, and a benchmark would measure the server.
func newCertificate() tls.Certificate {
	key := testutil.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		DNSNames: []string{"example.com", "*.example.com"},
		NotAfter: time.Now().Add(time.Hour),
	}
	signed := testutil.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}
}

// serveTLS adds a server for port 443, whose certificate the world trusts.
func (w *world) serveTLS(site http.HandlerFunc) {
	server := httptest.NewUnstartedServer(site)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{newCertificate()}}
	server.StartTLS()
	w.tb.Cleanup(server.Close)
	w.servers["443"] = server
	w.outside.tls.RootCAs.AddCert(server.Certificate())
}

func (w *world) lookup(_ context.Context, name string) ([]netip.Addr, error) {
	name = strings.TrimSuffix(name, ".")
	if strings.HasSuffix(name, ".invalid") {
		return nil, &net.DNSError{Name: name, IsNotFound: true}
	}
	texts, ok := w.names[name]
	if !ok {
		texts = []string{publicIP}
	}

	var addresses []netip.Addr
	for _, text := range texts {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	return addresses, nil
}

func (w *world) dial(ctx context.Context, _, address string) (net.Conn, error) {
	w.mu.Lock()
	w.dialled = append(w.dialled, address)
	w.mu.Unlock()
	return w.connect(ctx, address)
}

func (w *world) connect(ctx context.Context, address string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(address)
	server := w.servers[port]
	if server == nil {
		return nil, syscall.ECONNREFUSED
	}
	return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
}

// job also keeps what was skipped.
type job struct {
	*providertest.Job
	mu      sync.Mutex
	skipped map[string]error
}

func (j *job) Skip(what string, why error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.skipped[what] = why
}

func newJob(origins ...string) *job {
	j := &job{Job: providertest.New(), skipped: map[string]error{}}
	for _, origin := range origins {
		j.Wanted = append(j.Wanted, providertest.Request(origin, 1))
	}
	return j
}

func (w *world) service() provider.Service {
	w.tb.Helper()
	service, err := newService(w.settings, w.outside)
	if err != nil {
		w.tb.Fatal(err)
	}
	return service
}

// fetch returns how many requests it made.
func (w *world) fetch(j *job) int64 {
	w.tb.Helper()
	before := j.Requests
	j.Failures = nil
	if err := w.service().Fetch(w.tb.Context(), j); err != nil {
		w.tb.Fatal(err)
	}
	return j.Requests - before
}

func serveRules(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, rules) }

// raw answers with these very bytes, and hangs up.
func raw(message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, message)
		_ = conn.Close()
	}
}

func redirect(to string) http.HandlerFunc {
	return raw("HTTP/1.1 301 Moved\r\nLocation: " + to + "\r\n\r\n")
}

// stored describes each capture as its status, and "rules", "partial" or the size of any other body.
func stored(j *job) string {
	var all []string
	for _, c := range j.Captures() {
		text := fmt.Sprint(c.Status)
		switch {
		case c.Partial:
			text += " partial"
		case string(c.Body) == rules:
			text += " rules"
		case len(c.Body) > 0:
			text += fmt.Sprint(" ", len(c.Body))
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

func expect[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) expectDialled(want ...string) {
	w.tb.Helper()
	got := slices.Compact(slices.Clone(w.dialled))
	if !slices.Equal(got, want) {
		w.tb.Errorf("dialled %q, want %q", got, want)
	}
}
