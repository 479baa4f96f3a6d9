package sources

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func TestStatsBesideAShardAreLeftOut(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"0.parquet", "0.tar", "0_stats.json", "1_stats.json", "a/1.tgz", "a/1_stats.json"} {
		Write(t, dir, name, "")
	}
	var verdicts []string
	for _, f := range Must(FindCorpus(t.Context(), storage.Default, []string{dir})) {
		verdicts = append(verdicts, f.Stem)
	}
	Equal(t, "the names of the verdicts", verdicts, []string{"0", "0.tar", "1_stats", "a/1.tar"})
}
