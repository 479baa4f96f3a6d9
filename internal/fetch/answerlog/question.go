package answerlog

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// A question is words with spaces between them. It is about an origin if one word is that origin, or the address of
// its robots.txt or of a site file. Its key then starts with a hash of the origin, so that the questions about part
// of an index can be found.

func questionKey(question string) key { return keyAbout(originOf(question), question) }

func keyAbout(origin, question string) key {
	k := plainKey(question)
	if origin != "" {
		prefix := originPrefix(origin)
		copy(k[:], prefix[:])
	}
	return k
}

// plainKey is the key of a question about no origin. Earlier releases gave it to every question.
func plainKey(question string) key {
	sum := sha256.Sum256([]byte("question " + question))
	return key(sum[:keySize])
}

func originPrefix(origin string) (prefix [8]byte) {
	binary.BigEndian.PutUint64(prefix[:], robotsindex.NewOrigin(origin).Hash)
	return prefix
}

// originOf returns "" for a question about no origin.
func originOf(question string) string {
	for word := range strings.SplitSeq(question, " ") {
		if !strings.HasPrefix(word, "http") {
			continue
		}
		origin, path, ok := weburl.Split(word)
		if ok && (word == origin || isRulesFile(path)) {
			return origin
		}
	}
	return ""
}

func isRulesFile(path string) bool {
	for file := range robotsindex.SiteFileCount {
		if path == file.Path() {
			return true
		}
	}
	return false
}

// crawlOf returns the crawl of a question that starts "cc CRAWL", and "" for another service's.
func crawlOf(question string) string {
	rest, ok := strings.CutPrefix(question, "cc ")
	if !ok {
		return ""
	}
	crawl, _, _ := strings.Cut(rest, " ")
	return crawl
}

// wholeCrawlKey says that the index has all that a crawl has of an origin.
func wholeCrawlKey(crawl, origin string) key { return keyAbout(origin, "whole "+crawl+" "+origin) }
