package s3fake

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const checksumHeader = "X-Amz-Checksum-Crc32"

type object struct {
	data []byte
	etag string // in quotes
}

func newObject(data []byte) object {
	sum := sha256.Sum256(data)
	return object{data: data, etag: fmt.Sprintf(`"%x"`, sum[:16])}
}

func checksumOf(data []byte) string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)))
}

func (s *Server) get(w http.ResponseWriter, r request) {
	o, found := s.objects[r.key]
	if !found {
		Fail(w, http.StatusNotFound, "NoSuchKey", "The specified key does not exist")
		return
	}
	w.Header().Set("ETag", o.etag)
	http.ServeContent(w, r.Request, "", time.Time{}, bytes.NewReader(o.data))
}

func (s *Server) put(w http.ResponseWriter, r request) {
	if !s.checkData(w, r) || !s.checkConditions(w, r) {
		return
	}
	s.objects[r.key] = newObject(r.body)
	w.Header().Set("ETag", s.objects[r.key].etag)
}

func (s *Server) checkData(w http.ResponseWriter, r request) bool {
	given := r.Header.Get(checksumHeader)
	switch {
	case given == "" && s.quirks.NeedChecksums:
		Fail(w, http.StatusBadRequest, "InvalidRequest",
			"Content-MD5 OR x-amz-checksum- HTTP header is required for requests with Object Lock parameters")
	case given != "" && given != checksumOf(r.body):
		Fail(w, http.StatusBadRequest, "BadDigest", "The checksum did not match")
	default:
		return true
	}
	return false
}

func (s *Server) checkConditions(w http.ResponseWriter, r request) bool {
	match := r.Header.Get("If-Match")
	onlyNew := r.Header.Get("If-None-Match") == "*"
	current, found := s.objects[r.key]
	switch {
	case match == "" && !onlyNew, s.quirks.IgnoreConditions:
		return true
	case s.quirks.RefuseConditions != 0:
		Fail(w, s.quirks.RefuseConditions, "Refused", "No conditional writes")
	case match != "" && !found:
		Fail(w, http.StatusNotFound, "NoSuchKey", "The specified key does not exist")
	case onlyNew && found,
		match != "" && strings.Trim(match, `"`) != strings.Trim(current.etag, `"`),
		s.quirks.RefuseQuotedIfMatch && strings.HasPrefix(match, `"`):
		Fail(w, http.StatusPreconditionFailed, "PreconditionFailed", "A precondition did not hold")
	default:
		return true
	}
	return false
}

type listedObject struct {
	Key, ETag string
	Size      int
}

type listBucketResult struct {
	Contents              []listedObject
	IsTruncated           bool
	NextContinuationToken string `xml:",omitempty"`
}

func (s *Server) list(w http.ResponseWriter, query url.Values) {
	var page listBucketResult
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		if !strings.HasPrefix(key, query.Get("prefix")) || key < query.Get("continuation-token") {
			continue
		}
		if len(page.Contents) == cmp.Or(s.quirks.PageSize, 1000) {
			page.IsTruncated = true
			page.NextContinuationToken = key
			break
		}
		o := s.objects[key]
		page.Contents = append(page.Contents, listedObject{Key: key, ETag: o.etag, Size: len(o.data)})
	}
	if s.quirks.OmitListToken {
		page.NextContinuationToken = ""
	}
	writeXML(w, page)
}
