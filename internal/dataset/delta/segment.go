package delta

// This file chooses the files of a log that give the latest version.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/robotsieve/robotsieve/storage"
)

// A segment is the newest whole checkpoint, if there is one, and every commit after it.
type segment struct {
	checkpoint []storage.Info
	commits    []storage.Info
	checksum   *storage.Info // of the latest version, if its writer left one
}

const lastCheckpoint = "_last_checkpoint"

var (
	// The version of a compaction, FIRST.LAST.compacted.json, is its last.
	versionedName  = regexp.MustCompile(`^(?:\d{20}\.)?(00\d{18})\.(.+)$`)
	singleEnding   = regexp.MustCompile(`^checkpoint\.(parquet|[0-9a-fA-F-]{36}\.(json|parquet))$`)
	partEnding     = regexp.MustCompile(`^checkpoint\.\d{10}\.(\d{10})\.parquet$`)
	errLacksCommit = errors.New("its log has no commit: copy or restore the table again")
)

// A partSet is one attempt at a checkpoint in several parts.
type partSet struct {
	version int64
	parts   int
}

// An inventory is the files of a log by version.
type inventory struct {
	latest       int64 // that any file speaks of
	commits      map[int64]storage.Info
	checksums    map[int64]*storage.Info
	parts        map[partSet][]storage.Info
	checkpoint   []storage.Info
	checkpointed int64
}

func findSegment(ctx context.Context, store *storage.Store, log []storage.Entry) (*segment, error) {
	all := inventory{
		latest:       -1,
		checkpointed: -1,
		commits:      map[int64]storage.Info{},
		checksums:    map[int64]*storage.Info{},
		parts:        map[partSet][]storage.Info{},
	}
	for _, entry := range log {
		all.note(entry)
		if entry.Rel != lastCheckpoint {
			continue
		}
		version, err := hintedVersion(ctx, store, entry.Name)
		if err != nil {
			return nil, err
		}
		all.latest = max(all.latest, version)
	}
	if all.latest < 0 {
		return nil, errLacksCommit
	}

	s := &segment{checkpoint: all.checkpoint, checksum: all.checksums[all.latest]}
	for version := all.checkpointed + 1; version <= all.latest; version++ {
		commit, found := all.commits[version]
		if !found {
			return nil, fmt.Errorf("its log has a gap: %s/%020d.json is missing, and no whole checkpoint covers it. "+
				"Copy or restore the table again", LogFolder, version)
		}
		s.commits = append(s.commits, commit)
	}
	return s, nil
}

func (all *inventory) note(entry storage.Entry) {
	match := versionedName.FindStringSubmatch(entry.Rel)
	if match == nil {
		return
	}
	version, _ := strconv.ParseInt(match[1], 10, 64) // 18 digits always fit
	ending := match[2]
	part := partEnding.FindStringSubmatch(ending)

	switch {
	case ending == "json":
		all.commits[version] = entry.Info
	case ending == "crc":
		all.checksums[version] = &entry.Info
	case singleEnding.MatchString(ending):
		all.noteCheckpoint(version, []storage.Info{entry.Info})
	case part != nil:
		count, _ := strconv.Atoi(part[1])
		set := partSet{version, count}
		all.parts[set] = append(all.parts[set], entry.Info)
		if len(all.parts[set]) == count {
			all.noteCheckpoint(version, all.parts[set])
		}
	case ending != "compacted.json": // such as a writer's temporary file
		return
	}
	all.latest = max(all.latest, version)
}

func (all *inventory) noteCheckpoint(version int64, parts []storage.Info) {
	if version > all.checkpointed {
		all.checkpointed = version
		all.checkpoint = parts
	}
}

// hintedVersion is a version that the table has reached. Writers overwrite the
// hint in place, so one that cannot be parsed says nothing.
func hintedVersion(ctx context.Context, store *storage.Store, name string) (int64, error) {
	text, err := store.ReadFile(ctx, name)
	if err != nil {
		return 0, err
	}
	var hint struct{ Version int64 }
	if json.Unmarshal(text, &hint) != nil {
		return -1, nil
	}
	return hint.Version, nil
}
