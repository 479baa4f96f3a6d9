package sources

import (
	"path/filepath"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// Captures that lie beside a corpus must not become rows of it.
func TestWARCFilesBesideTablesAreRefused(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, "pages.jsonl", "")
	Write(t, dir, "robots/captures.warc.gz", "")
	_, err := FindCorpus(t.Context(), storage.Default, []string{dir})
	Fails(t, err, "robots/captures.warc.gz", "pages.jsonl", "glob")

	names := []string{filepath.Join(dir, "*.jsonl"), filepath.Join(dir, "robots")}
	files := Must(FindCorpus(t.Context(), storage.Default, names))
	Equal(t, "files that were named apart", len(files), 2)
}
