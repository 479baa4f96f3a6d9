package storage

import (
	"os"
	"testing"
)

var (
	RetryAfter = retryAfter
	LimitWait  = limitWait
)

// KeepOneLocalCopy makes each local copy of a web file displace the one before.
func KeepOneLocalCopy(t *testing.T) {
	t.Helper()
	bytes := maxCopyBytes
	spared := minCopies
	t.Cleanup(func() {
		maxCopyBytes = bytes
		minCopies = spared
	})
	maxCopyBytes = 1
	minCopies = 1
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

// ReplaceSync calls sync in place of each fsync of a local file or folder.
func ReplaceSync(t *testing.T, sync func(*os.File) error) {
	t.Helper()
	t.Cleanup(func() { fsync = (*os.File).Sync })
	fsync = sync
}
