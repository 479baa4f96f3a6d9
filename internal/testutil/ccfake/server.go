package ccfake

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
)

// Quirks are the unkind ways of a server. The zero value is a kind one.
type Quirks struct {
	// Latency is added to each request.
	Latency time.Duration
	// Throttle answers 503 to so many of the first requests for each file.
	Throttle int
	// Cut breaks off so many of the answers after those, half way.
	Cut int
	// IgnoreRanges always sends the whole file.
	IgnoreRanges bool
	// Drip, if set, is the wait before each 512 bytes.
	Drip time.Duration
	// Firewall, if set, answers 403 to every request for BlockFor, once it has let so many through.
	Firewall int
	BlockFor time.Duration
	// Status, if it returns one other than 0, is the answer for a path.
	Status func(path string) int
	// Instead has files to send in place of the true ones. Those of a crawl built from slightly
	// different captures give a wrong digest, or a record that is not the one asked for.
	Instead Files
}

// Request is one line of the log.
type Request struct {
	Path, Range, UserAgent string
	Bytes                  int64
}

// Server is a running stand-in.
type Server struct {
	// URL is the base address, and ListURL that of the list of crawls.
	URL, ListURL string

	files  Files
	mu     sync.Mutex
	quirks Quirks
	asked  map[string]int
	log    []*Request
	// blockedAt is when the firewall closed.
	blockedAt time.Time
}

// Start serves files on loopback until the test ends.
func Start(t testing.TB, files Files, quirks Quirks) *Server {
	s := &Server{files: files}
	s.Reset(quirks)
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)

	s.URL = server.URL
	s.ListURL = server.URL + "/" + ListPath
	return s
}

// PutIn stores the files in a fake bucket, and returns the base address.
func (f Files) PutIn(bucket *s3fake.Server) string {
	for rel, data := range f {
		bucket.Put(rel, data)
	}
	return "s3://" + s3fake.Bucket
}

// Reset empties the log, and changes the quirks.
func (s *Server) Reset(quirks Quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quirks = quirks
	s.asked = map[string]int{}
	s.log = nil
	s.blockedAt = time.Time{}
}

// Requests returns the log of the paths with this ending, such as ".warc.gz", or "" for all.
func (s *Server) Requests(ending string) (requests []Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.log {
		if strings.HasSuffix(r.Path, ending) {
			requests = append(requests, *r)
		}
	}
	return requests
}

// Bytes adds up what was sent for the paths with this ending.
func (s *Server) Bytes(ending string) (sent int64) {
	for _, r := range s.Requests(ending) {
		sent += r.Bytes
	}
	return sent
}

// note logs a request, and returns how many for its path came before.
func (s *Server) note(request *Request) (quirks Quirks, earlier int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, request)
	s.asked[request.Path]++
	return s.quirks, s.asked[request.Path] - 1
}

func (s *Server) isBlocking() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.quirks.Firewall == 0 || len(s.log) <= s.quirks.Firewall {
		return false
	}
	if s.blockedAt.IsZero() {
		s.blockedAt = time.Now()
	}
	return time.Since(s.blockedAt) < s.quirks.BlockFor
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := &Request{
		Path:      strings.TrimPrefix(r.URL.Path, "/"),
		Range:     r.Header.Get("Range"),
		UserAgent: r.UserAgent(),
	}
	quirks, earlier := s.note(request)
	time.Sleep(quirks.Latency)

	data, found := quirks.Instead[request.Path]
	if !found {
		data, found = s.files[request.Path]
	}
	status := 0
	switch {
	case s.isBlocking():
		status = http.StatusForbidden
	case earlier < quirks.Throttle:
		status = http.StatusServiceUnavailable
	case !found:
		status = http.StatusNotFound
	case quirks.Status != nil:
		status = quirks.Status(request.Path)
	}
	if status != 0 {
		w.WriteHeader(status)
		return
	}

	if quirks.IgnoreRanges {
		r.Header.Del("Range")
	}
	answer := httptest.NewRecorder()
	answer.Header().Set("ETag", fmt.Sprintf(`"%08x"`, crc32.ChecksumIEEE(data)))
	http.ServeContent(answer, r, "", time.Time{}, bytes.NewReader(data))
	if earlier < quirks.Throttle+quirks.Cut {
		answer.Body.Truncate(answer.Body.Len() / 2)
	}

	s.mu.Lock()
	request.Bytes = int64(answer.Body.Len())
	s.mu.Unlock()
	send(w, answer, quirks.Drip)
}

func send(w http.ResponseWriter, answer *httptest.ResponseRecorder, drip time.Duration) {
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.Code)

	for drip > 0 && answer.Body.Len() > 0 {
		time.Sleep(drip)
		if _, err := w.Write(answer.Body.Next(512)); err != nil {
			return
		}
		_ = http.NewResponseController(w).Flush()
	}
	_, _ = w.Write(answer.Body.Bytes()) // the client may have gone
}
