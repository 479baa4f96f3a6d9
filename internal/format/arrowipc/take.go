package arrowipc

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Rows are copied here, since the library's Concatenate gets slices of run-end-encoded
// arrays wrong, and keeps whole buffers behind string views, dropped rows and all.

// A valueRange is the values [from, to) of an array.
type valueRange struct{ from, to int }

func rangesOf(marks []bool, want bool) []valueRange {
	var ranges []valueRange
	for from, to := range table.Runs(marks, want) {
		ranges = append(ranges, valueRange{from, to})
	}
	return ranges
}

func count(ranges []valueRange) (n int) {
	for _, s := range ranges {
		n += s.to - s.from
	}
	return n
}

var refusedTypes = []arrow.Type{
	arrow.LIST_VIEW,
	arrow.LARGE_LIST_VIEW,
	arrow.SPARSE_UNION,
	arrow.DENSE_UNION,
	arrow.EXTENSION,
}

// unfilterable returns the first type within t whose rows cannot be parted cleanly.
func unfilterable(t arrow.DataType, inDictionary bool) error {
	dictionary, isDictionary := t.(*arrow.DictionaryType)
	if slices.Contains(refusedTypes, t.ID()) || isDictionary && inDictionary {
		return fmt.Errorf("rows cannot be dropped from a column that holds the type %s: "+
			"convert it, or write annotated or verdicts only", t)
	}
	if isDictionary {
		return unfilterable(dictionary.ValueType, true)
	}
	if nested, ok := t.(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			if err := unfilterable(field.Type, inDictionary); err != nil {
				return err
			}
		}
	}
	return nil
}

// take copies the values in ranges, which are in order and not empty. Dictionaries stay whole.
func take(data arrow.ArrayData, ranges []valueRange) arrow.ArrayData {
	length := count(ranges)
	if data.DataType().ID() == arrow.NULL {
		return array.NewData(arrow.Null, length, []*memory.Buffer{nil}, nil, length, 0)
	}

	buffers := []*memory.Buffer{nil}
	nulls := 0
	if data.NullN() != 0 {
		valid := takeBits(bytesOf(data, 0), ranges)
		buffers[0] = memory.NewBufferBytes(valid)
		nulls = length - bitutil.CountSetBits(valid, 0, length)
	}

	parts, children := takeValues(data, ranges)
	for _, part := range parts {
		buffers = append(buffers, memory.NewBufferBytes(part))
	}
	taken := array.NewData(data.DataType(), length, buffers, children, nulls, 0)
	if isDictionary(data) {
		taken.SetDictionary(data.Dictionary())
	}
	return taken
}

// takeValues returns the buffers that follow the validity bitmap, and the children.
func takeValues(data arrow.ArrayData, ranges []valueRange) (buffers [][]byte, children []arrow.ArrayData) {
	switch data.DataType().(type) {
	case *arrow.BooleanType:
		return [][]byte{takeBits(bytesOf(data, 1), ranges)}, nil
	case arrow.BinaryViewDataType:
		return takeViews(data, ranges), nil
	case arrow.BinaryDataType:
		offsets, inner := takeOffsets(data, ranges)
		return [][]byte{offsets, takeBytes(bytesOf(data, 2), 1, inner)}, nil
	case *arrow.ListType, *arrow.LargeListType, *arrow.MapType:
		offsets, inner := takeOffsets(data, ranges)
		return [][]byte{offsets}, takeChildren(data, inner)
	case *arrow.FixedSizeListType, *arrow.StructType:
		return nil, takeChildren(data, childRanges(data, ranges))
	case *arrow.RunEndEncodedType:
		return nil, takeRuns(data, ranges)
	}
	return [][]byte{takeBytes(bytesOf(data, 1), widthOf(data.DataType()), ranges)}, nil
}

func appendRange(ranges []valueRange, s valueRange) []valueRange {
	if s.from == s.to {
		return ranges
	}
	return append(ranges, s)
}

