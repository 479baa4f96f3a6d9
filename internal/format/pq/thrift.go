package pq

import (
	"encoding/binary"
	"errors"
	"slices"
)

// Parquet's metadata is Thrift in the compact protocol. It is kept here as raw
// fields, because generated structs drop what they do not know (a new logical
// type) and write zeros for what was absent (a null count).

const (
	tTrue = iota + 1
	tFalse
	tByte
	tI16
	tI32
	tI64
	tDouble
	tBinary
	tList
	tSet
	tMap
	tStruct
	tUUID
)

const maxThriftDepth = 32

var (
	errThriftShort = errors.New("the metadata is cut short")
	errThrift      = errors.New("the metadata is corrupt")
)

type field struct {
	raw      []byte
	id       int16
	wireType byte
}

// A thriftStruct is a Thrift struct whose bytes are known to be well formed. Its
// getters return zero values for fields that are absent or of another type.
type thriftStruct []field

// readStruct returns the struct at the start of b, and its length.
func readStruct(b []byte) (thriftStruct, int, error) {
	r := make(thriftStruct, 0, 8)
	n, err := walkStruct(b, 0, &r)
	return r, n, err
}

func walkStruct(b []byte, depth int, into *thriftStruct) (int, error) {
	var id int16
	for at := 0; at < len(b); {
		head := b[at]
		at++
		if head == 0 {
			return at, nil
		}

		// A field's number is a step from the last one, or else follows in full.
		id += int16(head >> 4)
		if head>>4 == 0 {
			long, n := binary.Varint(b[at:])
			if n <= 0 {
				return 0, errThriftShort
			}
			id = int16(long)
			at += n
		}

		kind := head & 15
		size := 0 // a boolean field's kind is its value
		if kind != tTrue && kind != tFalse {
			var err error
			size, err = valueSize(b[at:], kind, depth+1)
			if err != nil {
				return 0, err
			}
		}
		if into != nil {
			*into = append(*into, field{b[at : at+size], id, kind})
		}
		at += size
	}
	return 0, errThriftShort
}

func valueSize(b []byte, kind byte, depth int) (int, error) {
	var size uint64
	switch kind {
	case tTrue, tFalse, tByte:
		size = 1
	case tDouble:
		size = 8
	case tUUID:
		size = 16
	case tI16, tI32, tI64, tBinary:
		value, n := binary.Uvarint(b)
		if n <= 0 {
			return 0, errThriftShort
		}
		size = uint64(n)
		if kind == tBinary {
			size += min(value, 1<<40)
		}
	case tList, tSet, tStruct:
		if depth > maxThriftDepth {
			return 0, errThrift
		}
		if kind == tStruct {
			return walkStruct(b, depth, nil)
		}
		return walkList(b, depth, nil)
	default: // Parquet has no maps
		return 0, errThrift
	}
	if size > uint64(len(b)) {
		return 0, errThriftShort
	}
	return int(size), nil
}

func walkList(b []byte, depth int, into *[][]byte) (int, error) {
	if len(b) == 0 {
		return 0, errThriftShort
	}
	count := uint64(b[0] >> 4)
	at := 1
	if count == 15 {
		var n int
		count, n = binary.Uvarint(b[1:])
		if n <= 0 {
			return 0, errThriftShort
		}
		at += n
	}
	for range count {
		size, err := valueSize(b[at:], b[0]&15, depth+1)
		if err != nil {
			return 0, err
		}
		if into != nil {
			*into = append(*into, b[at:at+size])
		}
		at += size
	}
	return at, nil
}

func (r thriftStruct) get(id int16) field {
	for _, f := range r {
		if f.id == id {
			return f
		}
	}
	return field{}
}

func (r thriftStruct) has(id int16) bool { return r.get(id).wireType != 0 }

func (r thriftStruct) int(id int16) (n int64) {
	if f := r.get(id); tI16 <= f.wireType && f.wireType <= tI64 {
		n, _ = binary.Varint(f.raw)
	}
	return n
}

func (r thriftStruct) text(id int16) string {
	f := r.get(id)
	if f.wireType != tBinary {
		return ""
	}
	_, n := binary.Uvarint(f.raw)
	return string(f.raw[n:])
}

func (r thriftStruct) child(id int16) (inner thriftStruct) {
	if f := r.get(id); f.wireType == tStruct {
		inner = parsed(f.raw)
	}
	return inner
}

// structs returns the items of a list of structs, for parsed.
func (r thriftStruct) structs(id int16) (items [][]byte) {
	if f := r.get(id); f.wireType == tList && f.raw[0]&15 == tStruct {
		_, _ = walkList(f.raw, 0, &items)
	}
	return items
}

// parsed reads a struct that was checked as part of another.
func parsed(raw []byte) thriftStruct {
	r, _, _ := readStruct(raw)
	return r
}

// only returns a copy with just these fields.
func (r thriftStruct) only(ids ...int16) thriftStruct {
	return slices.DeleteFunc(slices.Clone(r), func(f field) bool { return !slices.Contains(ids, f.id) })
}

// with returns a copy in which the fields replace those of the same numbers.
func (r thriftStruct) with(fields ...field) thriftStruct {
	merged := make(thriftStruct, 0, len(r)+len(fields))
	for _, f := range r {
		if !thriftStruct(fields).has(f.id) {
			merged = append(merged, f)
		}
	}
	merged = append(merged, fields...)
	slices.SortStableFunc(merged, func(a, b field) int { return int(a.id) - int(b.id) })
	return merged
}

func (r thriftStruct) encode() []byte {
	size := 1
	for _, f := range r {
		size += 1 + len(f.raw)
	}
	b := make([]byte, 0, size)
	var last int16
	for _, f := range r {
		if step := int(f.id) - int(last); 0 < step && step <= 15 {
			b = append(b, byte(step)<<4|f.wireType)
		} else {
			b = binary.AppendVarint(append(b, f.wireType), int64(f.id))
		}
		b = append(b, f.raw...)
		last = f.id
	}
	return append(b, 0)
}

func i32[T ~int | ~int32 | ~int64](id int16, n T) field {
	return field{binary.AppendVarint(nil, int64(n)), id, tI32}
}

func i64(id int16, n int64) field { return field{binary.AppendVarint(nil, n), id, tI64} }

func text(id int16, s string) field {
	return field{append(binary.AppendUvarint(nil, uint64(len(s))), s...), id, tBinary}
}

func nested(id int16, fields ...field) field {
	return field{thriftStruct(fields).encode(), id, tStruct}
}

func list(id int16, kind byte, items ...[]byte) field {
	head := []byte{byte(min(len(items), 15))<<4 | kind}
	if len(items) >= 15 {
		head = binary.AppendUvarint(head, uint64(len(items)))
	}
	return field{slices.Concat(append([][]byte{head}, items...)...), id, tList}
}
