package robotsindex

import (
	"bytes"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// SiteFile is a file in which a whole origin reserves its rights.
type SiteFile uint8

// The site files.
const (
	// RobotsTxt is what a History reads unless it is turned to a site file.
	RobotsTxt SiteFile = iota
	TDMRep
	AITxt
	SiteFileCount
)

var sitePaths = [...]string{
	RobotsTxt: robotsPath,
	TDMRep:    "/.well-known/tdmrep.json",
	AITxt:     "/ai.txt",
}

// Path is the file's address within its origin.
func (f SiteFile) Path() string { return sitePaths[f] }

// cutSiteFile splits the key of a site file. It reports false for any other key.
func cutSiteFile(key string) (origin string, file SiteFile, ok bool) {
	for _, file := range [...]SiteFile{TDMRep, AITxt} {
		origin, found := strings.CutSuffix(key, file.Path())
		if found && isOriginKey(origin) {
			return origin, file, true
		}
	}
	return "", RobotsTxt, false
}

// LoadFile is Load for a site file of an origin. InEffect, Next, Tried, All, Chain and Body then answer for that
// file, and a body that does not parse as one is a failure.
//
// Newest does not count site files, so their captures may be later than it. To judge by the newest evidence,
// ask InEffect for a time after all captures, such as 1<<40, and not for Newest.
func (h *History) LoadFile(origin Origin, file SiteFile) bool {
	h.key = append(append(h.key[:0], origin.Name...), file.Path()...)
	key := buffers.String(h.key)
	return h.load(key, hashOf(key), file)
}

// BodyHash names a capture's file by its content, alike in every index. It is zero if there is no file.
func (h *History) BodyHash(c *Capture) (hash [12]byte) {
	defer h.endRead(beginRead())
	if c.segment != nil {
		copy(hash[:], h.shaOf(c.segment, c.body))
	}
	return hash
}

// maxParsed bounds the bodies of which an Index remembers whether they parse, which spares unpacking them.
const maxParsed = 1 << 19

type parsedKey struct {
	hash [shaPrefix]byte
	file SiteFile
}

// parses reports whether a capture's body is valid as the loaded site file. This is asked when the index is
// read, because a redirect can make a site file of any address.
func (h *History) parses(c *Capture) bool {
	key := parsedKey{hash: h.BodyHash(c), file: h.loaded.file}
	parses, known := h.index.parsed.GetIfPresent(key)
	if known {
		return parses
	}

	body, err := h.blobs.blob(c.segment, bodyStore, c.body)
	if !h.ok(err) {
		return false
	}
	parses = key.file.Parses(body)
	h.index.parsed.Set(key, parses)
	return parses
}

// Parses reports whether a body is such a file. A capture with any other body is a failure.
func (f SiteFile) Parses(body []byte) bool {
	body = robotstxt.Clip(body)
	if f == AITxt {
		return isAITxt(body)
	}
	_, err := pagemeta.ParseTDMRep(body)
	return err == nil
}

// isAITxt tells an ai.txt from what servers send in its place. The syntax of robots.txt takes any text, so
// "Not found" would otherwise be a file that allows everything.
func isAITxt(body []byte) bool {
	first := firstStatement(buffers.String(body))
	if first == "" {
		return true
	}

	var reduced robotstxt.Reduced
	reduced.Reduce(body)
	if strings.HasPrefix(first, "<") {
		// An error page may quote the request's User-Agent header, but has no Allow or Disallow line.
		return bytes.Contains(bytes.ToLower(reduced.Crawl), []byte("allow"))
	}
	return len(reduced.Crawl) > 0
}

// firstStatement returns the first line that is neither blank nor a comment, or "" if there is none.
func firstStatement(text string) string {
	for _, line := range robotstxt.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}
