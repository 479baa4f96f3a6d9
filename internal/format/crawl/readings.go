package crawl

import (
	"github.com/robotsieve/robotsieve/internal/format/warc"
	"github.com/robotsieve/robotsieve/internal/pagemeta"
)

// AppendReadings appends what each row's headers and meta tags say, with those of its sources,
// or nothing if no row has any to go by.
func (b *batch) AppendReadings(readings []pagemeta.Reading) []pagemeta.Reading {
	start := len(readings)
	checked := false
	for _, at := range b.rows {
		r := &b.records[at]
		reading := warc.ReadingOf(r.header(b.text), b.text[r.blockStart:r.blockEnd])
		for _, source := range r.sources {
			reading = combine(reading, source.reading)
		}
		readings = append(readings, reading)
		checked = checked || reading.Checked || !reading.Page.IsZero()
	}
	if !checked {
		return readings[:start]
	}
	return readings
}

// combine returns a reading that refuses wherever either does.
func combine(a, b pagemeta.Reading) pagemeta.Reading {
	a.Checked = a.Checked || b.Checked
	if a.Page.IsZero() {
		a.Page = b.Page
		return a
	}

	a.Page.Image = a.Page.Image || b.Page.Image
	a.Page.RobotsHeader += b.Page.RobotsHeader
	a.Page.RobotsMeta += b.Page.RobotsMeta
	if b.Page.ContentUsage().Refuses() {
		a.Page.Usage = b.Page.Usage
		a.Page.Signal = b.Page.Signal
	}
	if b.Page.TDM(pagemeta.Finding{}).Refuses() {
		a.Page.TDMHeader = b.Page.TDMHeader
		a.Page.TDMMeta = b.Page.TDMMeta
	}
	return a
}
