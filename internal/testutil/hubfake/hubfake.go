// Package hubfake is a Hugging Face Hub for tests, in memory and on loopback.
// As on the real one, large files are served by a second host, at signed addresses.
package hubfake

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Signature is part of every signed address.
const Signature = "secret-signature"

// Quirks are the unkind ways of the Hub. The zero value is a kind one.
type Quirks struct {
	// PageSize is the length of a listing's pages. The default is 1,000.
	PageSize int
	// Small is the size below which the Hub serves a file itself.
	Small int
	// Token, if set, is needed for every dataset. Without it a dataset is not found, or is Gated.
	Token string
	Gated bool
	// SignedUses is how many requests a signed address is good for. The default is any number.
	SignedUses int
	// ThrottleEvery answers every nth request to the Hub with 429.
	ThrottleEvery int
	// CutEvery breaks off every nth answer of the file server halfway.
	CutEvery int
	// IgnoreRanges makes the file server send whole files.
	IgnoreRanges bool
	// Mirror names no commit for a missing file, and leaves another host in the links between pages.
	Mirror bool
	// Latency is added to each request.
	Latency time.Duration
	// Intercept sees each request to either host first, and reports whether it has answered. Calls may overlap.
	Intercept func(w http.ResponseWriter, r *http.Request) (answered bool)
}

// Log is what the two hosts have been asked.
type Log struct {
	// Listed has the folder of each page of a listing, followed by /** if the listing was recursive.
	Listed                         []string
	Resolves, Downloads, Throttled int
	// Bytes counts the content of the files that were sent.
	Bytes int64
	// LeakedTokens counts the requests to the file server that had an Authorization.
	LeakedTokens int
}

// A tree holds the files of one commit, by path.
type tree map[string][]byte

type revision struct{ dataset, name string }

// A grant is what a signed address stands for.
type grant struct {
	content []byte
	uses    int
	// span is the Range of the resolve. If there was one, the address is good for no other.
	span string
}

// Server is a running fake.
type Server struct {
	quirks  Quirks
	fileURL string

	mu       sync.Mutex
	commits  map[revision]string // a commit is a revision too
	trees    map[string]tree
	grants   []*grant
	requests int // to the Hub
	log      Log
}

// Start runs both hosts until the test ends, and points the environment at them, with no token.
func Start(t testing.TB, quirks Quirks) *Server {
	t.Helper()
	quirks.PageSize = cmp.Or(quirks.PageSize, 1000)
	s := &Server{quirks: quirks, commits: map[revision]string{}, trees: map[string]tree{}}

	files := http.NewServeMux()
	files.HandleFunc("GET /blob/{grant}", s.serveBlob)
	s.fileURL = s.listen(t, files)

	hub := http.NewServeMux()
	hub.HandleFunc("GET /api/datasets/{owner}/{name}/tree/{revision}", s.atCommit(s.serveTree))
	hub.HandleFunc("GET /api/datasets/{owner}/{name}/tree/{revision}/{path...}", s.atCommit(s.serveTree))
	hub.HandleFunc("GET /datasets/{owner}/{name}/resolve/{revision}/{path...}", s.atCommit(s.resolve))

	t.Setenv("HF_ENDPOINT", s.listen(t, hub))
	t.Setenv("HF_HOME", t.TempDir())
	t.Setenv("HF_TOKEN", "")
	t.Setenv("HF_TOKEN_PATH", "")
	return s
}

func (s *Server) listen(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(s.quirks.Latency)
		if s.quirks.Intercept == nil || !s.quirks.Intercept(w, r) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// Put commits a file to the branch main of a dataset, NAMESPACE/NAME, and returns the commit.
func (s *Server) Put(dataset, path string, content []byte) string {
	return s.PutAt(dataset, "main", path, content)
}

// PutAt is Put for another revision, which starts empty.
func (s *Server) PutAt(dataset, name, path string, content []byte) string {
	s.mu.Lock()
	defer s.mu.Unlock()

	files := tree{}
	maps.Copy(files, s.trees[s.commits[revision{dataset, name}]])
	files[path] = content

	commit := gitHash([]byte(strconv.Itoa(len(s.trees))))
	s.trees[commit] = files
	s.commits[revision{dataset, name}] = commit
	s.commits[revision{dataset, commit}] = commit
	s.commits[revision{dataset, ""}] = commit // the dataset exists
	return commit
}

// TakeLog returns the log, and starts a new one.
func (s *Server) TakeLog() Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.log
	s.log = Log{}
	return log
}

func lfsHash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// gitHash has the length of Git's.
func gitHash(content []byte) string { return lfsHash(content)[:40] }
