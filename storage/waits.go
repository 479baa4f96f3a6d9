package storage

import (
	"fmt"
	"sync"
	"time"
)

const (
	// longWait is the least that the user is told of.
	longWait = 3 * time.Second
	// repeatInterval is the least time between two reports for one reason, since many requests wait at once.
	repeatInterval = time.Minute
)

// A waitReporter passes long waits on to Options.OnWait.
type waitReporter struct {
	onWait func(message string)

	mu       sync.Mutex
	reported map[string]time.Time // by reason
}

func newWaitReporter(onWait func(string)) *waitReporter {
	return &waitReporter{onWait: onWait, reported: map[string]time.Time{}}
}

func (w *waitReporter) report(reason string, wait time.Duration) {
	if w.onWait == nil || reason == "" || wait < longWait {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.reported[reason]) < repeatInterval {
		return
	}
	w.reported[reason] = time.Now()
	w.onWait(fmt.Sprintf("%s: waiting %s before trying again", reason, wait.Round(time.Second)))
}
