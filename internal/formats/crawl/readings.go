package crawl

import (
	"github.com/robotsieve/robotsieve/internal/formats/warc"
	"github.com/robotsieve/robotsieve/internal/reservation"
)

// AppendReadings appends what each row's headers and meta tags say, or nothing if no row could be checked.
func (b *batch) AppendReadings(readings []reservation.Reading) []reservation.Reading {
	start := len(readings)
	checked := false
	for _, at := range b.rows {
		r := &b.records[at]
		reading := warc.ReadingOf(r.header(b.text), b.text[r.blockStart:r.blockEnd])
		readings = append(readings, reading)
		checked = checked || reading.Checked
	}
	if !checked {
		return readings[:start]
	}
	return readings
}
