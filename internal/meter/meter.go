// Package meter adds up a command's progress.
package meter

import (
	"sync"
)

// Progress is how far a command has come.
type Progress struct {
	// TotalBytes is 0 if it is not known.
	Bytes, TotalBytes int64
	Files, TotalFiles int
	Rows              int64
}

// A Meter adds progress up, and passes it on. It is safe for concurrent use once it is started.
type Meter struct {
	mu     sync.Mutex
	now    Progress
	report func(Progress)
}

// New returns a meter that calls report, which may be nil, but never twice at once.
func New(report func(Progress)) *Meter { return &Meter{report: report} }

// Start says how much there is to do.
func (m *Meter) Start(files int, bytes int64) {
	m.now = Progress{TotalFiles: files, TotalBytes: bytes}
	m.Add(0, 0, 0)
}

// Add counts work that is done.
func (m *Meter) Add(bytes, rows int64, files int) {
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
