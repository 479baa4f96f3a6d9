package formats_test

import (
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/formats"
	"github.com/robotsieve/robotsieve/internal/storage"
	. "github.com/robotsieve/robotsieve/internal/testkit"
)

func TestAGitLFSPointerIsRefusedByName(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("5a", 32) + "\nsize 7\n"
	store := storage.New(storage.Options{})
	for _, ending := range strings.Fields("parquet arrow jsonl jsonl.zst csv txt tar warc.gz wet") {
		_, err := formats.Detect("a."+ending).Open(t.Context(), store, Stored(t, pointer), nil)
		Fails(t, err, "Git LFS pointer", "git lfs pull")
	}
}
