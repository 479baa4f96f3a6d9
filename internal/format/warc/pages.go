package warc

import (
	"net/http"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
)

// A Page is one fetch of a page, and what its headers and meta tags said. URL holds until the next is read.
type Page struct {
	URL  string
	Time int64 // in seconds since 1970
	Says pagemeta.Page
	// Offset is that of the record.
	Offset int64
}

// PageOf returns the page in a record, if it has one that could be checked. Its error is a *Corrupt.
func (q Quirks) PageOf(record *Record) (page Page, ok bool, err error) {
	if record.isMetadata {
		return q.readWAT(record)
	}
	return q.readResponse(record)
}

// readResponse passes over errors and redirects, which say nothing of the page at their address.
func (q Quirks) readResponse(record *Record) (page Page, ok bool, err error) {
	fetched, response, err := q.Read(record)
	if err != nil {
		return Page{}, false, err
	}
	if record.segmented {
		response.readSegmentStatus()
	}
	if !deliversPage(response.Status) {
		return Page{}, false, nil
	}
	reading := response.reading()
	return Page{URL: record.URI, Time: fetched, Says: reading.Page, Offset: record.Offset}, reading.Checked, nil
}

// readSegmentStatus restores the status of a first segment, which holds the header and most likely the head.
func (h *Response) readSegmentStatus() {
	first := Response{payload: h.record.block}
	first.readHeader()
	h.Status = first.Status
}

func deliversPage(status int) bool {
	return status >= http.StatusOK && status < http.StatusMultipleChoices || status == http.StatusNotModified
}
