package live

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

const (
	maxHeader = 256 << 10
	// maxWire bounds all that is read from a connection, with the framing of TLS and of chunks.
	maxWire = 8 << 20
)

var errTooMuch = errors.New("the answer is too long")

// meter counts the bytes that are read, and fails at a limit.
type meter struct {
	net.Conn
	read  int64
	limit int64
}

func (m *meter) Read(p []byte) (int, error) {
	if m.read >= m.limit {
		return 0, errTooMuch
	}
	n, err := m.Conn.Read(p)
	m.read += int64(n)
	return n, err
}

// link is a connection that serves one request. It is not an http.Transport's, because that would
// choose addresses, keep connections and repeat requests outside of the guard and the server locks.
type link struct {
	conn  net.Conn
	meter *meter
	close func()
}

// open connects to an address. The connection ends when ctx does.
func (r *run) open(ctx context.Context, address string) (*link, error) {
	connecting, cancel := context.WithTimeout(ctx, r.service.network.connectTime)
	defer cancel()
	conn, err := r.service.network.dial(connecting, "tcp", address)
	if err != nil {
		return nil, err
	}

	// Nothing is written that could be lost, so closing cannot fail in a way that matters.
	hangUp := func() { _ = conn.Close() }
	stop := context.AfterFunc(ctx, hangUp)
	metered := &meter{Conn: conn, limit: maxWire}
	finish := func() {
		stop()
		hangUp()
		r.job.Spent(0, metered.read)
	}
	return &link{
		conn:  metered,
		meter: metered,
		close: finish,
	}, nil
}

// secure starts TLS if the site's scheme calls for it.
func (l *link) secure(ctx context.Context, config *tls.Config, site *url.URL) error {
	if site.Scheme != "https" {
		return nil
	}
	config = config.Clone()
	config.ServerName = site.Hostname()
	client := tls.Client(l.conn, config)
	l.conn = client
	return client.HandshakeContext(ctx)
}

// response is an answer whose body is yet to be read. Closing the link ends it.
type response struct {
	status int
	fields http.Header
	body   io.Reader
}

// send writes a request and reads the header of its final answer.
func (l *link) send(request string) (*response, error) {
	if _, err := io.WriteString(l.conn, request); err != nil {
		return nil, err
	}

	l.meter.limit = l.meter.read + maxHeader
	reader := bufio.NewReader(l.conn)
	for {
		header, err := readHeader(reader)
		if err != nil {
			return nil, fmt.Errorf("read the answer: %w", brief{err})
		}
		message := bufio.NewReader(io.MultiReader(strings.NewReader(header), reader))
		head, err := http.ReadResponse(message, nil) //nolint:bodyclose // closing would read the body to its end
		if err != nil {
			return nil, fmt.Errorf("read the answer: %w", brief{err})
		}
		if head.StatusCode/100 == 1 {
			continue
		}

		l.meter.limit = maxWire
		return &response{
			status: head.StatusCode,
			fields: head.Header,
			body:   head.Body,
		}, nil
	}
}

// brief is an error that may quote any amount of what a site sent.
type brief struct{ error }

func (b brief) Error() string { return fmt.Sprintf("%.200q", b.error.Error()) }

func (b brief) Unwrap() error { return b.error }
