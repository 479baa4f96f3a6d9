package robotsindex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	missingFile = "the file is missing, unless the index was compacted just now"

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
	// WholeCrawls are the crawls of Common Crawl whose every robots.txt was added.
	WholeCrawls []string `json:"whole_crawls,omitempty"`
	// Asked names the files in AskedDir, for readers that cannot list it.
	Asked []string `json:"asked,omitempty"`

	raw []byte // nil if there is no file yet
}

func (m *manifest) hasPages() bool {
	return slices.ContainsFunc(m.Layers, func(l layerInfo) bool { return l.Tally.Pages > 0 })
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
	Pruned   bool          `json:"pruned,omitempty"` // one of its sources was
	// WholeNewest is the latest of its sources'.
	WholeNewest newestTimes `json:"whole_newest,omitzero"`
}

type segmentInfo struct {
	storage.Sum
	Trailer uint32 `json:"trailer_crc"`
	Stats   Stats  `json:"stats"`
	// Reinterpreted counts the captures of the first rules that a compaction gave another meaning.
	Reinterpreted int64 `json:"mended,omitempty"`
	// SiteFiles is nil if a release that did not count them wrote the segment, or has rewritten the manifest.
	SiteFiles *SiteFileCounts `json:"site_files,omitempty"`
	Pages     pageStats       `json:"pages,omitzero"`
}

type sourceInfo struct {
	Name  string `json:"name"`
	ID    uint64 `json:"id"` // from its name, size and version, and the options it was read with
	Tally tally  `json:"tally"`

	Unversioned bool `json:"unversioned,omitempty"`
	Pruned      bool `json:"pruned,omitempty"` // it was read for some sites only

	// PagesOf is set if this entry stands for the pages of a source, and is the id of that source.
	PagesOf uint64 `json:"pages_of,omitempty"`
	// PartOf is set for the captures that came with pages. It is the id that the source has when it is read for
	// captures alone, which gives all of these and more.
	PartOf uint64 `json:"part_of,omitempty"`
	// WholeNewest is set if this is part of another index, and is what Newest gave there.
	WholeNewest newestTimes `json:"whole_newest,omitzero"`
}

// countSources counts a source once, though its captures and its pages have an entry each.
func countSources(entries []sourceInfo) int {
	ids := map[uint64]bool{}
	for _, s := range entries {
		ids[cmp.Or(s.PagesOf, s.ID)] = true
	}
	return len(ids)
}

func (l *layerInfo) dir(index string) string { return storage.Join(index, layersDir, l.Name) }

func (l *layerInfo) segmentName(index string, partition int) string {
	return storage.Join(l.dir(index), fmt.Sprintf("%05d.seg", partition))
}

func (l *layerInfo) listName(index string) string {
	return storage.Join(l.dir(index), "sources.json.zst")
}

// sealable is the JSON documents that are stored with their checksum.
type sealable interface {
	manifest | stagedSource | shardInfo | segmentInfo
}

// seal wraps a JSON document with its checksum.
func seal[T sealable](value *T) []byte {
	inner, _ := json.Marshal(value) // these types always marshal
	outer, _ := json.Marshal(envelope{storage.SumOf(inner).SHA256, inner})
	return append(outer, '\n')
}

func readSealed[T sealable](ctx context.Context, store *storage.Store, name string, value *T) (raw []byte, err error) {
	raw, err = store.ReadFile(ctx, name)
	if err != nil {
		return nil, err
	}

	var e envelope
	err = json.Unmarshal(raw, &e)
	if err != nil || storage.SumOf(e.Index).SHA256 != e.SHA256 {
		return nil, damaged(name, "it does not match its checksum")
	}

	if err := checkFormat(name, e.Index); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(e.Index, value); err != nil {
		return nil, damaged(name, err.Error())
	}
	return raw, nil
}

func (f Folder) manifestFile() string { return storage.Join(f.Dir, manifestName) }

// readManifest returns an empty manifest where no index has been started.
func (f Folder) readManifest(ctx context.Context) (*manifest, error) {
	m, err := f.readExistingManifest(ctx)
	if !errors.Is(err, fs.ErrNotExist) {
		return m, err
	}

	files, err := f.Store.List(ctx, storage.Join(f.Dir, layersDir))
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return &manifest{Format: firstFormat}, nil
	}

	// The manifest is made before any layer, so look again for one that has just been made.
	m, err = f.readExistingManifest(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(f.manifestFile(), "the file is missing")
	}
	return m, err
}

