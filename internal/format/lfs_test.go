package format_test

import (
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/format"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func TestAGitLFSPointerIsRefusedByName(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("5a", 32) + "\nsize 7\n"
	store := storage.New(storage.Options{})
	for _, ending := range strings.Fields("parquet arrow jsonl jsonl.zst csv txt tar warc.gz wet") {
		_, err := format.Detect("a."+ending).Open(t.Context(), store, Stored(t, pointer), nil)
		Fails(t, err, "Git LFS pointer", "git lfs pull")
	}
}
