package policy

import (
	"sync/atomic"
	"unsafe"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/ruleset"
)

// rules is what one policy needs of one robots.txt. The struct is only the start of an allocation, in which its
// classes and then its sets follow. So a row reads a few neighbouring cache lines, and the garbage collector none.
// It must hold no pointer, and come from newRules.
type rules struct {
	hash [2]uint64
	size uint32      // of the allocation
	used atomic.Bool // since the cache last looked
	// preference gives the columns preference and reason, whatever the policy acts on.
	preference setOffset
	classCount uint16
	// varies is set unless every path but /robots.txt gets the same hearing.
	varies bool
	// sieve clears paths that get the same hearing as "/", even so.
	sieve ruleset.Sieve
}

// A setOffset is where a set starts in the allocation of its rules, or 0 for no set.
type setOffset uint32

// A packedClass is a class within its rules.
type packedClass struct {
	members    uint64
	set, scope setOffset
	voice      uint8 // its place in voices
}

const (
	rulesSize = int(unsafe.Sizeof(rules{}))
	classSize = int(unsafe.Sizeof(packedClass{}))
)

// newRules makes room for so many classes, and for size bytes in all.
func newRules(classes, size int) *rules {
	words := make([]uint64, (size+7)/8)
	r := (*rules)(unsafe.Pointer(&words[0]))
	r.size = uint32(8 * len(words))
	r.classCount = uint16(classes)
	return r
}

func (r *rules) bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(r)), r.size) }

// classes are in the order of their voices' causes, and then of their first members.
func (r *rules) classes() []packedClass {
	if r.classCount == 0 {
		return nil
	}
	return unsafe.Slice((*packedClass)(unsafe.Add(unsafe.Pointer(r), rulesSize)), r.classCount)
}

func (r *rules) set(at setOffset) ruleset.Set { return ruleset.Set(buffers.String(r.bytes()[at:])) }

// uniform reports whether judge gives the same shape, down to the rule and its line, for every path but
// /robots.txt. That path, which no Allow or Disallow covers, has to be judged on its own. The rules may be nil.
func (r *rules) uniform() bool { return r == nil || !r.varies }
