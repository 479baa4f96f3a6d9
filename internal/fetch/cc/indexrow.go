package cc

import (
	"encoding/binary"
	"net/http"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/weburl"
)

// emptyDigest is the SHA-1 of no bytes.
const emptyDigest = "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"

// A place is where a record lies, and the address that it is of.
type place struct {
	url, file      string
	offset, length int64
}

// An indexRow is a row of a crawl's index.
type indexRow struct {
	place
	time, status                int64
	redirect, digest, truncated string
	// body is the record that is read for it: its own, or another with the same payload.
	body place
}

// question is settled once the record is stored.
func (h *indexRow) question() string { return "cc " + h.file + " " + strconv.FormatInt(h.offset, 10) }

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

func (h *indexRow) fields() (texts []*string, numbers []*int64) {
	texts = []*string{&h.url, &h.file, &h.redirect, &h.digest, &h.truncated, &h.body.url, &h.body.file}
	numbers = []*int64{&h.offset, &h.length, &h.time, &h.status, &h.body.offset, &h.body.length}
	return texts, numbers
}

func (h *indexRow) encode() []byte {
	var data []byte
	texts, numbers := h.fields()
	for _, text := range texts {
		data = binary.AppendUvarint(data, uint64(len(*text)))
		data = append(data, *text...)
	}
	for _, number := range numbers {
		data = binary.AppendVarint(data, *number)
	}
	return data
}

// decodeIndexRow takes bytes that a checksum has vouched for.
func decodeIndexRow(data []byte) *indexRow {
	h := &indexRow{}
	texts, numbers := h.fields()
	for _, text := range texts {
		size, n := binary.Uvarint(data)
		*text = string(data[n:][:size])
		data = data[n:][size:]
	}
	for _, number := range numbers {
		value, n := binary.Varint(data)
		*number = value
		data = data[n:]
	}
	return h
}
