package warc

import (
	"bytes"
	"io"
	"strings"
)

// maxHeld is how many answers without a body may come between one such answer and its request.
const maxHeld = 4096

// headTracker tells which answers are to a HEAD request, and so look like an
// empty file. The request's record may come before the answer's or after it.
type headTracker struct {
	requests map[string]bool // the ids of HEAD requests
	answers  map[string]bool // the ids that they name
	held     []*Record       // answers without a body, oldest first

	// Records that name no other are paired with their neighbours of the same address.
	lastAnswer *Record
	lastHead   string
}

func (t *headTracker) seeRequest(request *Record) {
	previous := t.lastAnswer
	t.lastAnswer = nil
	t.lastHead = ""
	if !bytes.HasPrefix(bytes.TrimSpace(request.block), []byte("HEAD ")) {
		return
	}

	if t.requests == nil {
		t.requests = map[string]bool{}
		t.answers = map[string]bool{}
	}
	t.requests[strings.Clone(request.id)] = true
	for _, id := range request.concurrent {
		t.answers[strings.Clone(id)] = true
	}
	if len(request.concurrent) > 0 {
		return
	}

	t.lastHead = strings.Clone(request.URI)
	if previous != nil && previous.URI == request.URI && len(previous.concurrent) == 0 {
		previous.toHead = true
	}
}

// hold keeps a copy of an answer that has no body, and reports whether it did.
func (t *headTracker) hold(answer *Record) bool {
	afterHead := t.lastHead != "" && t.lastHead == answer.URI && len(answer.concurrent) == 0
	t.lastAnswer = nil
	t.lastHead = ""
	if answer.hasPayload() {
		return false
	}

	t.lastAnswer = answer.clone()
	t.lastAnswer.toHead = afterHead
	t.held = append(t.held, t.lastAnswer)
	return true
}

func (t *headTracker) release() *Record {
	answer := t.held[0]
	t.held[0] = nil
	t.held = t.held[1:]

	answer.toHead = answer.toHead || t.answers[answer.id]
	for _, id := range answer.concurrent {
		answer.toHead = answer.toHead || t.requests[id]
	}
	return answer
}

// Next returns the next response or revisit, or io.EOF. Those without a body
// come late, once their requests are known. After a *Corrupt error it goes on
// at the next record that it can find.
func (r *Reader) Next() (*Record, error) {
	for !r.ended && len(r.heads.held) <= maxHeld && r.heldBytes < maxBlock {
		record, err := r.nextRecord()
		switch {
		case isEOF(err):
			r.ended = true
		case err != nil:
			return nil, err
		case record.isMetadata:
			return record, nil
		case record.isRequest:
			r.heads.seeRequest(record)
		case r.heads.hold(record):
			r.heldBytes += record.size()
		default:
			return record, nil
		}
	}
	if len(r.heads.held) == 0 {
		return nil, io.EOF
	}
	record := r.heads.release()
	r.heldBytes -= record.size()
	return record, nil
}

func (r *Record) hasPayload() bool {
	_, payload, _ := cutHeader(r.block)
	if bytes.HasPrefix(payload, []byte("HTTP/")) {
		payload = r.Response().payload // after an interim answer
	}
	return len(bytes.TrimLeft(payload, "\r\n")) > 0
}

func (r *Record) size() int { return len(r.block) + len(r.URI) }

func (r *Record) clone() *Record {
	c := *r
	c.block = bytes.Clone(r.block)
	for _, text := range []*string{&c.URI, &c.Date, &c.Digest, &c.id, &c.truncated} {
		*text = strings.Clone(*text)
	}
	c.concurrent = nil
	for _, id := range r.concurrent {
		c.concurrent = append(c.concurrent, strings.Clone(id))
	}
	return &c
}
