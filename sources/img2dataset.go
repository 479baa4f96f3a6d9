package sources

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/storage"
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

// sampleListColumns are among those that img2dataset gives every list of a shard's downloads.
var sampleListColumns = []string{"key", "url", "status"}

// withoutSampleLists leaves out the Parquet file in which img2dataset lists the samples of a tar shard again.
func withoutSampleLists(ctx context.Context, files []File) ([]File, error) {
	shards := map[string]bool{}
	for _, f := range files {
		if f.kind.Is(format.Tar) {
			shards[strings.TrimSuffix(f.Stem, ".tar")] = true
		}
	}
	if len(shards) == 0 {
		return files, nil
	}

	return without(ctx, files, func(ctx context.Context, f *File) (bool, error) {
		if !f.kind.Is(format.Parquet) || !shards[f.Stem] {
			return false, nil
		}
		present, err := f.Readable(ctx, sampleListColumns)
		return len(present) == len(sampleListColumns), ifOfStorage(err)
	})
}

// ifOfStorage drops any other error, since a corrupt file fails by itself when its turn comes.
func ifOfStorage(err error) error {
	if _, ofStorage := errors.AsType[*storage.Error](err); ofStorage {
		return err
	}
	return nil
}
