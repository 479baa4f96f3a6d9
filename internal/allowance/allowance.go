// Package allowance tells how much memory a job may use.
package allowance

import (
	"cmp"
	"math"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Limits is what bounds a process's memory, in bytes. Zero is no bound.
type Limits struct{ Machine, Cgroup int64 }

var limits = sync.OnceValue(func() Limits {
	// An error means that there is no such limit, or none that can be read.
	machine, _ := memlimit.FromSystem()
	cgroup, _ := memlimit.FromCgroup()
	return Limits{Machine: int64(min(machine, math.MaxInt64)), Cgroup: int64(min(cgroup, math.MaxInt64))}
})

// unknownMachine stands in for the memory of a machine that does not tell it.
const unknownMachine = 2 << 30

// heap leaves half of the machine to the page cache and to others, and a quarter of a cgroup.
// A process that uses some of the cores takes as large a part of the machine's memory, since others may run beside it.
func (l Limits) heap(usedCores, cores int) int64 {
	if l.Machine == 0 {
		l.Machine = unknownMachine
	}

	heap := l.Machine / 2 / int64(cores) * int64(min(usedCores, cores))
	if l.Cgroup > 0 {
		heap = min(heap, l.Cgroup/4*3)
	}
	return heap
}

// OfSystem is the heap that the machine and the process's cgroup have room for.
func OfSystem() int64 { return limits().heap(runtime.GOMAXPROCS(0), runtime.NumCPU()) }

// ForPageCache is how many bytes of files are sure to find room in memory beside that heap.
func ForPageCache() int64 {
	l := limits()
	room := cmp.Or(l.Machine, unknownMachine) / 2
	if l.Cgroup > 0 {
		room = min(room, l.Cgroup/4)
	}
	return room
}

// ForOrigins is how much of the heap may hold origins, within the system's and Go's limits and some extra bytes.
func ForOrigins(workers int, extra int64) int64 {
	const query = -1
	return originsPart(min(OfSystem(), debug.SetMemoryLimit(query))+max(extra, 0), workers)
}

// originsPart leaves room for the caches of rules, each worker's batches, the counts and garbage.
func originsPart(heap int64, workers int) int64 {
	const fixed, perWorker, least = 128 << 20, 32 << 20, 32 << 20
	return max((heap-fixed-perWorker*int64(workers))/3*2, least)
}
