package storage

import "testing"

var (
	RetryAfter = retryAfter
	LimitWait  = limitWait
)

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

// Schemes returns the first prefix of each scheme in the table.
func Schemes() []string {
	var prefixes []string
	for _, s := range schemes {
		prefixes = append(prefixes, s.prefixes[0])
	}
	return prefixes
}

// SchemeOf returns the first prefix of the scheme that serves a name.
func SchemeOf(name string) string { return schemeOf(name).prefixes[0] }
