package arrowipc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

const (
	maxBatchBytes = 4 << 30
	maxDepth      = 64

	// A batch with its dictionaries may cost batchAllowance, and batchRatio times its stored size on top.
	batchAllowance = 256 << 20
	batchRatio     = 100
	// The same for all the batches of a file together.
	fileAllowance = 2 << 30
	fileRatio     = 2000

	rowCost = 100 // about the bytes that evaluating a row takes
)

var errTooLarge = errors.New("a record batch is past the limit of 4 GiB: write the file with smaller batches")

// A footprint is what some messages take: as stored, and in memory once they are decoded and evaluated.
type footprint struct{ stored, cost int64 }

func (l footprint) plus(other footprint) footprint {
	return footprint{l.stored + other.stored, l.cost + other.cost}
}
func (l footprint) minus(other footprint) footprint {
	return footprint{l.stored - other.stored, l.cost - other.cost}
}

func (l footprint) check(what string, allowance, ratio int64) error {
	limit := allowance + ratio*l.stored
	if l.cost > limit {
		return fmt.Errorf("%s of %d bytes would expand to %d MiB, past the limit of %d MiB: "+
			"if the file is sound, write it uncompressed and with smaller batches",
			what, l.stored, l.cost>>20, limit>>20)
	}
	return nil
}

// A messageReader stands between a file and the library, which allocates whatever a message asks for.
// It implements ipc.MessageReader.
type messageReader struct {
	source messageSource

	codec        codec // of the latest batch
	rows         int64 // that the latest batch states
	total        footprint
	held         footprint           // by all dictionaries
	dictionaries map[int64]footprint // by id
	views        map[int64]int       // as countViews gives them
	allocator    boundedAllocator
	ended        bool
	err          error // why the last message was not passed on
}

func (g *messageReader) Retain()  {}
func (g *messageReader) Release() {}

// Message returns io.EOF at the true end only.
func (g *messageReader) Message() (*ipc.Message, error) {
	m, err := g.source.next()
	if errors.Is(err, errEnd) {
		g.ended = true
		return nil, io.EOF
	}
	if err != nil {
		g.err = err
		return nil, err
	}

	switch kind := m.headerType(); {
	case kind == typeSchema && g.views == nil:
		g.total.stored += int64(len(m.metadata))
		g.views, err = countViews(m.header())
	case kind == typeDictionary, kind == typeBatch && len(g.dictionaries) >= len(g.views)-1:
		err = g.checkLimits(m)
	default:
		// The library would read it as the dictionary that it expects, whatever it is.
		err = corrupt("a message of kind %d is out of place", kind)
	}
	if err != nil {
		g.err = err
		return nil, err
	}
	return ipc.NewMessage(memory.NewBufferBytes(m.metadata), memory.NewBufferBytes(m.body)), nil
}

func (g *messageReader) checkLimits(m *message) error {
	own, err := measure(m)
	if err != nil {
		return err
	}

	live := g.held.plus(own)
	id := int64(noDictionary)
	if m.headerType() == typeDictionary {
		id = m.header().int64(dictionaryID)
		if m.header().byte(dictionaryIsDelta) == 0 {
			live = live.minus(g.dictionaries[id])
			delete(g.dictionaries, id)
		}
		g.dictionaries[id] = g.dictionaries[id].plus(own)
		g.held = live
	} else {
		g.codec = m.codec()
		g.rows = m.batch().int64(batchRows)
	}

	if len(m.batch().vector(batchVariadics, 8)) < g.views[id] {
		return corrupt("a batch does not count the buffers of its string views")
	}

	g.allocator.limit = 2*live.cost + 1<<20
	g.total = g.total.plus(own)
	if err := live.check("a record batch", batchAllowance, batchRatio); err != nil {
		return err
	}
	return g.total.check("data", fileAllowance, fileRatio)
}

