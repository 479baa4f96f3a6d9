// Package s3fake is an S3 server for tests: one bucket, in memory, on loopback.
// It does not check signatures.
package s3fake

import (
	"bytes"
	"encoding/xml"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Bucket is the name of the server's bucket.
const Bucket = "bucket"

// Quirks are the unkind ways of real servers. The zero value is a kind one.
type Quirks struct {
	// RefuseQuotedIfMatch answers 412 to a PUT with an ETag in quotes, as Ceph and DigitalOcean Spaces do.
	RefuseQuotedIfMatch bool
	// RefuseConditions is the status of the answer to every conditional PUT.
	RefuseConditions int
	// IgnoreConditions takes every PUT, whatever its If-Match and If-None-Match.
	IgnoreConditions bool
	// RewriteAcceptEncoding spoils a signature that covers that header, as Google Cloud Storage does.
	RewriteAcceptEncoding bool
	// NeedChecksums refuses data without one, as a bucket with Object Lock retention does.
	NeedChecksums bool
	// Region, if set, redirects the requests that are signed for another.
	Region string
	// PageSize is the length of a listing's pages. The default is 1,000.
	PageSize int
	// OmitListToken cuts a listing short without saying how to go on.
	OmitListToken bool
	// Intercept sees each request first, and reports whether it has answered. Calls may overlap.
	Intercept func(w http.ResponseWriter, r *http.Request) (answered bool)
	// LoseAnswer reports whether to break the connection after a request has taken effect.
	LoseAnswer func(r *http.Request) bool
}

// Server is a running fake.
type Server struct {
	quirks Quirks

	mu      sync.Mutex
	objects map[string]object
	uploads map[string]*upload
	started int // uploads
}

// Start runs a server until the test ends, and points the AWS SDK's environment at it.
func Start(t testing.TB, quirks Quirks) *Server {
	t.Helper()
	s := &Server{quirks: quirks, objects: map[string]object{}, uploads: map[string]*upload{}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)

	missing := filepath.Join(t.TempDir(), "missing")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL":                    server.URL,
		"AWS_ENDPOINT_URL_S3":                 server.URL,
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
		"AWS_ACCESS_KEY_ID":                   "test",
		"AWS_SECRET_ACCESS_KEY":               "testsecret",
		"AWS_SESSION_TOKEN":                   "",
		"AWS_PROFILE":                         "",
		"AWS_REGION":                          "us-east-1",
		"AWS_EC2_METADATA_DISABLED":           "true",
		"AWS_REQUEST_CHECKSUM_CALCULATION":    "",
		"AWS_CONFIG_FILE":                     missing,
		"AWS_SHARED_CREDENTIALS_FILE":         missing,
	} {
		t.Setenv(name, value)
	}
	return s
}

// Put stores an object without a request.
func (s *Server) Put(key string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[key] = newObject(data)
}

// Keys returns the keys of all objects, sorted.
func (s *Server) Keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.objects))
}

// Uploads counts the multipart uploads that were started, and those that are neither complete nor aborted.
func (s *Server) Uploads() (started, open int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.started, len(s.uploads)
}

// Fail answers with one of S3's errors.
func Fail(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	writeXML(w, struct {
		XMLName       xml.Name `xml:"Error"`
		Code, Message string
	}{Code: code, Message: message})
}

func writeXML[T any](w io.Writer, value T) {
	_ = xml.NewEncoder(w).Encode(value) // the client may have gone
}

// A request has been read in full.
type request struct {
	*http.Request
	key  string
	body []byte
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		Fail(w, http.StatusBadRequest, "IncompleteBody", err.Error())
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if s.quirks.Intercept != nil && s.quirks.Intercept(w, r) {
		return
	}

	// The answer is recorded, so that a slow client holds no lock.
	answer := httptest.NewRecorder()
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if s.admit(answer, r, bucket) {
		s.route(answer, request{Request: r, key: key, body: body})
	}
	if s.quirks.LoseAnswer != nil && s.quirks.LoseAnswer(r) {
		panic(http.ErrAbortHandler)
	}

	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // the client may have gone
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request, bucket string) bool {
	signature := r.Header.Get("Authorization")
	switch {
	case bucket != Bucket:
		Fail(w, http.StatusNotFound, "NoSuchBucket", "The specified bucket does not exist")
	case s.quirks.RewriteAcceptEncoding && strings.Contains(signature, "accept-encoding"):
		Fail(w, http.StatusForbidden, "SignatureDoesNotMatch", "Check your secret key and signing method")
	case s.quirks.Region != "" && !strings.Contains(signature, "/"+s.quirks.Region+"/"):
		w.Header().Set("X-Amz-Bucket-Region", s.quirks.Region)
		Fail(w, http.StatusMovedPermanently, "PermanentRedirect", "The bucket is in another region")
	default:
		return true
	}
	return false
}

func (s *Server) route(w http.ResponseWriter, r request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	query := r.URL.Query()
	switch {
	case query.Has("uploads"):
		s.startUpload(w, r)
	case query.Has("uploadId"):
		s.continueUpload(w, r)
	case query.Has("list-type"):
		s.list(w, query)
	case r.Method == http.MethodPut:
		s.put(w, r)
	case r.Method == http.MethodDelete:
		delete(s.objects, r.key)
		w.WriteHeader(http.StatusNoContent)
	default:
		s.get(w, r)
	}
}
