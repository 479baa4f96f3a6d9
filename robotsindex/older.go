package robotsindex

import (
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/robotstxt"
)

// The notes and extracts in a layer of older rules may lack what a body means today. So lookups read such a layer's
// bodies again, one block at a time as they need them, and use a stored extract only if it is still the right one.

// A rereading is what today's rules make of a stored body.
type rereading struct {
	signals, crawl [2]uint64 // as Extract.Hash
	notes          robotstxt.Notes
}

// rereadings is for the bodies of one segment, by id. Goroutines that race store equal values.
type rereadings []atomic.Pointer[rereading]

func (s *segment) hasOlderRules() bool { return s.reread != nil }

// readBody fills reduced, and returns the notes that a slot has for the body.
func readBody(reduced *robotstxt.Reduced, body []byte) robotstxt.Notes {
	text := robotstxt.Clip(body)
	reduced.Reduce(text)
	if robotstxt.IsBinary(text) {
		return binaryNote
	}
	return reduced.Notes
}

func extractHash(text []byte) [2]uint64 {
	if len(text) == 0 {
		return [2]uint64{}
	}
	hash := xxh3.Hash128(text)
	return [2]uint64{hash.Lo, hash.Hi}
}

// reread returns the zero rereading after a fault.
func (h *History) reread(s *segment, body uint32) rereading {
	if int(body) >= len(s.reread) {
		h.ok(s.malformed())
		return rereading{}
	}
	if s.reread[body].Load() == nil && !h.ok(h.rereadBlock(s, body)) {
		return rereading{}
	}
	return *s.reread[body].Load()
}

// rereadBlock reads a body and the others in its block, since unpacking that costs more than reading one body does.
func (h *History) rereadBlock(s *segment, body uint32) error {
	block, err := h.blobs.blockBefore(s, bodyStore, body)
	if err != nil {
		return err
	}

	for {
		text, more := block.next()
		if !more || int(block.id) >= len(s.reread) {
			break
		}
		notes := readBody(&h.reduced, text)
		s.reread[block.id].Store(&rereading{
			signals: extractHash(h.reduced.Signals),
			crawl:   extractHash(h.reduced.Crawl),
			notes:   notes,
		})
	}
	if s.reread[body].Load() == nil {
		return s.malformed()
	}
	return nil
}

// currentExtract returns stored if today's rules give the same, and else one that Text makes from the body.
func (h *History) currentExtract(c *Capture, withWildcard bool, stored Extract) Extract {
	now := h.reread(c.segment, c.body)
	current := Extract{Hash: now.signals, segment: c.segment, id: c.body, form: signalsOfBody}
	if withWildcard {
		current.Hash = now.crawl
		current.form = crawlOfBody
	}

	switch current.Hash {
	case stored.Hash:
		return stored
	case [2]uint64{}:
		return Extract{}
	}
	return current
}

func (h *History) textOfBody(e Extract) []byte {
	body, err := h.blobs.blob(e.segment, bodyStore, e.id)
	if !h.ok(err) {
		return nil
	}
	readBody(&h.reduced, body)
	if e.form == crawlOfBody {
		return h.reduced.Crawl
	}
	return h.reduced.Signals
}
