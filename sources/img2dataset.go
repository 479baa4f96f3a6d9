package sources

import (
	"regexp"
	"slices"
	"strings"
)

var shardStats = regexp.MustCompile(`^((?:.*/)?\d+)_stats\.json$`)

// withoutShardStats leaves out the download counts that img2dataset writes beside each numbered shard.
func withoutShardStats(files []File) []File {
	shards := map[string]bool{}
	for _, f := range files {
		if strings.HasSuffix(f.Plain, ".tar") || strings.HasSuffix(f.Plain, ".parquet") {
			shards[strings.TrimSuffix(f.Stem, ".tar")] = true
		}
	}
	return slices.DeleteFunc(files, func(f File) bool {
		match := shardStats.FindStringSubmatch(f.Rel)
		return match != nil && shards[match[1]]
	})
}
