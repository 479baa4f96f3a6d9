// Package waybackfake stands in for the Wayback Machine in tests: its CDX API and raw replay, on loopback.
package waybackfake

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha1"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const stampLayout = "20060102150405"

// Capture is one answer of a site, as the archive holds it.
type Capture struct {
	URL      string
	Time     time.Time
	Status   int // 200 if left out
	Location string
	Body     string
	// Header is added to the replay.
	Header http.Header
	// Digest, if set, is listed instead of the body's.
	Digest string
	// Revisit lists the capture without its status.
	Revisit bool
	// Gone captures are listed, but a replay leads to the nearest other one.
	Gone bool
}

// Request is an entry in the log.
type Request struct {
	URI, UserAgent string
	IsQuery        bool
	Time           time.Time
	Bytes          int
}

// Fault is one way of being unkind. The zero value is none.
type Fault struct {
	// Status, with Header and Body, is the archive's own answer in place of the right one.
	Status int
	Header http.Header
	Body   string
	// Cut drops the connection halfway through the body, and Drip never sends the second half.
	Cut, Drip bool
}

// Server is the archive. Set its switches while no request is under way.
type Server struct {
	URL      string
	Captures []Capture
	// PageLines, if not 0, is the most lines in an answer.
	PageLines int
	Gzip      bool
	Latency   time.Duration
	// OddLines are added to every list, with their fields parted by spaces.
	OddLines []string
	// Excluded are hosts, without "www.".
	Excluded []string
	// Fault is asked about each request, one at a time, with the number of those before it.
	Fault func(n int, r Request) Fault

	mu  sync.Mutex
	log []Request
}

// Start serves the captures until the test ends.
func Start(t testing.TB, captures ...Capture) *Server {
	s := &Server{Captures: captures}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Throttle is a 429 of the archive's own.
func Throttle(retryAfter string) Fault {
	return Fault{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {retryAfter}}}
}

// Exclusion is the answer for an excluded site.
func Exclusion() Fault {
	header := http.Header{"X-Archive-Wayback-Runtime-Error": {"AdministrativeAccessControlException: Blocked"}}
	return Fault{Status: http.StatusForbidden, Header: header}
}

// Digest is a body's digest as the archive lists it.
func Digest(body string) string {
	sum := sha1.Sum([]byte(body))
	return base32.StdEncoding.EncodeToString(sum[:])
}

// Gzip compresses a body.
func Gzip(body string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(body))
	_ = w.Close()
	return packed.String()
}

// Requests returns the log.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

// An answer has the form of a fault, with the right status, header and body.
type answer = Fault

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a := s.decide(r)
	time.Sleep(s.Latency)
	for name, values := range a.Header {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(a.Body)))
	w.WriteHeader(a.Status)
	if !a.Cut && !a.Drip {
		_, _ = w.Write([]byte(a.Body))
		return
	}

	_, _ = w.Write([]byte(a.Body[:len(a.Body)/2]))
	_ = http.NewResponseController(w).Flush()
	if a.Drip {
		<-r.Context().Done()
	}
	panic(http.ErrAbortHandler)
}

func (s *Server) decide(r *http.Request) answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := Request{
		URI:       r.RequestURI,
		UserAgent: r.UserAgent(),
		IsQuery:   r.URL.Path == "/cdx/search/cdx",
		Time:      time.Now(),
	}
	var fault Fault
	if s.Fault != nil {
		fault = s.Fault(len(s.log), entry)
	}

	var a answer
	switch {
	case fault.Status != 0:
		a = fault
	case entry.IsQuery:
		a = s.list(r)
	default:
		a = s.replay(r.RequestURI)
	}
	a.Cut = fault.Cut
	a.Drip = fault.Drip

	entry.Bytes = len(a.Body)
	s.log = append(s.log, entry)
	return a
}

var (
	keyPrefix  = regexp.MustCompile(`^(https?://)?(www\d*\.)?`)
	keyPort    = regexp.MustCompile(`:(80|443)/`)
	replayPath = regexp.MustCompile(`^/web/(\d{14})id_/(.+)$`)
)

// key ignores scheme, case, www and the usual ports.
func key(url string) string {
	return keyPort.ReplaceAllString(keyPrefix.ReplaceAllString(strings.ToLower(url), ""), "/")
}

func (s *Server) isExcluded(url string) bool {
	host, _, _ := strings.Cut(key(url), "/")
	return slices.Contains(s.Excluded, host)
}

