package audit

import (
	"strings"

	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/humanize"
)

// warnOfListedShards tells of the Parquet files in which img2dataset lists the samples of its tar files again.
func (s *Summary) warnOfListedShards() {
	paths := map[string]bool{}
	for _, in := range s.Provenance.Inputs {
		paths[in.Path] = true
	}

	listed := 0
	for _, in := range s.Provenance.Inputs {
		unpacked, _ := format.Strip(in.Path)
		shard, isTar := strings.CutSuffix(unpacked, ".tar")
		if isTar && paths[shard+".parquet"] {
			listed++
		}
	}
	if listed == 0 {
		return
	}

	s.warnf("A Parquet file of the same name lies beside %s, as img2dataset writes them. Both are filtered, "+
		"so a sample that is in both is counted twice. To count each once, run on the shards alone, "+
		"with a glob such as 'FOLDER/*.tar'.", humanize.Count(listed, "tar shard"))
}
