package extsort

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// A GroupTable is a hash table of sums by name, in memory and without pointers. The zero value is empty.
type GroupTable[V any] struct {
	slots        []groupSlot
	groups       []group[V]
	names        []byte
	order, spare []item // whose offsets are places in groups
}

type groupSlot struct {
	hash   uint32
	number uint32 // of the group, from 1
}

type group[V any] struct {
	key        uint64
	start, end int // of the name
	sum        V
}

func (t *GroupTable[V]) name(g *group[V]) []byte { return t.names[g.start:g.end] }

// Len counts the names.
func (t *GroupTable[V]) Len() int { return len(t.groups) }

// Reset empties the table, and keeps its memory.
func (t *GroupTable[V]) Reset() {
	clear(t.slots)
	t.groups = t.groups[:0]
	t.names = t.names[:0]
}

func (t *GroupTable[V]) grow() {
	old := t.slots
	t.slots = make([]groupSlot, max(2*len(old), 64))
	mask := uint32(len(t.slots) - 1)
	for _, slot := range old {
		if slot.number == 0 {
			continue
		}
		i := slot.hash & mask
		for t.slots[i].number != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = slot
	}
}

// Find returns the sum of a name, which starts as the zero value. The pointer holds until the next call.
func (t *GroupTable[V]) Find(key uint64, name []byte) *V {
	if 3*len(t.groups) >= len(t.slots) {
		t.grow()
	}

	hash := uint32(xxh3.Hash(name))
	mask := uint32(len(t.slots) - 1)
	i := hash & mask
	for ; t.slots[i].number != 0; i = (i + 1) & mask {
		if t.slots[i].hash != hash {
			continue
		}
		g := &t.groups[t.slots[i].number-1]
		if bytes.Equal(t.name(g), name) {
			return &g.sum
		}
	}

	t.groups = append(t.groups, group[V]{})
	t.slots[i] = groupSlot{hash, uint32(len(t.groups))}
	g := &t.groups[len(t.groups)-1]
	g.key = key
	g.start = len(t.names)
	t.names = append(t.names, name...)
	g.end = len(t.names)
	return &g.sum
}

// Each visits the groups in no order.
func (t *GroupTable[V]) Each(visit GroupVisitor[V]) error {
	for i := range t.groups {
		g := &t.groups[i]
		if err := visit(g.key, buffers.String(t.name(g)), &g.sum); err != nil {
			return err
		}
	}
	return nil
}

// eachSorted visits the groups by key, and then by name.
func (t *GroupTable[V]) eachSorted(visit GroupVisitor[V]) error {
	t.order = t.order[:0]
	for i := range t.groups {
		t.order = append(t.order, item{key: t.groups[i].key, offset: uint32(i)})
	}
	t.spare = buffers.Resize(t.spare, len(t.order))
	radixSort(t.order, t.spare)

	byName := func(a, b item) int { return bytes.Compare(t.name(&t.groups[a.offset]), t.name(&t.groups[b.offset])) }
	for rest := t.order; len(rest) > 0; {
		ties := 1
		for ties < len(rest) && rest[ties].key == rest[0].key {
			ties++
		}
		if ties > 1 {
			slices.SortFunc(rest[:ties], byName)
		}

		for _, it := range rest[:ties] {
			g := &t.groups[it.offset]
			if err := visit(g.key, buffers.String(t.name(g)), &g.sum); err != nil {
				return err
			}
		}
		rest = rest[ties:]
	}
	return nil
}
