package extsort

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// MaxGroups is how many groups of a partition a GroupReader holds in memory: about 32 MiB with values of 80 bytes.
const MaxGroups = 1 << 17

// A Codec stores the values of a GroupBy, and adds them up. The zero value of V is the sum of none.
type Codec[V any] struct {
	Append func(b []byte, value *V) []byte
	// Add adds the value at the start of b to sum, and returns what follows it.
	Add func(sum *V, b []byte) (rest []byte)
}

// AppendRecord encodes a record: the name behind its length, and then the value.
func (c Codec[V]) AppendRecord(b []byte, name string, value *V) []byte {
	b = binary.AppendUvarint(b, uint64(len(name)))
	b = append(b, name...)
	return c.Append(b, value)
}

// CutName splits a record whose checksum was right.
func CutName(record []byte) (name, rest []byte) {
	size, n := binary.Uvarint(record)
	return record[n : n+int(size)], record[n+int(size):]
}

// A GroupBy adds values up by name, for more names than fit in memory.
//
// Writers spread records over partitions, which spill to files. Once every writer is flushed, readers add up
// one partition at a time, in a hash table that is small enough to stay in the processor's cache. A partition
// with too many names for that goes through sorted runs.
//
// The caller gives each name a key, which orders the groups, and a partition. Both must be the same each time.
type GroupBy[V any] struct {
	codec      Codec[V]
	partitions partitionSet
}

// NewGroupBy holds so many bytes of records before it spills to the folder. Each writer takes 4 MiB more.
func NewGroupBy[V any](codec Codec[V], folder Folder, memory int, pool *ChunkPool) *GroupBy[V] {
	return &GroupBy[V]{codec: codec, partitions: partitionSet{folder: folder, memory: memory, pool: pool}}
}

// Release gives back the memory of a partition that will not be read again.
func (g *GroupBy[V]) Release(partition int) { g.partitions.release(partition) }

// A GroupWriter adds to a GroupBy. Each goroutine needs its own.
type GroupWriter[V any] struct {
	codec  Codec[V]
	out    partitioner
	record []byte
}

// NewWriter returns a writer, which must be flushed.
func (g *GroupBy[V]) NewWriter() *GroupWriter[V] {
	return &GroupWriter[V]{codec: g.codec, out: partitioner{set: &g.partitions}}
}

// Add adds a value to the group of a name.
func (w *GroupWriter[V]) Add(ctx context.Context, partition int, key uint64, name string, value *V) error {
	w.record = w.codec.AppendRecord(w.record[:0], name, value)
	return w.out.add(ctx, partition, key, w.record)
}

// AddRecord is Add for what Codec.AppendRecord made.
func (w *GroupWriter[V]) AddRecord(ctx context.Context, partition int, key uint64, record []byte) error {
	return w.out.add(ctx, partition, key, record)
}

// Flush hands over the records that the writer still holds.
func (w *GroupWriter[V]) Flush(ctx context.Context) error { return w.out.flush(ctx) }

// A GroupVisitor is given a group. The name and the sum hold until it returns.
type GroupVisitor[V any] func(key uint64, name string, sum *V) error

// A GroupReader reads the partitions of a GroupBy. Each goroutine needs its own.
type GroupReader[V any] struct {
	from  *GroupBy[V]
	table GroupTable[V]
}

// NewReader returns a reader, for use once every writer is flushed.
func (g *GroupBy[V]) NewReader() *GroupReader[V] { return &GroupReader[V]{from: g} }

// Read visits each group of a partition once, in no order.
func (r *GroupReader[V]) Read(ctx context.Context, partition int, visit GroupVisitor[V]) error {
	return r.read(ctx, partition, r.table.Each, visit)
}

// ReadSorted is Read in order of key, and then of name.
func (r *GroupReader[V]) ReadSorted(ctx context.Context, partition int, visit GroupVisitor[V]) error {
	return r.read(ctx, partition, r.table.eachSorted, visit)
}

func (r *GroupReader[V]) read(
	ctx context.Context, partition int, walkTable func(GroupVisitor[V]) error, visit GroupVisitor[V],
) error {
	codec := r.from.codec
	folder := r.from.partitions.folder
	var runs []Run
	spill := func() error {
		file, err := folder.Save(ctx, false, func(w io.Writer) error { return codec.writeRun(w, r.table.eachSorted) })
		runs = append(runs, file)
		r.table.Reset()
		return err
	}

	r.table.Reset()
	err := r.from.partitions.read(ctx, partition, func(records []byte) error {
		for len(records) > 0 {
			name, rest := CutName(records[8:])
			records = codec.Add(r.table.Find(le.Uint64(records), name), rest)
		}
		if r.table.Len() < MaxGroups {
			return nil
		}
		return spill()
	})
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		return walkTable(visit)
	}

	if err := spill(); err != nil {
		return err
	}
	runs, err = folder.Narrow(ctx, runs, FanIn, 1, codec.combine)
	if err != nil {
		return err
	}
	return codec.reduce(ctx, runs, visit)
}

// reduce visits each name once, with the sum of its records. The runs are in order of key, and then of name.
func (c Codec[V]) reduce(ctx context.Context, runs []Run, visit GroupVisitor[V]) error {
	var current struct {
		open bool
		key  uint64
		name []byte
		sum  V
	}
	flush := func() error {
		if !current.open {
			return nil
		}
		return visit(current.key, buffers.String(current.name), &current.sum)
	}

	err := mergeFunc(ctx, runs, All, compareNames, func(key uint64, record []byte) error {
		name, rest := CutName(record)
		if !current.open || !bytes.Equal(name, current.name) {
			if err := flush(); err != nil {
				return err
			}
			var zero V
			current.open = true
			current.key = key
			current.name = append(current.name[:0], name...)
			current.sum = zero
		}
		c.Add(&current.sum, rest)
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

func compareNames(a, b []byte) int {
	nameA, _ := CutName(a)
	nameB, _ := CutName(b)
	return bytes.Compare(nameA, nameB)
}

// writeRun writes the groups that each visits, which come in order.
func (c Codec[V]) writeRun(w io.Writer, each func(GroupVisitor[V]) error) error {
	out := NewWriter(w)
	out.Stored = true
	var record []byte
	err := each(func(key uint64, name string, sum *V) error {
		record = c.AppendRecord(record[:0], name, sum)
		return out.Add(key, record)
	})
	if err != nil {
		return err
	}
	return out.Close()
}

func (c Codec[V]) combine(ctx context.Context, w io.Writer, runs []Run) error {
	return c.writeRun(w, func(visit GroupVisitor[V]) error { return c.reduce(ctx, runs, visit) })
}
