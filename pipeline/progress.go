package pipeline

import "sync"

// Progress is how far a job has come.
type Progress struct {
	// TotalBytes is 0 if it is not known.
	Bytes, TotalBytes int64
	Files, TotalFiles int
	Rows              int64
}

// meterProgress is how far a command has come.
type meterProgress = Progress

// A meter adds progress up, and passes it on. It is safe for concurrent use once it is started.
type meter struct {
	mu     sync.Mutex
	now    meterProgress
	report func(meterProgress)
}

// newMeter returns a meter that calls report, which may be nil, but never twice at once.
func newMeter(report func(meterProgress)) *meter { return &meter{report: report} }

// start says how much there is to do.
func (m *meter) start(files int, bytes int64) {
	m.now = meterProgress{TotalFiles: files, TotalBytes: bytes}
	m.add(0, 0, 0)
}

// add counts work that is done.
func (m *meter) add(bytes, rows int64, files int) {
	if m.report == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now.Bytes += bytes
	m.now.Rows += rows
	m.now.Files += files
	m.report(m.now)
}

func meterFor(report func(Progress)) *meter {
	if report == nil {
		return newMeter(nil)
	}
	return newMeter(func(now meterProgress) { report(Progress(now)) })
}
