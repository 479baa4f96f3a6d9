package cc

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/internal/extsort"
)

// maxTask is how many index rows a task holds, since millions of origins may share one body.
const maxTask = 4096

// A queue stores a round's index rows, any number of them within a bound on memory.
//
//	rows ─► by digest ─► rows with the record to read for each ─► by the weight of that record's file
type queue struct {
	*fetcher
	tally
	// waits says that some site waits for a lookup, which a budget has put off.
	waits bool

	byDigest, toRead, byWeight *sorter
	files                      map[uint64]*fileWork // by the hash of the name
	tried                      bool
}

// fileWork is what is to be read in one WARC file.
type fileWork struct {
	key             uint64
	weight, records int64
	rank            uint64
}

func (f *fetcher) newQueue() *queue {
	return &queue{
		fetcher:  f,
		byDigest: f.newSorter(),
		toRead:   f.newSorter(),
		byWeight: f.newSorter(),
		files:    map[uint64]*fileWork{},
	}
}

func (q *queue) close() {
	q.byDigest.close()
	q.toRead.close()
	q.byWeight.close()
}

func (q *queue) add(ctx context.Context, c *choice) error {
	q.openOrigins += c.openOrigins
	q.openRows += c.openRows
	q.openWeight += c.openWeight
	q.waits = q.waits || len(c.lookups) > 0
	for h, weight := range c.wanted {
		h.weight = weight
		if err := q.byDigest.add(ctx, q.digestKey(h), encode(nil, h)); err != nil {
			return err
		}
	}
	return nil
}

// digestKey brings the rows of a digest together, the best to read first. That is one of the newest crawl, where
// the most files are read in any case. Those that cannot be read come last.
func (q *queue) digestKey(h *indexRow) uint64 {
	const last = math.MaxUint8
	order := min(len(q.places)-q.places[h.crawl], last-1)
	if h.check() != nil || q.faults.hasFailed(h.place) {
		order = last
	}
	return xxh3.HashString(h.digest)&^last | uint64(order)
}

// work stores the rows, and reports whether there was any that had not failed before.
func (q *queue) work(ctx context.Context) (tried bool, err error) {
	if err := q.assignRecords(ctx); err != nil {
		return false, err
	}
	q.byDigest.close()
	if err := q.rankFiles(ctx); err != nil {
		return false, err
	}
	q.toRead.close()
	return q.tried, q.readFiles(ctx)
}

// A sharedBody is where the rows of one digest get their body: from the index of captures, or else from one record.
type sharedBody struct {
	digest string
	held   bool
	body   []byte
	record *place
}

// assignRecords stores the rows that need no request, and gives each of the others a record to read.
func (q *queue) assignRecords(ctx context.Context) error {
	var shared sharedBody
	return extsort.Merge(ctx, q.byDigest.Runs(), extsort.All, func(_ uint64, payload []byte) error {
		h := decode(payload, &indexRow{})
		if !h.needsRecord() && isBelowBase(h.file) {
			q.tried = true
			return q.put(ctx, h, q.fromIndex(h, nil))
		}
		if !h.mayShare() || !isBelowBase(h.file) || q.faults.isUnshareable(h.digest) {
			return q.assign(ctx, h, &sharedBody{})
		}

		if h.digest != shared.digest {
			shared = sharedBody{digest: h.digest}
			shared.body, shared.held = q.job.Body("sha1:" + h.digest)
		}
		return q.assign(ctx, h, &shared)
	})
}

func (q *queue) assign(ctx context.Context, h *indexRow, shared *sharedBody) error {
	if shared.held {
		q.tried = true
		return q.put(ctx, h, q.fromIndex(h, shared.body))
	}
	if shared.record == nil {
		if !q.mayRead(h) {
			return nil
		}
		shared.record = &h.place
	}

	q.tried = true
	h.body = *shared.record
	key := xxh3.HashString(h.body.file)
	file := q.files[key]
	if file == nil {
		file = &fileWork{key: key}
		q.files[key] = file
	}
	file.weight += h.weight
	if h.body == h.place {
		file.records++
	}
	return q.toRead.add(ctx, key, encode(nil, h))
}

// mayRead names a bad row of the index once.
func (q *queue) mayRead(h *indexRow) bool {
	if q.faults.hasFailed(h.place) {
		return false
	}
	err := h.check()
	if err != nil {
		q.faults.noteUnread(h.place)
		q.job.Fail("the index of "+h.crawl, err)
	}
	return err == nil
}

// requests returns how many the file takes at most.
func (q *queue) requests(file *fileWork) int64 {
	if q.service.overHTTP {
		return 1
	}
	return file.records
}

// rankFiles puts the files with the most weight for a request first. Within a file, the rows whose own record is
// read come before those that share one.
func (q *queue) rankFiles(ctx context.Context) error {
	ranked := slices.SortedFunc(maps.Values(q.files), func(a, b *fileWork) int {
		return cmp.Or(cmp.Compare(b.weight/q.requests(b), a.weight/q.requests(a)), cmp.Compare(a.key, b.key))
	})
	var requests int64
	for i, file := range ranked {
		file.rank = uint64(i)
		requests += q.requests(file)
	}
	q.job.ExpectRequests(requests)

	return extsort.Merge(ctx, q.toRead.Runs(), extsort.All, func(file uint64, payload []byte) error {
		key := 2 * q.files[file].rank
		if h := decode(payload, &indexRow{}); h.body != h.place {
			key++
		}
		return q.byWeight.add(ctx, key, payload)
	})
}

// readFiles gives each file's rows to one or more tasks, the first of which has all that must be read.
func (q *queue) readFiles(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(q.service.workers())

	var gathered []*indexRow
	var read func() (map[place]*record, error)
	startTask := func() {
		rows := gathered
		gathered = nil
		if read == nil {
			q.job.WorkOn(rows[0].crawl)
			read = sync.OnceValues(func() (map[place]*record, error) { return q.readRecords(ctx, rows) })
		}
		recordsOfFile := read
		group.Go(func() error {
			records, err := recordsOfFile()
			if err != nil {
				return err
			}
			return q.store(ctx, rows, records)
		})
	}

	err := extsort.Merge(ctx, q.byWeight.Runs(), extsort.All, func(_ uint64, payload []byte) error {
		h := decode(payload, &indexRow{})
		switch {
		case len(gathered) == 0:
		case h.body.file != gathered[0].body.file:
			startTask()
			read = nil
		case len(gathered) >= maxTask && h.body != h.place:
			startTask()
		}
		gathered = append(gathered, h)
		return ctx.Err()
	})
	if err == nil && len(gathered) > 0 {
		startTask()
	}
	return cmp.Or(group.Wait(), err)
}
