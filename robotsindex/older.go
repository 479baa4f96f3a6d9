package robotsindex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/robotstxt"
	"github.com/robotsieve/robotsieve/storage"
)

// This file reads what earlier releases wrote into today's types. No other code asks which release wrote a layer.
//
//	format 1   has no pages. An index is still written in it until it has some.
//	format 2   has no rows of pages. It counted silent fetches by origin, and those counts are not read.
//	rules 1    stored binary and UTF-16 bodies as they came.
//	rules 1, 2 made notes and extracts that may lack what a body means today. Lookups parse such a layer's bodies
//	           again, one block at a time, and use a stored extract only if it is still the right one.
//
// A manifest may also lack the counts of site files, which are then found by searching the keys.

const (
	firstFormat = 1
	firstRules  = 1
)

// formatFor is the oldest format that will do.
func formatFor(pages bool) int {
	if pages {
		return formatVersion
	}
	return firstFormat
}

// checkFormat refuses a JSON document that a later release wrote.
func checkFormat(name string, document []byte) error {
	var version struct{ Format int }
	err := json.Unmarshal(document, &version)
	if err == nil && version.Format > formatVersion {
		return fmt.Errorf("%s: the index has format %d, and this release reads up to format %d: "+
			"use a newer release", name, version.Format, formatVersion)
	}
	return nil
}

// checkRules refuses an index that lookups cannot read. Compact can, since it parses every body again.
func (x *Index) checkRules() error {
	for _, l := range x.layers {
		if l.Rules < firstRules || l.Rules > rulesVersion {
			return fmt.Errorf("%s was built under version %d of the parsing rules, "+
				"and this release reads version %d to %d: use a newer release, or run filter index compact",
				storage.Public(x.folder.Dir), l.Rules, firstRules, rulesVersion)
		}
	}
	return nil
}

// outdatedLayers counts the layers whose bodies were not parsed under today's rules.
func (x *Index) outdatedLayers() (n int) {
	for _, l := range x.layers {
		if l.Rules != rulesVersion {
			n++
		}
	}
	return n
}

// upgrade prepares a segment that has just been opened for today's lookups.
func (s *segment) upgrade() {
	if s.layer.Rules < rulesVersion {
		s.reparsed = make(reparsedBodies, s.sections[bodiesSection].size/rowSize)
	}
	s.pagesLackRows = s.pages.Rows == 0 && s.pages.Stored > 0
}

// pagesWithoutURL counts the silent fetches that format 2 kept by origin alone.
func (t *tally) pagesWithoutURL() int64 { return t.Pages - t.Stored - t.Silent }

// isObsolete reports whether a record is a count of format 2, which a pending shard of that time may still hold.
func (s *staged) isObsolete() bool { return s.typ == typeObsolete }

// wasMisread reports whether the first rules stored a body, and gave it another meaning than it has today.
func wasMisread(body []byte, notes robotstxt.Notes) bool {
	return notes == binaryNote || !bytes.Equal(robotstxt.Clip(body), body)
}

// A reparsedBody is what today's rules make of a stored body.
type reparsedBody struct {
	signals, crawl [2]uint64 // as Extract.Hash
	notes          robotstxt.Notes
}

// reparsedBodies is for the bodies of one segment, by id. Goroutines that race store equal values.
type reparsedBodies []atomic.Pointer[reparsedBody]

// notesOf returns today's notes on the body that a fetch of a segment has.
func (h *History) notesOf(s *segment, file storedFetch) robotstxt.Notes {
	if s.reparsed == nil {
		return file.notes()
	}
	return h.reparsed(s, file.item).notes
}

// reparsed returns the zero reparsedBody after a fault.
func (h *History) reparsed(s *segment, body uint32) reparsedBody {
	if int(body) >= len(s.reparsed) {
		h.ok(s.malformed())
		return reparsedBody{}
	}
	if s.reparsed[body].Load() == nil && !h.ok(h.reparseBlock(s, body)) {
		return reparsedBody{}
	}
	return *s.reparsed[body].Load()
}

// reparseBlock reads a body and the others in its block, since unpacking that costs more than reading one body does.
func (h *History) reparseBlock(s *segment, body uint32) error {
	block, err := h.blobs.blockBefore(s, bodyStore, body)
	if err != nil {
		return err
	}

	for {
		text, more := block.next()
		if !more || int(block.id) >= len(s.reparsed) {
			break
		}
		notes := readBody(&h.reduced, text)
		s.reparsed[block.id].Store(&reparsedBody{
			signals: extractHash(h.reduced.Signals),
			crawl:   extractHash(h.reduced.Crawl),
			notes:   notes,
		})
	}
	if s.reparsed[body].Load() == nil {
		return s.malformed()
	}
	return nil
}

// currentExtract returns stored if today's rules give the same, and else one that Text makes from the body.
func (h *History) currentExtract(c *Capture, withWildcard bool, stored Extract) Extract {
	if c.segment == nil || c.segment.reparsed == nil {
		return stored
	}

	now := h.reparsed(c.segment, c.body)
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

func extractHash(text []byte) [2]uint64 {
	if len(text) == 0 {
		return [2]uint64{}
	}
	hash := xxh3.Hash128(text)
	return [2]uint64{hash.Lo, hash.Hi}
}

// maxSearched bounds the bytes of keys that are searched for site files, to some tens of milliseconds.
const maxSearched = 256 << 20

// siteFilesIn takes the bytes that it searches off the budget.
func (x *Index) siteFilesIn(l *layer, partition int, budget *int64) (SiteFileCounts, error) {
	info := &l.Segments[partition]
	if info.SiteFiles != nil {
		return *info.SiteFiles, nil
	}
	if storage.TraitsOf(x.folder.Dir).Remote && l.segments[partition].Load() == nil {
		return SiteFileCounts{Partial: true}, nil
	}

	s, err := x.segment(l, partition)
	if err != nil || s.keyCount() == info.Stats.Origins {
		return SiteFileCounts{}, err
	}
	*budget -= int64(s.sections[entriesSection].size)
	if *budget < 0 {
		return SiteFileCounts{Partial: true}, nil
	}
	return s.searchSiteFiles()
}

// keyCount follows from the directory, which has two buckets for each key and one more.
func (s *segment) keyCount() int64 { return int64(s.buckets / 2) }

func (s *segment) searchSiteFiles() (counts SiteFileCounts, err error) {
	rest, err := s.readIn(entriesSection, 0, s.sections[entriesSection].size)
	if err != nil {
		return counts, err
	}
	if !bytes.Contains(rest, []byte(TDMRep.Path())) && !bytes.Contains(rest, []byte(AITxt.Path())) {
		return counts, nil
	}

	var e entry
	for len(rest) > 0 {
		size := cutEntry(rest, &e)
		if size == 0 {
			return counts, s.malformed()
		}
		counts.count(e.key, e.len())
		rest = rest[size:]
	}
	return counts, nil
}
