package main

import (
	"cmp"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// limitHeap makes the collector work harder near the limit, unless the user has set one.
func limitHeap(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes)
	}
}

// limitHeapByWorkers gives a job a fixed amount and some more for each worker, and paces the collector.
func limitHeapByWorkers(workers int) {
	limitHeap(int64(224+128*workerCount(workers)) << 20)
	paceCollector(workers)
}

var pacing sync.Once

// paceCollector suits the collector to a job whose heap is mostly buffers and tables without pointers. They cost
// little to mark, and Go's habit of letting the heap double would only fill memory with garbage.
func paceCollector(workers int) {
	if os.Getenv("GOGC") == "" {
		pacing.Do(func() { pace(workerCount(workers) * garbagePerWorker) })
	}
}

func workerCount(workers int) uint64 { return uint64(cmp.Or(workers, runtime.GOMAXPROCS(0))) }

const garbagePerWorker = 24 << 20

// pace sets when the next collection starts, and is called again after it.
func pace(garbage uint64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64(), garbage))

	unreachable := new(*byte) // a pointer, because the collector frees other small values only in groups
	runtime.AddCleanup(unreachable, pace, garbage)
}

// growthPercent lets the heap grow by garbage, or by a quarter if that is more.
func growthPercent(live, garbage uint64) int {
	const smallestHeap = 4 << 20 // that Go reckons with
	return int(max(100*garbage/max(live, smallestHeap), 25))
}
