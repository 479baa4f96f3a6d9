package robotsindex

// Extract names the lines of a file that decide anything. Files that differ
// only in other lines have the same extract.
type Extract struct {
	// Hash is that of the text, and zero if the text is empty.
	Hash [2]uint64

	segment *segment
	id      uint32
	form    extractForm
}

// An extractForm says where the text is. If it is made from a body, the extract's id is that of the body.
type extractForm uint8

const (
	storedText extractForm = iota
	signalsOfBody
	crawlOfBody
)

// Extract leaves out the wildcard's Allow and Disallow rules, unless withWildcard is set.
func (h *History) Extract(c *Capture, withWildcard bool) Extract {
	defer h.endRead(beginRead())
	return h.currentExtract(c, withWildcard, h.storedExtract(c, withWildcard))
}

func (h *History) storedExtract(c *Capture, withWildcard bool) Extract {
	id := c.signals
	if withWildcard && c.HasFile {
		if row, err := c.segment.row(bodiesSection, c.body); h.ok(err) {
			id = le.Uint32(row)
		}
	}
	if id == 0 {
		return Extract{}
	}
	row, err := c.segment.row(extractsSection, id)
	if !h.ok(err) {
		return Extract{}
	}
	return Extract{Hash: [2]uint64{le.Uint64(row), le.Uint64(row[8:])}, segment: c.segment, id: id}
}

// Text returns an extract as a robots.txt with the line numbers of the whole
// file. The bytes hold until the next call.
func (h *History) Text(e Extract) []byte {
	defer h.endRead(beginRead())
	if e.form != storedText {
		return h.textOfBody(e)
	}
	if e.id == 0 {
		return nil
	}
	text, err := h.extracts.blob(e.segment, extractStore, e.id)
	h.ok(err)
	return text
}
