package cc

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/weburl"
)

// emptyDigest is the SHA-1 of no bytes.
const emptyDigest = "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"

// truncationUnknown stands in for the column that the index lacks before CC-MAIN-2019-47.
const truncationUnknown = "unknown"

// A place is where a record lies, and the address that it is of.
type place struct {
	url, file      string
	offset, length int64
}

func (p place) end() int64 { return p.offset + p.length }

// check refuses a place that no record can have.
func (p place) check() error {
	if p.offset < 0 || p.length <= 0 || p.length > maxSpan || p.end() < 0 || !isBelowBase(p.file) {
		return fmt.Errorf("the index puts the record of %.200q at offset %d, with %d bytes, in %.200q, "+
			"which cannot be right", p.url, p.offset, p.length, p.file)
	}
	return nil
}

// An indexRow is a row of a crawl's index.
type indexRow struct {
	place
	time, status                int64
	redirect, digest, truncated string
	// crawl is the crawl's id, and site the key of the site that the row was found for.
	crawl string
	site  uint64
	// weight is how many rows of the corpus it settles, in units of 1/rowWeight.
	weight int64
	// body is the record that is read for it: its own, or another with the same payload.
	body place
}

// question is settled once the record is stored.
func (h *indexRow) question() string {
	if h.check() != nil {
		return fmt.Sprintf("cc %s %q %d", h.crawl, h.url, h.time) // bad rows may all have one place
	}
	return "cc " + h.file + " " + strconv.FormatInt(h.offset, 10)
}

func (h *indexRow) id() uint64 { return xxh3.HashString(h.question()) }

func (h *indexRow) isRedirect() bool { return h.status/100 == 3 && h.status != http.StatusNotModified }

// mayCount is false for an answer that is a failure, or a repeat, whatever its record holds.
func (h *indexRow) mayCount() bool {
	return h.status/100 == 2 || h.isRedirect() || h.status/100 == 4 && h.status != http.StatusTooManyRequests
}

// hidesReference reports whether only the record tells where the capture leads: it
// is a revisit, which has no digest in the index, or a redirect without its target.
func (h *indexRow) hidesReference() bool {
	return h.mayCount() && h.digest == "" || h.isRedirect() && h.redirect == ""
}

func (h *indexRow) needsRecord() bool { return h.status/100 == 2 || h.hidesReference() }

// mayShare reports whether another record with the same digest can stand for this one. An
// empty payload is also what a broken transfer leaves, which only the record's own header tells.
func (h *indexRow) mayShare() bool {
	return h.status == http.StatusOK && h.truncated == "" && h.digest != "" && h.digest != emptyDigest
}

// targetOf returns the address that a redirect leads to, or nothing.
func targetOf(url, location string) string {
	origin, path, ok := weburl.Split(url)
	if !ok {
		return ""
	}
	origin, path, ok = weburl.Resolve(origin, path, location)
	if !ok {
		return ""
	}
	return origin + path
}

func (h *indexRow) code(c *codec) {
	c.texts(&h.url, &h.file, &h.redirect, &h.digest, &h.truncated, &h.crawl, &h.body.url, &h.body.file)
	c.numbers(&h.offset, &h.length, &h.time, &h.status, &h.weight, &h.body.offset, &h.body.length)
	c.keys(&h.site)
}
