package pipeline

import "sync"

// Progress is how far a job has come.
type Progress struct {
	// TotalBytes is 0 if it is not known.
	Bytes, TotalBytes int64
	Files, TotalFiles int
	Rows              int64
}

// A meter adds progress up, and passes it on.
type meter struct {
	mu     sync.Mutex
	now    Progress
	report func(Progress)
}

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
