package storage

import "testing"

var RetryAfter = retryAfter

// KeepOneSpool makes each local copy of a web file displace the one before.
func KeepOneSpool(t *testing.T) {
	t.Helper()
	bytes := maxSpoolBytes
	spared := sparedSpools
	t.Cleanup(func() {
		maxSpoolBytes = bytes
		sparedSpools = spared
	})
	maxSpoolBytes = 1
	sparedSpools = 1
}
