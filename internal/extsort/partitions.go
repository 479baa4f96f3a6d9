package extsort

import (
	"context"
	"io"
	"sync"

	"github.com/robotsieve/robotsieve/internal/prefetch"
)

const partitionBits = 9

// PartitionCount is how many partitions a GroupBy has.
const PartitionCount = 1 << partitionBits

// PartitionOf goes by a key's leading bits, so the partitions are in the order of their keys.
func PartitionOf(key uint64) int { return int(key >> (64 - partitionBits)) }

// A partitionSet holds records by partition without sorting them, and spills them to files when they pass
// its memory. A record must tell its own length.
type partitionSet struct {
	folder Folder
	memory int
	pool   *ChunkPool

	mu     sync.Mutex
	chunks [PartitionCount][][]byte // of whole records
	size   int
	files  []*File // whose keys are partitions, and whose payloads are chunks
}

// A partitioner adds records to a partitionSet. Each goroutine needs its own.
type partitioner struct {
	set  *partitionSet
	open [PartitionCount][]byte
}

// add copies a record, behind the 8 bytes of its key.
func (p *partitioner) add(ctx context.Context, partition int, key uint64, record []byte) error {
	chunk := &p.open[partition]
	size := 8 + len(record)
	if cap(*chunk)-len(*chunk) < size {
		if err := p.set.take(ctx, partition, *chunk); err != nil {
			return err
		}
		*chunk = p.set.pool.get(size)
	}

	start := len(*chunk)
	*chunk = (*chunk)[:start+size]
	le.PutUint64((*chunk)[start:], key)
	copy((*chunk)[start+8:], record)

	// The processor cannot follow so many streams by itself.
	room := (*chunk)[:cap(*chunk)]
	prefetch.Line(&room[min(len(*chunk)+64, len(room)-1)])
	return nil
}

// flush hands over the records that the partitioner still holds.
func (p *partitioner) flush(ctx context.Context) error {
	for partition, chunk := range &p.open {
		p.open[partition] = nil
		if err := p.set.take(ctx, partition, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (s *partitionSet) take(ctx context.Context, partition int, chunk []byte) error {
	if len(chunk) == 0 {
		return nil
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.chunks[partition] = append(s.chunks[partition], chunk)
	s.size += cap(chunk)
	if s.size < s.memory {
		return nil
	}

	file, err := s.folder.Save(ctx, false, s.spill)
	if err != nil {
		return err
	}
	s.files = append(s.files, file)
	s.size = 0
	return nil
}

func (s *partitionSet) spill(w io.Writer) error {
	out := NewWriter(w)
	out.Stored = true
	for partition := range PartitionCount {
		for _, chunk := range s.chunks[partition] {
			if err := out.Add(uint64(partition), chunk); err != nil {
				return err
			}
		}
		s.release(partition)
	}
	return out.Close()
}

func (s *partitionSet) release(partition int) {
	for _, chunk := range s.chunks[partition] {
		s.pool.put(chunk)
	}
	s.chunks[partition] = nil
}

// read visits the records of a partition in no order, several at a time. They hold until visit returns.
func (s *partitionSet) read(ctx context.Context, partition int, visit func(records []byte) error) error {
	for _, file := range s.files {
		cursor, err := file.Cursor(ctx, Range{uint64(partition), uint64(partition)})
		if err != nil {
			return err
		}
		if err := Each(cursor, visit); err != nil {
			return err
		}
	}

	var lines prefetch.List
	for _, chunk := range s.chunks[partition] {
		lines.AddBytes(chunk)
		lines.Flush()
		if err := visit(chunk); err != nil {
			return err
		}
	}
	return nil
}