func (f Folder) readExistingManifest(ctx context.Context) (m *manifest, err error) {
	m = &manifest{Format: firstFormat}
	m.raw, err = readSealed(ctx, f.Store, f.manifestFile(), m)
	if err != nil {
		return nil, err
	}
	names := slices.Clone(m.Asked)
	for _, l := range m.Layers {
		names = append(names, l.Name)
		if l.Bits < 0 || l.Bits > 30 || len(l.Segments) != 1<<l.Bits {
			return nil, damaged(f.manifestFile(), "a layer lacks segments")
		}
	}
	for _, name := range names {
		if !isPlainName(name) {
			return nil, damaged(f.manifestFile(), fmt.Sprintf("%.100q is no name of a file in the index", name))
		}
	}
	return m, nil
}

const (
	// maxManifestTries bounds the attempts that other writers may spoil.
	maxManifestTries = 1000
	// maxRefusals bounds the attempts that fail though the manifest stays as it was.
	maxRefusals = 5
)

// update applies change to the current manifest, and again if other writers come between.
func (f Folder) update(ctx context.Context, change func(*manifest) error) error {
	name := f.manifestFile()
	var last []byte
	refusals := 0
	for range maxManifestTries {
		read, err := f.tryUpdate(ctx, change)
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
				"so its conditional writes (If-Match) do not work: "+
				"build the index in a local folder, and copy it there: %w",
				storage.Public(name), err)
		}
		// Another writer's request may still be under way.
		time.Sleep(time.Duration(refusals-1) * 50 * time.Millisecond)
	}
	return fmt.Errorf("%s: other writers came between %d times: run the command again, or use --shard: %w",
		storage.Public(name), maxManifestTries, storage.ErrConflict)
}

// tryUpdate returns the manifest's bytes as it read them.
func (f Folder) tryUpdate(ctx context.Context, change func(*manifest) error) (read []byte, err error) {
	err = f.withManifest(ctx, func(m *manifest) error {
		read = m.raw
		if err := change(m); err != nil {
			return err
		}
		m.Format = formatFor(m.hasPages())
		return f.Store.Replace(ctx, f.manifestFile(), m.raw, seal(m))
	})
	return read, err
}

// begin makes sure that there is a manifest, so that layers without one mean damage.
func (f Folder) begin(ctx context.Context, m *manifest) error {
	if m.raw != nil {
		return nil
	}
	err := f.Store.Replace(ctx, f.manifestFile(), nil, seal(m))
	if errors.Is(err, storage.ErrConflict) {
		return nil
	}
	return err
}

func (f Folder) writeSources(ctx context.Context, l *layerInfo, sources []sourceInfo) error {
	text, err := json.Marshal(sources)
	if err != nil {
		return err
	}
	packed := compress.AppendFastZstd(nil, text)
	l.List = storage.SumOf(packed)
	return f.Store.WriteFile(ctx, l.listName(f.Dir), "", packed)
}

func (f Folder) readSources(ctx context.Context, l *layerInfo) (sources []sourceInfo, err error) {
	name := l.listName(f.Dir)
	packed, err := f.Store.ReadFile(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, damaged(name, missingFile)
	case err != nil:
		return nil, err
	case storage.SumOf(packed) != l.List:
		return nil, damaged(name, "it does not match its checksum")
	}

	text, err := compress.UnzstdAll(nil, packed)
	if err == nil {
		err = json.Unmarshal(text, &sources)
	}
	if err != nil {
		return nil, damaged(name, err.Error())
	}
	return sources, nil
}

// withManifest calls use with the current manifest, and again if it fails
// because a compaction took files away meanwhile.
func (f Folder) withManifest(ctx context.Context, use func(*manifest) error) error {
	var failed []byte
	var failure error
	for range maxManifestTries {
		m, err := f.readManifest(ctx)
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

func (m *manifest) segmentBytes() (bytes int64) {
	for _, l := range m.Layers {
		for i := range l.Segments {
			bytes += l.Segments[i].Size
		}
	}
	return bytes
}
