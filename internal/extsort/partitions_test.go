package extsort

import (
	"context"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/robotsieve/robotsieve/internal/ordered"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func TestPartitionsGiveBackEveryRecordAfterSpilling(t *testing.T) {
	const writers, each, used = 3, 20000, 7
	folder := Folder{storage.New(storage.Options{}), t.TempDir()}
	set := &partitionSet{folder: folder, memory: 100 << 10, pool: &ChunkPool{}}
	sizeOf := func(key uint64) int {
		if key%5000 == 0 {
			return 3 * chunkSize
		}
		return int(key % 40)
	}

	Check(t, ordered.Each(t.Context(), writers, writers, func(ctx context.Context, i int) error {
		d := &partitioner{set: set}
		for n := range each {
			key := uint64(i*each + n)
			if err := d.add(ctx, int(key%used), key, make([]byte, sizeOf(key))); err != nil {
				return err
			}
		}
		return d.flush(ctx)
	}))
	Equal(t, "spilled", len(set.files) > 1, true)

	seen := make([]int, writers*each)
	for partition := range PartitionCount {
		Check(t, set.read(t.Context(), partition, func(records []byte) error {
			for len(records) > 0 {
				key := le.Uint64(records)
				if int(key%used) != partition {
					t.Fatalf("key %d is in partition %d", key, partition)
				}
				seen[key]++
				records = records[8+sizeOf(key):]
			}
			return nil
		}))
	}
	Equal(t, "times that a record is seen", slices.Compact(seen), []int{1})
}

func TestPiecesHoldEveryRecordAndNoticeDamage(t *testing.T) {
	const count = 30000
	folder := Folder{storage.New(storage.Options{}), t.TempDir()}
	file := Must(folder.Save(t.Context(), false, func(w io.Writer) error {
		out := NewWriter(w)
		out.Stored = true
		for n := range uint64(count) {
			Check(t, out.Add(n*7919%count, le.AppendUint64(nil, n)))
		}
		return out.Close()
	}))

	read := func() (next uint64, err error) {
		pieces := Must(file.Pieces(t.Context()))
		Equal(t, "pieces", len(pieces), 2)
		for _, piece := range pieces {
			err := Each(Must(piece.Load(t.Context())), func(payload []byte) error {
				if le.Uint64(payload) == next {
					next++
				}
				return nil
			})
			if err != nil {
				return 0, err
			}
		}
		return next, nil
	}
	Equal(t, "records", Must(read()), count)

	data := Must(os.ReadFile(file.Name))
	data[len(data)*3/4]++
	Check(t, os.WriteFile(file.Name, data, 0o600))
	_, err := read()
	Fails(t, err, ErrDamaged.Error())
}
