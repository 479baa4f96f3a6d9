package policy

import (
	"unsafe"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/ruleset"
)

// rules is what one policy needs of one robots.txt. The struct is only the start of a run of words, in which its
// classes and then its sets follow. So a row reads a few neighbouring cache lines, and the garbage collector none.
// It must hold no pointer, and come from rulesIn.
type rules struct {
	hash [2]uint64
	size uint32 // of the whole run, in bytes
	// preference gives the columns preference and reason, whatever the policy acts on.
	preference setOffset
	classCount uint16
	// varies is set unless every path but /robots.txt gets the same hearing.
	varies bool
	// sieve clears paths that get the same hearing as "/", even so.
	sieve ruleset.Sieve
}

// A setOffset is where a set starts in the run of its rules, or 0 for no set.
type setOffset uint32

// A packedClass is a class within its rules.
type packedClass struct {
	members    uint64
	set, scope setOffset
	voice      uint8 // its place in voices
	who        uint8 // as in a shape
}

const (
	rulesSize = int(unsafe.Sizeof(rules{}))
	classSize = int(unsafe.Sizeof(packedClass{}))
)

func rulesIn(words []uint64) *rules { return (*rules)(unsafe.Pointer(&words[0])) }

func (r *rules) words() []uint64 { return unsafe.Slice((*uint64)(unsafe.Pointer(r)), r.size/8) }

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
