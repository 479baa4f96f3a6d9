package extsort

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func TestSortsStablyThroughFiles(t *testing.T) {
	ctx := t.Context()
	store := storage.New(storage.Options{})
	random := rand.New(rand.NewPCG(3, 4))
	sorter := Sorter{Store: store, Memory: 600 << 10, Dir: t.TempDir()}
	var want [][2]uint64
	for i := range uint64(100000) {
		key := random.Uint64() >> (i % 3 * 30) << (i % 2 * 60)
		sorter.Add(key, le.AppendUint64(nil, i))
		want = append(want, [2]uint64{key, i})
		Check(t, sorter.Settle(ctx))
	}
	slices.SortStableFunc(want, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })

	combine := func(ctx context.Context, w io.Writer, runs []Run) error { return Combine(ctx, w, runs, All) }
	runs := Must(Folder{store, sorter.Dir}.Narrow(ctx, sorter.Runs(), 2, 2, combine))
	var got [][2]uint64
	for i := range 8 {
		Check(t, Merge(ctx, runs, Partition(i, 3), func(key uint64, payload []byte) error {
			got = append(got, [2]uint64{key, le.Uint64(payload)})
			return nil
		}))
	}
	Equal(t, "spilled", len(sorter.Files) > 4, true)
	Equal(t, "records", got, want)
}

func TestDamageIsNoticed(t *testing.T) {
	store := storage.New(storage.Options{})
	var run bytes.Buffer
	w := NewWriter(&run)
	w.Stored = true
	Check(t, errors.Join(w.Add(1, []byte("one")), w.Add(2, nil), w.Close()))
	for i := range run.Len() {
		flipped := bytes.Clone(run.Bytes())
		flipped[i] ^= 1
		for _, data := range [][]byte{flipped, run.Bytes()[:i]} {
			info := Stored(t, data)
			err := Combine(t.Context(), io.Discard, []Run{NewFile(store, info.Name, info.Size)}, All)
			Equal(t, fmt.Sprint("byte ", i, ": ", err), errors.Is(err, ErrDamaged), true)
		}
	}
}
