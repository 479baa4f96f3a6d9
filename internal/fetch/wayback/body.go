package wayback

import (
	"bytes"
	"crypto/sha1"
	"encoding/base32"
	"errors"
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/format/warc"
	"github.com/robotsieve/robotsieve/robotstxt"
)

const (
	emptyDigest = "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"
	// maxBodyBytes holds all that is read of a file, even in UTF-16.
	maxBodyBytes  = 2*robotstxt.MaxSize + 4
	maxCacheBytes = 64 << 20
	// maxCodings allows for a compressed capture that the archive compresses again.
	maxCodings = 2
)

var errUndecodable = errors.New("the body is not in the coding that its header names")

func isDigest(digest string) bool {
	sum, err := base32.StdEncoding.DecodeString(digest)
	return err == nil && len(sum) == sha1.Size
}

func digestOf(body []byte) string {
	sum := sha1.Sum(body)
	return base32.StdEncoding.EncodeToString(sum[:])
}

// matches reports whether a body has its digest, or cannot be checked. A digest is of the bytes as the site
// sent them, and the archive may have undone their coding.
func matches(digest string, r *reply, decoded []byte) bool {
	if !isDigest(digest) || r.clipped || len(decoded) > maxBodyBytes {
		return true
	}
	if digest == digestOf(r.body) || digest == digestOf(decoded) {
		return true
	}
	unwrapped, err := decodeOnce(r.body, "", maxBodyBytes)
	if err == nil && digest == digestOf(unwrapped) {
		return true
	}
	return wasCoded(r) && len(decoded) > 0
}

func wasCoded(r *reply) bool {
	content := r.header.Get("X-Archive-Orig-Content-Encoding")
	transfer := r.header.Get("X-Archive-Orig-Transfer-Encoding")
	return content != "" || transfer != ""
}

// wasCutShort reports whether the archive's crawler got less than the site announced.
func wasCutShort(r *reply) bool {
	announced, err := strconv.Atoi(r.header.Get("X-Archive-Orig-Content-Length"))
	if err != nil || r.clipped || wasCoded(r) {
		return false
	}
	decoded, _ := decode(r.body, r.header.Get("Content-Encoding"), maxBodyBytes)
	return announced > max(len(r.body), len(decoded)) && len(decoded) <= maxBodyBytes
}

// decode undoes compression, and stops one byte past the limit. The bytes count for more than the header does.
func decode(data []byte, coding string, limit int) (body []byte, whole bool) {
	for range maxCodings {
		var err error
		data, err = decodeOnce(data, coding, limit)
		if err != nil {
			return nil, false
		}
		coding = ""
	}
	return data, true
}

// decodeOnce returns data as it is, if it is not compressed.
func decodeOnce(data []byte, coding string, limit int) ([]byte, error) {
	switch {
	case bytes.HasPrefix(data, []byte{0x1f, 0x8b}):
		return compress.GunzipPrefix(data, limit+1)
	case strings.EqualFold(coding, "deflate") && robotstxt.IsBinary(data), strings.EqualFold(coding, "br"):
		// Brotli has no signature and a short stream may look like text, so the only test is to decode it.
		response := warc.Received(http.StatusOK, http.Header{"Content-Encoding": {coding}}, data, false)
		body, whole := response.Body(limit)
		if whole {
			return body[:min(len(body), limit+1)], nil
		}
		if robotstxt.IsBinary(data) {
			return nil, errUndecodable
		}
	}
	return data, nil
}

// bodyCache holds a capture for each digest, and starts afresh when it is full.
type bodyCache struct {
	// loadLocks keep two sites from replaying the same body at once.
	loadLocks [256]sync.Mutex

	mu       sync.Mutex
	byDigest map[string]*provider.Capture
	bytes    int
}

func (b *bodyCache) get(digest string, load func() (*provider.Capture, error)) (*provider.Capture, error) {
	lock := &b.loadLocks[uint8(crc32.ChecksumIEEE([]byte(digest)))]
	lock.Lock()
	defer lock.Unlock()

	b.mu.Lock()
	c := b.byDigest[digest]
	b.mu.Unlock()
	if c != nil {
		return c, nil
	}

	c, err := load()
	if c != nil {
		b.put(digest, c)
	}
	return c, err
}

func (b *bodyCache) put(digest string, c *provider.Capture) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byDigest == nil || b.bytes > maxCacheBytes {
		b.byDigest = map[string]*provider.Capture{}
		b.bytes = 0
	}
	b.byDigest[digest] = c
	b.bytes += cap(c.Body)
}
