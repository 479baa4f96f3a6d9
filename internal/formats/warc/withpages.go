package warc

import "io"

// NewReaderWithMetadata is NewReader for a caller that takes both captures and pages from one pass over a file.
// Its Next also returns metadata records, which is what a WAT file has.
func NewReaderWithMetadata(r io.Reader) *Reader { return NewPageReader(r, Quirks{}).records }

// IsMetadata reports whether the record holds no answer of its own.
func (r *Record) IsMetadata() bool { return r.isMetadata }

// PageOf returns the page in a record, if it has one that could be checked. Its error is a *Corrupt.
func (q Quirks) PageOf(record *Record) (page Page, ok bool, err error) {
	pages := PageReader{quirks: q}
	if record.isMetadata {
		return pages.readWAT(record)
	}
	return pages.readResponse(record)
}
