package storage_test

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// Pruning the walk too early loses the deeper files in silence, as long as a shallower one matches.
func TestGlobReachesEveryDepth(t *testing.T) {
	dir := t.TempDir()
	for _, rel := range []string{"a.parquet", "t/b.parquet", "t/data/day=1/c.parquet", "u/data/d.csv"} {
		Write(t, dir, rel, "")
	}
	for pattern, want := range map[string][]string{
		"**/*.parquet":      {"a.parquet", "t/b.parquet", "t/data/day=1/c.parquet"},
		"*/**/day=*/*":      {"t/data/day=1/c.parquet"},
		"**/data":           {"t/data/day=1/c.parquet", "u/data/d.csv"},
		"[t]/*/*/c.parquet": {"t/data/day=1/c.parquet"},
	} {
		var got []string
		for _, entry := range Must(impatient(t).Expand(t.Context(), dir+"/"+pattern)) {
			got = append(got, entry.Rel)
		}
		Equal(t, pattern, got, want)
	}
}
