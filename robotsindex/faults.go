package robotsindex

import (
	"runtime/debug"

	"github.com/robotsieve/robotsieve/storage"
)

// Reading a mapped file past its end, or from a disk that has gone, raises SIGBUS. Every way into a segment starts
// with one of these, which turns the signal into an error:
//
//	defer h.endRead(beginRead())
//	defer x.endRead(beginRead(), &err)

const cutShort = "a segment was cut short or became unreadable while it was in use"

// beginRead returns the goroutine's earlier setting, for endRead to restore.
func beginRead() (earlier bool) { return debug.SetPanicOnFault(true) }

// endRead also keeps h, and so the mappings, alive until the method that deferred it returns.
func (h *History) endRead(earlier bool) {
	debug.SetPanicOnFault(earlier)
	if recovered := recover(); recovered != nil {
		h.ok(h.index.memoryFault(recovered))
	}
}

func (x *Index) endRead(earlier bool, err *error) {
	debug.SetPanicOnFault(earlier)
	if recovered := recover(); recovered != nil {
		*err = x.memoryFault(recovered)
	}
}

// memoryFault panics again with anything that is no such fault.
func (x *Index) memoryFault(recovered any) error {
	if _, isFault := recovered.(interface{ Addr() uintptr }); !isFault {
		panic(recovered)
	}
	return damaged(storage.Public(x.folder.Dir), cutShort)
}
