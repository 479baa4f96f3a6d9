package rundir

// This file hashes an input's contents, by which a copy of it is known later. A local file that is read whole anyway
// is hashed byte for byte. Of any other, only the URLs and times are hashed, so that nothing more need be fetched.

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/pq"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	bytesHash = "xxh3"
	// cheapToHash is the size up to which a local file is hashed even if only some columns are wanted.
	cheapToHash = 1 << 20
)

// HashesBytes is told whether the job copies the file's rows.
func (f *FoundInput) HashesBytes(copying bool) bool {
	if storage.TraitsOf(f.file.Name).Remote {
		return false
	}
	return copying || f.file.Size <= cheapToHash || !format.Detect(f.file.Rel).Is(pq.Format)
}

// hashBytes sets the identity's Contents, unless they are known.
func (f *FoundInput) hashBytes(ctx context.Context) error {
	if f.Identity.Contents != "" {
		return nil
	}
	stream := f.store.Open(ctx, f.file.Info)
	defer stream.Close()

	hash := xxh3.New()
	if err := buffers.Copy(hash, stream); err != nil {
		return err
	}
	f.Identity.Contents = fmt.Sprintf("%s:%x", bytesHash, hash.Sum128().Bytes())
	return nil
}

// HashBytesDuring runs beside read, so that both find the file in the page cache.
func (f *FoundInput) HashBytesDuring(ctx context.Context, read func() error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var hashing errgroup.Group
	hashing.Go(func() error { return f.hashBytes(ctx) })

	if err := read(); err != nil {
		stop()
		_ = hashing.Wait() // it was stopped
		return err
	}
	return hashing.Wait()
}

// A RowHash sums the URLs and times of an input's rows, whatever the batches that they come in.
type RowHash struct{ *xxh3.Hasher }

// NewRowHash returns the hash of no rows.
func NewRowHash() *RowHash { return &RowHash{xxh3.New()} }

// Add takes what RowDigests returned, and uses it up.
func (h RowHash) Add(digests []byte) {
	_, _ = h.Write(digests) // a hash takes all
	buffers.Put(digests)
}

// RowDigests returns what a batch adds to a RowHash, whether or not it has been decided.
func RowDigests(pages *sources.Pages) []byte {
	digests := buffers.Get(8 * len(pages.Times))[:0]
	more := 0
	for row, time := range pages.Times {
		if pages.Timings[row] != batch.OwnTime {
			time = 0
		}
		digest := xxh3.HashStringSeed(pages.FirstURL(row), uint64(time)) //nolint:gosec // any bits will do
		for ; more < len(pages.MoreRows) && int(pages.MoreRows[more]) == row; more++ {
			digest = xxh3.HashStringSeed(pages.MoreURLs[more], digest)
		}
		digests = binary.LittleEndian.AppendUint64(digests, digest)
	}
	return digests
}

// Contents has a kind for each way of reading the rows, since only hashes that were made alike can be compared.
func (h RowHash) Contents(columns audit.Columns, layout *sources.Layout) string {
	way := fmt.Sprintf("%q %q %q %q %q",
		columns.URL, layout.MoreURLColumns, columns.Time, layout.TimeFormat, layout.CSVEscape)
	return fmt.Sprintf("rows-%016x:%x", xxh3.HashString(way), h.Sum128().Bytes())
}

// hashRows reads a file's URLs and times as a run read those of its input.
func hashRows(ctx context.Context, file *sources.File, in *audit.Input, layout *sources.Layout) (string, error) {
	corpus, err := sources.Open(ctx, file, sources.Request{Layout: *layout, Like: SourceInput(in), NoTokens: true})
	if err != nil {
		return "", err
	}
	defer corpus.Close()

	hash := NewRowHash()
	err = corpus.Scan(ctx, func(pages *sources.Pages) (bool, error) {
		hash.Add(RowDigests(pages))
		return true, nil
	})
	return hash.Contents(in.Columns, layout), err
}
