package format

import (
	"bytes"
	"regexp"
	"slices"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// showsItsEnd is false for plain text, which may end after any row.
func (s subject) showsItsEnd() bool {
	return s.endMark || s.kind.format.Packing != table.PackedWhole || s.kind.Codec != compress.None
}

// Parquet names a value of a column, or the end of the file.
var place = regexp.MustCompile(
	`\b(line|row|row group|batch|sample|record|item|offset|byte) \d|after \d+ of \d+ values|footer|end in PAR1`)

func namesPlace(t *testing.T, err error) {
	t.Helper()
	if err == nil || !place.MatchString(err.Error()) {
		t.Fatalf("the error names no place in the file: %v", err)
	}
}

// A cut that cannot be seen must at least leave the rows before it as they were.
func (s subject) namesPlaceOfCut(t *testing.T) {
	urls := someURLs(300)
	data := s.file(t, urls)
	got, err := s.scan(t, data[:len(data)*2/3+1], "url")
	if err != nil || s.showsItsEnd() {
		namesPlace(t, err)
		return
	}
	whole := len(got.values) - 1
	Equal(t, "the rows before the cut", got.values[:whole], urls[:whole])
}

// Without checksums, damage inside a value cannot be seen. But no row may go missing for it,
// unless nothing but a line ending tells the rows apart.
func (s subject) namesPlaceOfDamage(t *testing.T) {
	urls := someURLs(300)
	whole := s.file(t, urls)
	damage := []byte{0xff}
	if s.looseText {
		damage = []byte{0}
	}
	for _, from := range []int{len(whole) / 3, len(whole) / 2} {
		data := slices.Clone(whole)
		copy(data[from:], bytes.Repeat(damage, min(1500, len(data)/4)))

		got, err := s.scan(t, data, "url")
		if err != nil || s.kind.Codec != compress.None {
			namesPlace(t, err)
		} else if s.showsItsEnd() {
			Equal(t, "rows", len(got.values), len(urls))
		}
	}
}
