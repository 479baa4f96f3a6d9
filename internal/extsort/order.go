package extsort

import "github.com/robotsieve/robotsieve/internal/buffers"

// An Order sorts things that lie elsewhere, by their keys. Using one again saves its memory.
type Order struct{ items, spare []item }

// Reset empties the order.
func (o *Order) Reset() { o.items = o.items[:0] }

// Add gives the key of the next thing. They are numbered from 0.
func (o *Order) Add(key uint64) {
	o.items = append(o.items, item{key: key, offset: uint32(len(o.items))})
}

// Sort appends the numbers of the things to dst, in order of key.
func (o *Order) Sort(dst []uint32) []uint32 {
	o.spare = buffers.Resize(o.spare, len(o.items))
	radixSort(o.items, o.spare)
	for _, it := range o.items {
		dst = append(dst, it.offset)
	}
	return dst
}
