package warc

import "io"

// MixedReader is a Reader for a caller that takes both captures and pages from one pass over a file.
type MixedReader struct {
	records   *Reader
	preview   func(*Record)
	previewed *Record // the last
}

// NewMixedReader takes a function that is shown each answer without a body, before any later record is returned.
// Next returns such an answer late, so a redirect could otherwise come after its target.
func NewMixedReader(r io.Reader, preview func(*Record)) *MixedReader {
	records := NewReader(r)
	records.metadata = true
	return &MixedReader{records: records, preview: preview}
}

// Next is that of Reader, but also returns metadata records, which is what a WAT file has.
func (r *MixedReader) Next() (*Record, error) {
	record, err := r.records.Next()

	held := r.records.heads.held
	first := len(held)
	for first > 0 && held[first-1] != r.previewed {
		first--
	}
	for _, answer := range held[first:] {
		r.preview(answer)
		r.previewed = answer
	}
	return record, err
}

// IsMetadata reports whether the record holds no answer of its own.
func (r *Record) IsMetadata() bool { return r.isMetadata }