func (s *Server) capturesOf(url string) []Capture {
	var found []Capture
	wanted := key(url)
	for _, c := range s.Captures {
		if key(c.URL) == wanted {
			c.Status = cmp.Or(c.Status, http.StatusOK)
			found = append(found, c)
		}
	}
	slices.SortStableFunc(found, func(a, b Capture) int { return a.Time.Compare(b.Time) })
	return found
}

func (c *Capture) stamp() string { return c.Time.UTC().Format(stampLayout) }

func (c *Capture) row() []string {
	kind := "text/plain"
	status := strconv.Itoa(c.Status)
	if c.Revisit {
		kind = "warc/revisit"
		status = "-"
	}
	return []string{key(c.URL), c.stamp(), c.URL, kind, status, cmp.Or(c.Digest, Digest(c.Body)), "-"}
}

func (s *Server) list(r *http.Request) answer {
	q := r.URL.Query()
	if q.Get("output") != "json" {
		return answer{Status: http.StatusNotImplemented}
	}
	if s.isExcluded(q.Get("url")) {
		return Exclusion()
	}

	var rows [][]string
	for _, c := range s.capturesOf(q.Get("url")) {
		if c.stamp() >= q.Get("from") && c.stamp() <= q.Get("to")+"99999999999999" {
			rows = append(rows, c.row())
		}
	}
	for _, odd := range s.OddLines {
		rows = append(rows, strings.Fields(odd))
	}

	start, _ := strconv.Atoi(strings.TrimPrefix(q.Get("resumeKey"), "a+%2F/="))
	asked, _ := strconv.Atoi(q.Get("limit"))
	limit := min(cmp.Or(asked, len(rows)), cmp.Or(s.PageLines, len(rows)))
	end := min(start+limit, len(rows))
	out := [][]string{}
	if start < end {
		out = append(out, strings.Fields("urlkey timestamp original mimetype statuscode digest length"))
		out = append(out, rows[start:end]...)
	}
	if end < len(rows) && q.Get("showResumeKey") == "true" {
		out = append(out, []string{}, []string{"a+%2F/=" + strconv.Itoa(end)})
	}

	body, _ := json.Marshal(out)
	if s.Gzip {
		header := http.Header{"Content-Encoding": {"gzip"}}
		return answer{Status: http.StatusOK, Header: header, Body: Gzip(string(body))}
	}
	return answer{Status: http.StatusOK, Body: string(body)}
}

func (s *Server) replay(uri string) answer {
	parts := replayPath.FindStringSubmatch(uri)
	if parts == nil {
		return answer{Status: http.StatusNotFound}
	}
	url := parts[2]
	if s.isExcluded(url) {
		return Exclusion()
	}

	at, _ := time.Parse(stampLayout, parts[1])
	held := slices.DeleteFunc(s.capturesOf(url), func(c Capture) bool { return c.Gone || c.isToTwin() })
	if len(held) == 0 {
		return answer{Status: http.StatusNotFound}
	}
	for _, c := range held {
		if c.URL == url && c.stamp() == parts[1] {
			return c.memento()
		}
	}

	nearest := slices.MinFunc(held, func(a, b Capture) int {
		return cmp.Compare(a.Time.Sub(at).Abs(), b.Time.Sub(at).Abs())
	})
	location := s.URL + "/web/" + nearest.stamp() + "id_/" + nearest.URL
	return answer{Status: http.StatusFound, Header: http.Header{"Location": {location}}}
}

// isToTwin reports whether the capture is a redirect that the archive takes for one to itself, and never replays.
func (c *Capture) isToTwin() bool { return c.Status/100 == 3 && key(c.Location) == key(c.URL) }

func (c *Capture) memento() answer {
	link := strings.ReplaceAll(c.URL, "&", "&amp;")
	header := http.Header{
		"Memento-Datetime": {c.Time.UTC().Format(http.TimeFormat)},
		"Link":             {fmt.Sprintf(`<%s>; rel="original", </web/timemap/link/%[1]s>; rel="timemap"`, link)},
	}
	if c.Location != "" {
		target := c.Location
		if strings.HasPrefix(target, "/") {
			target = strings.Join(strings.SplitN(c.URL, "/", 4)[:3], "/") + target
		}
		header.Set("Location", "/web/"+c.stamp()+"id_/"+target)
	}
	for name, values := range c.Header {
		header[name] = values
	}
	return answer{Status: c.Status, Header: header, Body: c.Body}
}
