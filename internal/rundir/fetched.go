package rundir

// This file keeps, beside an index, how the fetches for a corpus ended. A run's report says so.

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// FetchedDir is the folder of an index that tells of the fetches into it.
const FetchedDir = "fetched"

// A FetchLog tells of the last fetch for one corpus under one policy. It changes no verdict.
type FetchLog struct {
	store  *storage.Store
	index  string
	corpus string
	policy string
}

// A fetchRecord is one shard's part of a FetchLog.
type fetchRecord struct {
	Shards int    `json:"shards"`
	Policy string `json:"policy_sha256"`
	audit.Fetch
}

// NewFetchLog knows a corpus by its files' names and sizes, however the command line named them.
func NewFetchLog(store *storage.Store, index string, files []sources.File, policyHash string) FetchLog {
	names := make([]string, len(files))
	for i := range files {
		names[i] = fmt.Sprint(storage.Absolute(files[i].Name), " ", files[i].Size)
	}
	slices.Sort(names)
	corpus := storage.SumOf([]byte(strings.Join(names, "\n"))).SHA256[:32]
	return FetchLog{store: store, index: index, corpus: corpus, policy: policyHash}
}

func (l FetchLog) name(shard int) string {
	return storage.Join(l.index, FetchedDir, fmt.Sprintf("%s-%d.json", l.corpus, shard))
}

// read gives an empty record where none can be read: a run needs none, and may not be allowed to look for one.
func (l FetchLog) read(ctx context.Context, shard int) (record fetchRecord) {
	text, err := l.store.ReadFile(ctx, l.name(shard))
	if err != nil || json.Unmarshal(text, &record) != nil {
		return fetchRecord{}
	}
	if record.Policy != l.policy {
		record.Asked = nil
	}
	return record
}

// Write records how a shard's fetch ended. The sources that earlier fetches asked to the end stay on record.
func (l FetchLog) Write(ctx context.Context, shard, shards int, ended audit.Fetch) error {
	ended.Asked = slices.Concat(ended.Asked, l.read(ctx, shard).Asked)
	slices.Sort(ended.Asked)
	ended.Asked = slices.Compact(ended.Asked)
	text, err := json.Marshal(fetchRecord{Shards: max(shards, 1), Policy: l.policy, Fetch: ended})
	if err != nil {
		return err
	}
	return l.store.WriteFile(ctx, l.name(shard), "", text)
}

// Read sums the shards up. A source counts as asked only if all of them asked it.
func (l FetchLog) Read(ctx context.Context) audit.Fetch {
	if !storage.TraitsOf(l.index).Writable {
		return audit.Fetch{}
	}

	first := l.read(ctx, 0)
	all := first.Fetch
	for shard := 1; shard < first.Shards; shard++ {
		part := l.read(ctx, shard)
		all.BudgetEnded = all.BudgetEnded || part.BudgetEnded
		all.FailedRows += part.FailedRows
		all.Asked = slices.DeleteFunc(all.Asked, func(name string) bool { return !slices.Contains(part.Asked, name) })
	}
	return all
}
