package robotsindex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/storage"
)

const (
	goneMissing = "the file is missing, unless the index was compacted just now"

	manifestName = "index.json"
	layersDir    = "layers"
)

// The manifest names everything that belongs to the index. Those files are
// written first and never change, so replacing it is the only step that readers see.
type manifest struct {
	Format int         `json:"format"`
	Layers []layerInfo `json:"layers"`
	// Jobs are the sharded builds that were merged, whose late duplicates can go.
	Jobs []string `json:"jobs,omitempty"`

	raw []byte // nil if there is no file yet
}

type envelope struct {
	SHA256 string          `json:"sha256"` // of the bytes of Index
	Index  json.RawMessage `json:"index"`
}

// A layer is what one call added: 2^Bits segments that share the hashes out.
type layerInfo struct {
	Name     string        `json:"name"`
	Rules    int           `json:"rules"`
	Bits     int           `json:"bits"`
	Tally    tally         `json:"tally"`
	Sources  int           `json:"sources"`
	List     storage.Sum   `json:"source_list"`
	Segments []segmentInfo `json:"segments"`
}

type segmentInfo struct {
	storage.Sum
	Trailer uint32 `json:"trailer_crc"`
	Stats   Stats  `json:"stats"`
	// Mended counts the captures of the first rules that a compaction gave another meaning.
	Mended int64 `json:"mended,omitempty"`
}

type sourceInfo struct {
	Name  string `json:"name"`
	ID    uint64 `json:"id"` // from its name, size and version, and the options it was read with
	Tally tally  `json:"tally"`

	Unversioned bool `json:"unversioned,omitempty"`
}

func (l *layerInfo) dir(index string) string { return storage.Join(index, layersDir, l.Name) }

func (l *layerInfo) segmentName(index string, partition int) string {
	return storage.Join(l.dir(index), fmt.Sprintf("%05d.seg", partition))
}

func (l *layerInfo) listName(index string) string {
	return storage.Join(l.dir(index), "sources.json.zst")
}

// seal wraps a JSON document with its checksum.
func seal[T manifest | stagedSource | shardInfo | segmentInfo](value *T) []byte {
	inner, _ := json.Marshal(value) // these types always marshal
	outer, _ := json.Marshal(envelope{storage.SumOf(inner).SHA256, inner})
	return append(outer, '\n')
}

func readSealed[T manifest | stagedSource | shardInfo | segmentInfo](ctx context.Context, name string, value *T) (raw []byte, err error) {
	raw, err = storage.ReadFile(ctx, name)
	if err != nil {
		return nil, err
	}
	var e envelope
	if json.Unmarshal(raw, &e) != nil || storage.SumOf(e.Index).SHA256 != e.SHA256 {
		return nil, damaged(name, "it does not match its checksum")
	}
	var version struct{ Format int }
	if json.Unmarshal(e.Index, &version) == nil && version.Format > formatVersion {
		return nil, fmt.Errorf("%s: the index has format %d, and this release reads format %d: use a newer release", name, version.Format, formatVersion)
	}
	if err := json.Unmarshal(e.Index, value); err != nil {
		return nil, damaged(name, err.Error())
	}
	return raw, nil
}

// readManifest returns an empty manifest where no index has been started.
func readManifest(ctx context.Context, dir string) (*manifest, error) {
	m := &manifest{Format: formatVersion}
	name := storage.Join(dir, manifestName)
	var err error
	m.raw, err = readSealed(ctx, name, m)
	if errors.Is(err, fs.ErrNotExist) {
		// The manifest is made before any layer, so look again for one that has just been made.
		files, listErr := storage.List(ctx, storage.Join(dir, layersDir))
		if listErr != nil || len(files) == 0 {
			return m, listErr
		}
		m.raw, err = readSealed(ctx, name, m)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, damaged(name, "the file is missing")
		}
	}
	if err == nil && slices.ContainsFunc(m.Layers, func(l layerInfo) bool { return l.Bits < 0 || l.Bits > 30 || len(l.Segments) != 1<<l.Bits }) {
		err = damaged(name, "a layer lacks segments")
	}
	return m, err
}

const (
	// maxManifestTries bounds the attempts that other writers may spoil.
	maxManifestTries = 1000
	// maxRefusals bounds the attempts that fail though the manifest stays as it was.
	maxRefusals = 5
)

// update applies change to the current manifest, and again if other writers come between.
func update(ctx context.Context, dir string, change func(*manifest) error) error {
	name := storage.Join(dir, manifestName)
	var last []byte
	refusals := 0
	for range maxManifestTries {
		read, err := tryUpdate(ctx, dir, change)
		if !errors.Is(err, storage.ErrConflict) {
			return err
		}
		if !slices.Equal(read, last) {
			last = read
			refusals = 0
		}
		refusals++
		if refusals == maxRefusals {
			return fmt.Errorf("%s: the server refuses to replace it though no other writer has changed it, "+
				"so its conditional writes (If-Match) do not work: build the index in a local folder, and copy it there: %w",
				storage.Public(name), err)
		}
		// Another writer's request may still be under way.
		time.Sleep(time.Duration(refusals-1) * 50 * time.Millisecond)
	}
	return fmt.Errorf("%s: other writers came between %d times: run the command again, or use --shard: %w",
		storage.Public(name), maxManifestTries, storage.ErrConflict)
}

// tryUpdate returns the manifest's bytes as it read them.
func tryUpdate(ctx context.Context, dir string, change func(*manifest) error) (read []byte, err error) {
	err = withManifest(ctx, dir, func(m *manifest) error {
		read = m.raw
		if err := change(m); err != nil {
			return err
		}
		return storage.Replace(ctx, storage.Join(dir, manifestName), m.raw, seal(m))
	})
	return read, err
}

// begin makes sure that there is a manifest, so that layers without one mean damage.
func (m *manifest) begin(ctx context.Context, dir string) error {
	if m.raw != nil {
		return nil
	}
	err := storage.Replace(ctx, storage.Join(dir, manifestName), nil, seal(m))
	if errors.Is(err, storage.ErrConflict) {
		return nil
	}
	return err
}

func (l *layerInfo) writeSources(ctx context.Context, dir string, sources []sourceInfo) error {
	text, err := json.Marshal(sources)
	if err != nil {
		return err
	}
	packed := squeeze.Zstd.Append(nil, text)
	l.List = storage.SumOf(packed)
	return storage.WriteFile(ctx, l.listName(dir), "", packed)
}

func (l *layerInfo) readSources(ctx context.Context, dir string) (sources []sourceInfo, err error) {
	packed, err := storage.ReadFile(ctx, l.listName(dir))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, damaged(l.listName(dir), goneMissing)
	case err != nil:
		return nil, err
	case storage.SumOf(packed) != l.List:
		return nil, damaged(l.listName(dir), "it does not match its checksum")
	}
	text, err := squeeze.UnzstdAll(nil, packed)
	if err == nil {
		err = json.Unmarshal(text, &sources)
	}
	return sources, err
}

// withManifest calls use with the current manifest, and again if it fails
// because a compaction took files away meanwhile.
func withManifest(ctx context.Context, dir string, use func(*manifest) error) error {
	var failed []byte
	var failure error
	for range maxManifestTries {
		m, err := readManifest(ctx, dir)
		if err != nil {
			return err
		}
		if failure != nil && slices.Equal(m.raw, failed) {
			return failure
		}
		failed = m.raw
		failure = use(m)
		if !errors.Is(failure, ErrDamaged) {
			return failure
		}
	}
	return failure
}
