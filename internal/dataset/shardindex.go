package dataset

// This file passes over the JSON files that list a folder's shards, such as that of WebDataset's wids.

import (
	"bytes"
	"context"
	"encoding/json"
	"path"
	"strings"

	"github.com/robotsieve/robotsieve/internal/weburl"
)

const maxShardIndex = 16 << 20

func mayBeShardIndex(f *File) bool {
	return strings.EqualFold(path.Ext(f.Rel), ".json") && f.Size <= maxShardIndex
}

func withoutShardIndexes(ctx context.Context, files []File) ([]File, error) {
	shards := map[string]bool{}
	for i := range files {
		if f := &files[i]; f.Kind.IsCorpus() && !mayBeShardIndex(f) {
			shards[path.Base(f.Rel)] = true
		}
	}
	if len(shards) == 0 {
		return files, nil
	}

	return without(ctx, files, func(ctx context.Context, f *File) (bool, error) {
		if !mayBeShardIndex(f) {
			return false, nil
		}
		text, err := f.readStart(ctx, maxShardIndex)
		return isShardIndex(text, shards), err
	})
}

// isShardIndex reports whether text is one JSON value that names a shard, and has the URL of nothing else.
func isShardIndex(text []byte, shards map[string]bool) bool {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if !json.Valid(text) {
		return false
	}

	namesShard := false
	tokens := json.NewDecoder(bytes.NewReader(text))
	for {
		token, err := tokens.Token()
		if err != nil {
			return namesShard
		}
		value, _ := token.(string)
		_, _, isURL := weburl.Split(value)
		switch {
		case shards[path.Base(value)]:
			namesShard = true
		case isURL:
			return false
		}
	}
}
