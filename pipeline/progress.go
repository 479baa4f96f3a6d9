package pipeline

import (
	"github.com/robotsieve/robotsieve/internal/meter"
)

// Progress is how far a job has come.
type Progress struct {
	// TotalBytes is 0 if it is not known.
	Bytes, TotalBytes int64
	Files, TotalFiles int
	Rows              int64
}

func meterFor(report func(Progress)) *meter.Meter {
	if report == nil {
		return meter.New(nil)
	}
	return meter.New(func(now meter.Progress) { report(Progress(now)) })
}
