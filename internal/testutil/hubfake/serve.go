package hubfake

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Fail answers with one of the Hub's errors.
func Fail(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Error-Code", code)
	w.WriteHeader(status)
}

// atCommit lets through the requests that the Hub would, and finds their commit.
func (s *Server) atCommit(serve func(w http.ResponseWriter, r *http.Request, commit string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests++

		dataset := r.PathValue("owner") + "/" + r.PathValue("name")
		commit := s.commits[revision{dataset, r.PathValue("revision")}]
		allowed := s.quirks.Token == "" || r.Header.Get("Authorization") == "Bearer "+s.quirks.Token
		switch {
		case isNth(s.requests, s.quirks.ThrottleEvery):
			s.log.Throttled++
			w.Header().Set("RateLimit", `"resolvers";r=0;t=0`)
			w.WriteHeader(http.StatusTooManyRequests)
		case !allowed && s.quirks.Gated:
			Fail(w, http.StatusUnauthorized, "GatedRepo")
		case !allowed || s.commits[revision{dataset, ""}] == "":
			Fail(w, http.StatusUnauthorized, "RepoNotFound")
		case commit == "":
			Fail(w, http.StatusNotFound, "RevisionNotFound")
		default:
			serve(w, r, commit)
		}
	}
}

func isNth(count, n int) bool { return n > 0 && count%n == 0 }

type item struct {
	Type string   `json:"type"`
	Path string   `json:"path"`
	Size int      `json:"size"`
	OID  string   `json:"oid"`
	LFS  *pointer `json:"lfs,omitempty"`
}

type pointer struct {
	OID  string `json:"oid"`
	Size int    `json:"size"`
}

func (s *Server) serveTree(w http.ResponseWriter, r *http.Request, commit string) {
	query := r.URL.Query()
	recursive := query.Get("recursive") == "true"
	listed := r.PathValue("path")
	items := s.itemsBelow(s.trees[commit], listed, recursive)
	if recursive {
		listed += "/**"
	}
	s.log.Listed = append(s.log.Listed, listed)

	start, _ := strconv.Atoi(query.Get("cursor")) // the first page has none
	if start >= len(items) {
		Fail(w, http.StatusNotFound, "EntryNotFound")
		return
	}

	end := min(start+s.quirks.PageSize, len(items))
	if end < len(items) {
		base := "http://" + r.Host
		if s.quirks.Mirror {
			base = s.fileURL
		}
		query.Set("cursor", strconv.Itoa(end))
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, base, r.URL.EscapedPath(), query.Encode()))
	}
	if err := json.NewEncoder(w).Encode(items[start:end]); err != nil {
		panic(http.ErrAbortHandler)
	}
}

func (s *Server) itemsBelow(files tree, folder string, recursive bool) []item {
	all := map[string]item{}
	for name, content := range files {
		file := item{Type: "file", Path: name, Size: len(content), OID: gitHash(content)}
		if len(content) >= s.quirks.Small {
			file.LFS = &pointer{OID: lfsHash(content), Size: len(content)}
		}
		all[name] = file
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			all[dir] = item{Type: "directory", Path: dir, OID: gitHash([]byte(dir))}
		}
	}

	var items []item
	for _, name := range slices.Sorted(maps.Keys(all)) {
		rel, below := strings.CutPrefix(name, strings.TrimPrefix(folder+"/", "/"))
		if below && (recursive || !strings.Contains(rel, "/")) {
			items = append(items, all[name])
		}
	}
	return items
}

func (s *Server) resolve(w http.ResponseWriter, r *http.Request, commit string) {
	s.log.Resolves++
	content, exists := s.trees[commit][r.PathValue("path")]
	if exists || !s.quirks.Mirror {
		w.Header().Set("X-Repo-Commit", commit)
	}
	if !exists {
		Fail(w, http.StatusNotFound, "EntryNotFound")
		return
	}
	if len(content) < s.quirks.Small {
		w.Header().Set("ETag", strconv.Quote(gitHash(content)))
		_, _ = w.Write(s.startAnswer(w, r, content))
		return
	}

	w.Header().Set("X-Linked-Etag", strconv.Quote(lfsHash(content)))
	w.Header().Set("X-Linked-Size", strconv.Itoa(len(content)))
	w.Header().Set("Location", fmt.Sprintf("%s/blob/%d?Signature=%s", s.fileURL, len(s.grants), Signature))
	s.grants = append(s.grants, &grant{content: content, span: r.Header.Get("Range")})
	w.WriteHeader(http.StatusFound)
}

// startAnswer sends the head of the answer for a file or a range of it, and returns the body.
func (s *Server) startAnswer(w http.ResponseWriter, r *http.Request, content []byte) []byte {
	answer := httptest.NewRecorder()
	http.ServeContent(answer, r, "", time.Time{}, bytes.NewReader(content))
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	s.log.Bytes += int64(answer.Body.Len())
	return answer.Body.Bytes()
}

func (s *Server) serveBlob(w http.ResponseWriter, r *http.Request) {
	body, cut := s.startBlob(w, r)
	if !cut {
		_, _ = w.Write(body)
		return
	}
	_, _ = w.Write(body[:len(body)/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

func (s *Server) startBlob(w http.ResponseWriter, r *http.Request) (body []byte, cut bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log.Downloads++
	if r.Header.Get("Authorization") != "" {
		s.log.LeakedTokens++
	}

	n, err := strconv.Atoi(r.PathValue("grant"))
	signed := err == nil && n >= 0 && n < len(s.grants) && r.URL.Query().Get("Signature") == Signature
	if !signed || s.quirks.SignedUses > 0 && s.grants[n].uses == s.quirks.SignedUses {
		w.WriteHeader(http.StatusForbidden)
		return nil, false
	}
	if span := s.grants[n].span; span != "" && span != r.Header.Get("Range") {
		w.WriteHeader(http.StatusForbidden)
		return nil, false
	}
	s.grants[n].uses++

	if s.quirks.IgnoreRanges {
		r.Header.Del("Range")
	}
	w.Header().Set("ETag", `"not-the-hash-in-the-listing"`)
	return s.startAnswer(w, r, s.grants[n].content), isNth(s.log.Downloads, s.quirks.CutEvery)
}
