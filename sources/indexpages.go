package sources

import (
	"fmt"
	"path"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/warc"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

var watFiles = captureKind{
	named: "a WAT file (.wat, .wat.gz)",
	takes: isWAT,
	check: (*captureReader).checkWAT,
	read:  (*captureReader).readArchive,
}

func isWAT(file *File) bool {
	plain, _ := format.Strip(file.Rel)
	return strings.EqualFold(path.Ext(plain), ".wat")
}

func (r *captureReader) checkWAT(file *File) error {
	if r.Pages {
		return nil
	}
	return fmt.Errorf("%s is a WAT file, which holds no robots.txt: give --pages to read its headers and meta tags",
		storage.Public(file.Name))
}

func noteRedirect(chunk *robotsindex.Chunk, answer *warc.Record) {
	response := answer.Response()
	chunk.NoteRedirect(&robotsindex.Record{URL: answer.URI, Status: response.Status, Location: response.Location})
}

// addWithPage takes a record as a page, and as a capture if it is one that a run may need.
func addWithPage(chunk *robotsindex.Chunk, record *warc.Record, quirks warc.Quirks) error {
	if !record.IsMetadata() {
		if err := addCapture(chunk.AddAmongPages, record, quirks); err != nil {
			return err
		}
	}

	page, ok, err := quirks.PageOf(record)
	if !ok || err != nil {
		return err
	}
	r := robotsindex.PageRecord{URL: page.URL, Time: page.Time, Place: page.Offset}
	if !page.Says.IsZero() {
		r.Says = page.Says.Append(nil)
	} else if robotsindex.IsRulesFile(page.URL) {
		return nil // it is a capture, and no page of a corpus
	}
	_ = chunk.AddPage(&r) // no row is judged by a URL that is not valid
	return nil
}