func takeChildren(data arrow.ArrayData, ranges []valueRange) []arrow.ArrayData {
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = take(child, ranges)
	}
	return children
}

func takeBytes(values []byte, width int, ranges []valueRange) []byte {
	taken := make([]byte, 0, count(ranges)*width)
	for _, s := range ranges {
		taken = append(taken, values[s.from*width:s.to*width]...)
	}
	return taken
}

func takeBits(bits []byte, ranges []valueRange) []byte {
	taken := make([]byte, (count(ranges)+7)/8)
	next := 0
	for _, s := range ranges {
		for i := s.from; i < s.to; i++ {
			bitutil.SetBitTo(taken, next, bitutil.BitIsSet(bits, i))
			next++
		}
	}
	return taken
}

// takeOffsets also returns the ranges of the bytes or elements that the offsets stood for.
func takeOffsets(data arrow.ArrayData, ranges []valueRange) (_ []byte, inner []valueRange) {
	old := offsetsOf(data)
	taken := numbers{make([]byte, 0, (count(ranges)+2)*old.width), old.width}.with(0)
	end := 0
	for _, s := range ranges {
		start := old.at(s.from)
		for i := s.from + 1; i <= s.to; i++ {
			taken = taken.with(end + old.at(i) - start)
		}
		end += old.at(s.to) - start
		inner = appendRange(inner, valueRange{start, old.at(s.to)})
	}
	return taken.bytes, inner
}

// takeRuns returns the run ends and the values. What is left of a run stays one run.
func takeRuns(data arrow.ArrayData, ranges []valueRange) []arrow.ArrayData {
	old := runEndsOf(data)
	ends := numbers{width: old.width}
	var runs []valueRange
	length := 0
	for _, s := range ranges {
		run := old.runOf(s.from)
		for at := s.from; at < s.to; run++ {
			if len(runs) > 0 && runs[len(runs)-1].from == run {
				ends.bytes = ends.bytes[:len(ends.bytes)-ends.width]
			} else {
				runs = append(runs, valueRange{run, run + 1})
			}
			stop := min(s.to, old.at(run))
			length += stop - at
			ends = ends.with(length)
			at = stop
		}
	}

	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(ends.bytes)}
	endsData := array.NewData(data.Children()[0].DataType(), len(runs), buffers, nil, 0, 0)
	return []arrow.ArrayData{endsData, take(data.Children()[1], runs)}
}

// takeViews copies each byte that a view points to once, however many views share it.
func takeViews(data arrow.ArrayData, ranges []valueRange) [][]byte {
	views := takeBytes(bytesOf(data, 1), viewSize, ranges)
	long := longViews(data, ranges, views)
	slices.SortFunc(long, func(a, b view) int {
		return cmp.Or(cmp.Compare(a.buffer(), b.buffer()), cmp.Compare(a.start(), b.start()))
	})

	buffers := [][]byte{views}
	source := -1 // the old buffer in hand
	copied := 0  // how far it has been dealt with
	for _, v := range long {
		if v.buffer() != source {
			source = v.buffer()
			copied = 0
			buffers = append(buffers, nil)
		}
		last := len(buffers) - 1
		end := v.start() + v.size()
		if end > copied {
			buffers[last] = append(buffers[last], bytesOf(data, 2+source)[max(copied, v.start()):end]...)
			copied = end
		}
		v.point(last-1, len(buffers[last])-(copied-v.start()))
	}
	return buffers
}

// longViews returns those of the taken views that point to a buffer, and blanks those of nulls.
func longViews(data arrow.ArrayData, ranges []valueRange, taken []byte) (long []view) {
	for _, s := range ranges {
		for i := s.from; i < s.to; i++ {
			v := view(taken[:viewSize])
			taken = taken[viewSize:]
			if isNull(data, i) {
				clear(v)
			} else if v.size() > maxInline {
				long = append(long, v)
			}
		}
	}
	return long
}