// measure adds up the lengths that a message states. Null and run-end-encoded arrays have values but no bytes.
func measure(m *message) (footprint, error) {
	batch := m.batch()
	cost, err := expandedSize(m)
	if err != nil {
		return footprint{}, err
	}

	const absurd = 1 << 40
	rows := batch.int64(batchRows)
	if rows < 0 || rows > absurd {
		return footprint{}, corrupt("a batch has %d rows", rows)
	}
	if m.headerType() == typeBatch {
		cost += rows * rowCost
	}

	var longest int64
	for _, at := range batch.vector(batchNodes, 16) {
		length := batch.GetInt64(at)
		nulls := batch.GetInt64(at + 8)
		if length > absurd || nulls < 0 || nulls > length {
			return footprint{}, corrupt("an array has %d values and %d nulls", length, nulls)
		}
		longest = max(longest, length)
	}

	buffers := int64(len(batch.vector(batchBuffers, 16)))
	for _, at := range batch.vector(batchVariadics, 8) {
		count := batch.GetInt64(at)
		if count < 0 || count > buffers {
			return footprint{}, corrupt("an array has %d of %d buffers", count, buffers)
		}
	}
	return footprint{stored: int64(len(m.metadata) + len(m.body)), cost: max(cost, longest)}, nil
}

func expandedSize(m *message) (int64, error) {
	batch := m.batch()
	compressed := m.codec() != uncompressed
	var total int64
	for _, at := range batch.vector(batchBuffers, 16) {
		offset := batch.GetInt64(at)
		size := batch.GetInt64(at + 8)
		if offset < 0 || size < 0 || size > 0 && size > int64(len(m.body))-offset {
			return 0, corrupt("a buffer of %d bytes at %d lies outside its batch", size, offset)
		}
		if compressed && size > 0 {
			// A buffer starts with its full length, or with -1 if it was left as it is.
			size = max(size, int64(binary.LittleEndian.Uint64(m.body[offset:offset+size])))
		}
		if size > maxBatchBytes-total {
			return 0, errTooLarge
		}
		total += size
	}
	return total, nil
}

// noDictionary stands for the record batch where the id of a dictionary would.
const noDictionary = -1

// A schemaWalker walks a schema. It refuses lists that are longer than the schema, and fields that contain themselves.
type schemaWalker struct {
	room  int           // for entries of lists, which take 4 bytes each
	views map[int64]int // how many arrays of views the record batch has, and each dictionary
}

func countViews(schema *flatTable) (map[int64]int, error) {
	c := schemaWalker{room: len(schema.Bytes) / 4, views: map[int64]int{noDictionary: 0}}
	c.room -= len(schema.vector(schemaMetadata, 4))
	return c.views, c.walk(schema, schemaFields, noDictionary, 0)
}

func (c *schemaWalker) walk(parent *flatTable, list int, owner int64, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("the columns are nested past the limit of %d levels: flatten them", maxDepth)
	}
	for _, at := range parent.vector(list, 4) {
		field := parent.follow(at)
		c.room -= 1 + len(field.vector(fieldMetadata, 4))
		if c.room < 0 {
			return corrupt("the schema has more fields than bytes for them")
		}

		id := owner
		if encoding := field.child(fieldDictionary); encoding != nil {
			id = encoding.int64(dictionaryID)
			c.views[id] = 0
		}
		if t := field.byte(fieldType); t == typeBinaryView || t == typeStringView {
			c.views[id]++
		}
		if err := c.walk(field, fieldChildren, id, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// A boundedAllocator is needed since the library reads on past a list of buffers that is too short.
type boundedAllocator struct {
	memory.GoAllocator
	limit int64
}

func (a *boundedAllocator) Allocate(size int) []byte {
	if int64(size) > a.limit {
		panic("a buffer is larger than its batch")
	}
	return a.GoAllocator.Allocate(size)
}

func (a *boundedAllocator) Reallocate(size int, b []byte) []byte {
	grown := a.Allocate(size)
	copy(grown, b)
	return grown
}
