package storage

import (
	"testing"
	"time"
)

// ShortenLockTimes makes a silent holder count as dead after a second.
func ShortenLockTimes(t *testing.T) {
	t.Helper()
	interval := heartbeatInterval
	timeout := lockTimeout
	t.Cleanup(func() {
		heartbeatInterval = interval
		lockTimeout = timeout
	})
	heartbeatInterval = 25 * time.Millisecond
	lockTimeout = time.Second
}

// Kill leaves a lock as the death of its process does.
func (l *Lock) Kill() {
	l.stopHeartbeat()
	l.livenessFile.close()
}

// MoveAway makes a holder look like one on another machine.
func (l *Lock) MoveAway() { removeLivenessFile(l.id) }
