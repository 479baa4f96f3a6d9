package diff

// This file counts the changed rows by domain, of which there may be more than fit in memory.

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

const (
	maxDiffDomains = 1000
	domainMemory   = 128 << 20
)

var changeCodec = extsort.Codec[Change]{
	Append: func(b []byte, c *Change) []byte {
		return binary.AppendUvarint(binary.AppendUvarint(b, uint64(c.NowDropped)), uint64(c.NowKept))
	},
	Add: func(sum *Change, b []byte) []byte {
		dropped, n := binary.Uvarint(b)
		kept, m := binary.Uvarint(b[n:])
		*sum = sum.plus(Change{NowDropped: int64(dropped), NowKept: int64(kept)})
		return b[n+m:]
	},
}

// A domainCounter is safe for concurrent use.
type domainCounter struct {
	groups *extsort.GroupBy[Change]

	mu   sync.Mutex
	idle []domainWriter
}

func newDomainCounter(scratch extsort.Folder) *domainCounter {
	return &domainCounter{groups: extsort.NewGroupBy(changeCodec, scratch, domainMemory, &extsort.ChunkPool{})}
}

// A domainWriter is for one goroutine.
type domainWriter struct{ *extsort.GroupWriter[Change] }

func (c *domainCounter) take() domainWriter {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) == 0 {
		return domainWriter{c.groups.NewWriter()}
	}
	w := c.idle[len(c.idle)-1]
	c.idle = c.idle[:len(c.idle)-1]
	return w
}

func (c *domainCounter) giveBack(w domainWriter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, w)
}

func (w domainWriter) add(ctx context.Context, urls []string, change Change) error {
	domain := sharedDomain(urls)
	key := xxh3.HashString(domain)
	return w.Add(ctx, extsort.PartitionOf(key), key, domain, &change)
}

// sharedDomain names no domain for a row that has several, since a verdict does not say which URL it is about.
func sharedDomain(urls []string) string {
	if len(urls) == 0 {
		return domainOf("")
	}
	domain := domainOf(urls[0])
	if slices.ContainsFunc(urls[1:], func(url string) bool { return domainOf(url) != domain }) {
		return "(several domains)"
	}
	return domain
}

func domainOf(url string) string {
	origin, _, ok := weburl.Split(url)
	if !ok {
		return "(invalid URL)"
	}
	domain, _ := weburl.Domains(weburl.Host(origin))
	return domain
}

// describe fills in the domains of a difference, once every writer is given back.
func (c *domainCounter) describe(ctx context.Context, d *Difference, workers int) error {
	for _, w := range c.idle {
		if err := w.Flush(ctx); err != nil {
			return err
		}
	}

	tops := make([]topDomains, workers)
	err := ordered.Each(ctx, workers, workers, func(ctx context.Context, worker int) error {
		reader := c.groups.NewReader()
		for partition := worker; partition < extsort.PartitionCount; partition += workers {
			if err := reader.Read(ctx, partition, tops[worker].offer); err != nil {
				return err
			}
		}
		return nil
	})

	var all topDomains
	for _, top := range tops {
		all.list = append(all.list, top.list...)
		d.DomainCount += top.offered
	}
	all.trim()
	for _, domain := range all.list {
		d.Domains[domain.key] = domain.Change
	}
	return err
}

// topDomains keeps the domains with the most changes.
type topDomains struct {
	list    []keyedChange
	last    *keyedChange // nothing that comes after it can get in
	offered int
}

func (t *topDomains) offer(_ uint64, domain string, change *Change) error {
	t.offered++
	if t.last != nil && mostChangedFirst(keyedChange{domain, *change}, *t.last) > 0 {
		return nil
	}
	t.list = append(t.list, keyedChange{strings.Clone(domain), *change})
	if len(t.list) == 2*maxDiffDomains {
		t.trim()
		t.last = new(t.list[maxDiffDomains-1])
	}
	return nil
}

func (t *topDomains) trim() {
	slices.SortFunc(t.list, mostChangedFirst)
	t.list = t.list[:min(len(t.list), maxDiffDomains)]
}
