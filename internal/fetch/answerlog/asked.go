package answerlog

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sort"
	"strings"

	"github.com/edsrzf/mmap-go"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

// What was asked is remembered in tables, INDEX/asked/SHA256.keys. A table is keys in ascending order, and is
// named by the SHA-256 of its bytes. Tables never change, and a merged one is written before its parts are removed.
const (
	tableEnding = ".keys"
	keySize     = 16

	// maxListings bounds the attempts to load the tables that another process may spoil by merging them.
	maxListings = 20
)

// A key stands for a question that is settled, or for a capture that is stored.
type key [keySize]byte

// captureKey goes by what a capture says, and not by where it was read.
func captureKey(c *provider.Capture) key {
	text := fmt.Appendf(nil, "capture %q %q %q %t %t ", c.URL, c.Location, c.Digest, c.Partial, c.Revisit)
	text = binary.AppendVarint(text, c.Time)
	text = binary.AppendVarint(text, int64(c.Status))

	hash := sha256.New()
	hash.Write(text)
	hash.Write(c.Body)
	return key(hash.Sum(nil)[:keySize])
}

// A table is mapped, so it takes no room on the heap.
type table struct {
	name string
	keys mmap.MMap
}

func (t *table) at(i int) []byte { return t.keys[i*keySize:][:keySize] }

func (t *table) hasPrefix(prefix []byte) bool {
	compare := func(i int) int { return bytes.Compare(prefix, t.at(i)[:len(prefix)]) }
	_, found := sort.Find(len(t.keys)/keySize, compare)
	return found
}

func unmap(tables []*table) {
	for _, t := range tables {
		_ = t.keys.Unmap() // it was only read
	}
}

// A tableStore is where the tables of one index lie.
type tableStore struct {
	index robotsindex.Folder
	dir   string
	// scratch is a local folder for the copies of remote tables.
	scratch string
}

func newTableStore(index robotsindex.Folder, scratch string) tableStore {
	return tableStore{index: index, dir: storage.Join(index.Dir, robotsindex.AskedDir), scratch: scratch}
}

func (s tableStore) load(ctx context.Context) (tables []*table, err error) {
	for range maxListings {
		tables, err = s.loadListed(ctx)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return tables, err
}

func (s tableStore) loadListed(ctx context.Context) (tables []*table, err error) {
	files, err := s.index.Store.List(ctx, s.dir)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if !strings.HasSuffix(file.Rel, tableEnding) {
			continue
		}
		t, err := s.open(ctx, file.Rel)
		if err != nil {
			unmap(tables)
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

// open checks a table against its name.
func (s tableStore) open(ctx context.Context, base string) (*table, error) {
	name := storage.Join(s.dir, base)
	path, onDisk := storage.LocalPath(name)
	if !onDisk {
		path = storage.Join(s.scratch, storage.SumOf([]byte(base)).SHA256)
		err := s.index.Store.WriteScratch(ctx, path, func(w io.Writer) error {
			_, err := s.index.Store.Copy(ctx, w, name)
			return err
		})
		if err != nil {
			return nil, err
		}
	}

	keys, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	if storage.SumOf(keys).SHA256+tableEnding != base {
		_ = keys.Unmap()
		return nil, fmt.Errorf("%s does not match its checksum: remove it, and what it remembers is asked again",
			storage.Public(name))
	}
	return &table{name: name, keys: keys}, nil
}

func mapFile(path string) (mmap.MMap, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read

	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	return mmap.Map(file, mmap.RDONLY, 0)
}

// write stores the union of sorted runs of keys as one table.
func (s tableStore) write(ctx context.Context, runs [][]byte) (*table, error) {
	draft := storage.Join(s.scratch, "draft")
	var sum storage.Sum
	err := s.index.Store.WriteScratch(ctx, draft, func(w io.Writer) error {
		summer := storage.NewSummer(w)
		err := writeUnion(summer, runs)
		sum = summer.Sum()
		return err
	})
	if err != nil {
		return nil, err
	}

	// The draft is what gets mapped, since another process may merge the stored table away at once.
	local := storage.Join(s.scratch, sum.SHA256)
	if err := os.Rename(draft, local); err != nil {
		return nil, err
	}
	t := &table{name: storage.Join(s.dir, sum.SHA256+tableEnding)}
	err = s.index.Store.Write(ctx, t.name, "", func(w io.Writer) error {
		_, err := s.index.Store.Copy(ctx, w, local)
		return err
	})
	if err != nil {
		return nil, err
	}

	t.keys, err = mapFile(local)
	_ = os.Remove(local) // where a mapped file cannot be removed, it goes with the scratch folder
	return t, err
}

func writeUnion(w io.Writer, runs [][]byte) error {
	buffered := bufio.NewWriter(w)
	byHead := func(a, b []byte) int { return bytes.Compare(a[:keySize], b[:keySize]) }
	for {
		runs = slices.DeleteFunc(runs, func(run []byte) bool { return len(run) < keySize })
		if len(runs) == 0 {
			return buffered.Flush()
		}

		least := slices.MinFunc(runs, byHead)[:keySize]
		if _, err := buffered.Write(least); err != nil {
			return err
		}
		for i, run := range runs {
			runs[i] = bytes.TrimPrefix(run, least)
		}
	}
}

// runOf sorts keys into the form that a table has.
func runOf(keys []key) []byte {
	slices.SortFunc(keys, func(a, b key) int { return bytes.Compare(a[:], b[:]) })
	run := make([]byte, 0, len(keys)*keySize)
	for _, k := range slices.Compact(keys) {
		run = append(run, k[:]...)
	}
	return run
}
