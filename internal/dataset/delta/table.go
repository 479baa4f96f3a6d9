// Package delta reads which files of a Delta table are live, and writes the log of a filtered copy.
// It follows PROTOCOL.md of the Delta Lake project, and refuses what it does not implement.
//
// The latest version is read from the newest whole checkpoint (single, multi-part or V2) and the commits after it.
// Reader versions up to 3 are known, with the features timestampNtz, variantType, v2Checkpoint and vacuumProtocolCheck,
// and with deletion vectors and column mapping while unused. A commit that was cut at the end of a line is noticed only
// if the latest version has a .crc file.
//
// The new log has one commit, with the input's schema, partitions, constraints and user properties. Its only statistic
// is each file's count of rows, and files without rows are not in it.
package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"regexp"
	"slices"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

// LogFolder is the folder of a table that holds its log.
const LogFolder = "_delta_log"

// Table is the latest version of a table.
type Table struct {
	Definition
	Files []File // the live ones, by Path
}

// Definition is all of a table but its files.
type Definition struct {
	Protocol *Protocol `json:"protocol,omitempty"`
	Metadata *Metadata `json:"metaData,omitempty"`
}

// File is a data file.
type File struct {
	Path string `json:"path"` // below the table's folder; in an action it is still URL-encoded
	Size int64  `json:"size"`
	// Partition has the values of the partition columns. Delta takes an empty one for a null.
	Partition map[string]string `json:"partitionValues"`

	DeletionVector *struct{} `json:"deletionVector"`
}

// Load replays the log of the table in folder. It is given the listing of the log's folder.
func Load(ctx context.Context, store *storage.Store, folder string, log []storage.Entry) (*Table, error) {
	s, err := findSegment(ctx, store, log)
	if err != nil {
		return nil, err
	}

	r := replay{store: store, live: map[string]File{}}
	if err := r.readCheckpoint(ctx, storage.Join(folder, LogFolder), s.checkpoint); err != nil {
		return nil, err
	}
	if err := r.readCommits(ctx, s.commits); err != nil {
		return nil, err
	}

	t := &Table{Definition: r.Definition}
	for _, path := range slices.Sorted(maps.Keys(r.live)) {
		t.Files = append(t.Files, r.live[path])
	}
	if err := t.check(); err != nil {
		return nil, err
	}
	return t, t.checkTotals(ctx, store, s.checksum)
}

// A replay is the state of a table after the actions so far.
type replay struct {
	Definition
	store *storage.Store
	live  map[string]File
}

// readCheckpoint also reads the sidecars, in which a V2 checkpoint may keep its files.
func (r *replay) readCheckpoint(ctx context.Context, logFolder string, parts []storage.Info) error {
	var sidecars []string
	for _, part := range parts {
		actions, err := r.readPart(ctx, part)
		if err != nil {
			return err
		}
		for _, a := range actions {
			if a.Sidecar != nil {
				sidecars = append(sidecars, a.Sidecar.Path)
			}
		}
	}

	for _, path := range sidecars {
		name, err := sidecarName(path)
		if err != nil {
			return err
		}
		sidecar, err := r.store.Stat(ctx, storage.Join(logFolder, "_sidecars", name))
		if err != nil {
			return fmt.Errorf("a sidecar of its checkpoint cannot be read: %w", err)
		}
		if _, err := r.readPart(ctx, sidecar); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) readPart(ctx context.Context, part storage.Info) ([]action, error) {
	actions, err := readActions(ctx, r.store, part)
	if err != nil {
		return nil, err
	}
	// The removals in a checkpoint are tombstones. A live file with another deletion vector may share their path.
	actions = slices.DeleteFunc(actions, func(a action) bool { return a.Remove != nil })
	return actions, r.apply(part, actions)
}

// commitsAtOnce bounds how many commits are held in memory.
const commitsAtOnce = 64

func (r *replay) readCommits(ctx context.Context, commits []storage.Info) error {
	for some := range slices.Chunk(commits, commitsAtOnce) {
		actions := make([][]action, len(some))
		err := ordered.EachIO(ctx, len(some), func(ctx context.Context, i int) (err error) {
			actions[i], err = readActions(ctx, r.store, some[i])
			return err
		})
		if err != nil {
			return err
		}
		for i, commit := range some {
			if err := r.apply(commit, actions[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// apply takes removals first. A commit's actions have no order, and one that
// changes a file's deletion vector both removes and adds its path.
func (r *replay) apply(from storage.Info, actions []action) error {
	for _, a := range actions {
		if err := r.remove(a.Remove); err != nil {
			return damaged(from, err)
		}
	}
	for _, a := range actions {
		if err := r.add(a.Add); err != nil {
			return damaged(from, err)
		}
		if a.Protocol != nil {
			r.Protocol = a.Protocol
		}
		if a.Metadata != nil {
			r.Metadata = a.Metadata
		}
	}
	return nil
}

func (r *replay) add(f *File) (err error) {
	if f == nil {
		return nil
	}
	f.Path, err = decodePath(f.Path)
	r.live[f.Path] = *f
	return err
}

func (r *replay) remove(f *reference) error {
	if f == nil {
		return nil
	}
	path, err := decodePath(f.Path)
	if err != nil {
		return err
	}
	if _, isLive := r.live[path]; !isLive && !isBelow(path) {
		// It may be another spelling of a live file.
		return fmt.Errorf("it removes %q by an absolute path, which is not supported", path)
	}
	delete(r.live, path)
	return nil
}

func decodePath(path string) (string, error) {
	if path == "" {
		return "", errors.New("an action names no file")
	}
	return url.PathUnescape(path)
}

var absolutePath = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:/`)

// isBelow reports whether a path leads from the table's folder straight down.
func isBelow(path string) bool { return fs.ValidPath(path) && !absolutePath.MatchString(path) }

// damaged leaves the errors of storage as they are.
func damaged(file storage.Info, err error) error {
	if errs.OfStorage(err) {
		return err
	}
	_, base := storage.Split(file.Name)
	return fmt.Errorf("%s/%s cannot be used (%w): copy or restore the table again", LogFolder, base, err)
}
