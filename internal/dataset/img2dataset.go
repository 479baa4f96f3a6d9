package dataset

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format"
)

var shardStats = regexp.MustCompile(`^((?:.*/)?\d+)_stats\.json$`)

// withoutShardStats leaves out the download counts that img2dataset writes beside each numbered shard.
func withoutShardStats(files []File) []File {
	shards := map[string]bool{}
	for _, f := range files {
		plain, stem := format.Strip(f.Rel)
		if strings.HasSuffix(plain, ".tar") || strings.HasSuffix(plain, ".parquet") {
			shards[strings.TrimSuffix(stem, ".tar")] = true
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
		if f.Kind.Is(format.Tar) {
			_, stem := format.Strip(f.Rel)
			shards[strings.TrimSuffix(stem, ".tar")] = true
		}
	}
	if len(shards) == 0 {
		return files, nil
	}

	return without(ctx, files, func(ctx context.Context, f *File) (bool, error) {
		_, stem := format.Strip(f.Rel)
		if !f.Kind.Is(format.Parquet) || !shards[stem] {
			return false, nil
		}
		return isSampleList(ctx, f)
	})
}

func isSampleList(ctx context.Context, f *File) (bool, error) {
	reader, err := f.Kind.Open(ctx, f.store, f.Info, nil)
	if errs.OfStorage(err) {
		return false, err
	}
	if err != nil {
		return false, nil // a corrupt file fails by itself, when it is read
	}
	defer reader.Close()

	isMissing := func(name string) bool { return !slices.Contains(reader.Columns(), name) }
	return !slices.ContainsFunc(sampleListColumns, isMissing), nil
}
