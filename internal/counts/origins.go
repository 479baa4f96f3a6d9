package counts

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/storage"
)

// invalidDomain stands for the rows whose URL has none.
const invalidDomain = "(invalid URL)"

// remoteReads is how many more pieces than there are workers may be on their way from a network.
const remoteReads = 16

// groupOrigins brings the stored records of each origin into one group.
func (r *Report) groupOrigins(ctx context.Context, scratch *workspace) (*groupBy, error) {
	pieces, err := extsort.PiecesOf(ctx, r.Store, r.Origins)
	if err != nil {
		return nil, err
	}

	readers := r.workers()
	if len(r.Origins) > 0 && storage.TraitsOf(r.Origins[0].Name).Remote {
		readers += remoteReads
	}
	origins := scratch.newGroupBy()
	writers := newWorkerPool(r.workers(), origins.NewWriter)
	err = ordered.Each(ctx, len(pieces), readers, func(ctx context.Context, i int) error {
		cursor, err := pieces[i].Load(ctx)
		if err != nil {
			return err
		}
		return writers.with(func(w *groupWriter) error { return addOrigins(ctx, cursor, w) })
	})
	if err != nil {
		return nil, err
	}

	for _, w := range writers.all {
		if err := w.Flush(ctx); err != nil {
			return nil, err
		}
	}
	return origins, nil
}

func addOrigins(ctx context.Context, cursor extsort.Cursor, w *groupWriter) error {
	return extsort.Each(cursor, func(records []byte) error {
		for len(records) > 0 {
			name, record, rest := cutRecord(records)
			key := xxh3.Hash(name)
			if err := w.AddRecord(ctx, extsort.PartitionOf(key), key, record); err != nil {
				return err
			}
			records = rest
		}
		return nil
	})
}

// An originWorker turns origins into records of their domains.
type originWorker struct {
	reader          *groupReader // of the stored counts, once it is needed
	scratch         pageSums
	domains         *groupWriter
	missing, failed topList
	origins, rows   int64
}

func (w *originWorker) visit(ctx context.Context, origin string, f *figures) error {
	w.rows += f[rowsFigure]

	domain := invalidDomain
	icann := invalidDomain
	if origin != "" {
		domain, icann = weburl.Domains(weburl.Host(origin))
		w.origins++
		w.missing.offer(f[unknownFigure], origin, f)
		w.failed.offer(max(f[nearMissFigure], f[badLabelFigure], f[slidTokenFigure]), origin, f)
	}

	key := domainKey(domain, icann)
	return w.domains.Add(ctx, extsort.PartitionOf(key), key, domain, f)
}

// An originSource has each origin in one of its parts.
type originSource struct {
	parts int
	read  func(ctx context.Context, w *originWorker, part int) error
}

// findOrigins prefers the sums that are in memory to the stored counts.
func (r *Report) findOrigins(ctx context.Context, scratch *workspace, rows int64) (originSource, error) {
	if r.Sums.hasAll(rows) {
		read := func(ctx context.Context, w *originWorker, page int) error {
			visit := func(origin string, f *figures) error { return w.visit(ctx, origin, f) }
			return r.Sums.visitPage(page, &w.scratch, visit)
		}
		return originSource{parts: len(r.Sums.pages), read: read}, nil
	}

	if r.Sums != nil {
		r.Sums.Invalidate()
	}
	origins, err := r.groupOrigins(ctx, scratch)
	read := func(ctx context.Context, w *originWorker, partition int) error {
		defer origins.Release(partition)
		if w.reader == nil {
			w.reader = origins.NewReader()
		}
		visit := func(_ uint64, origin string, f *figures) error { return w.visit(ctx, origin, f) }
		return w.reader.Read(ctx, partition, visit)
	}
	return originSource{parts: extsort.PartitionCount, read: read}, err
}

// readOrigins fills in the summary's lists of origins, and returns the records of the domains.
func (r *Report) readOrigins(ctx context.Context, scratch *workspace, s *audit.Summary) (*groupBy, error) {
	origins, err := r.findOrigins(ctx, scratch, s.Total.Rows)
	if err != nil {
		return nil, err
	}

	domains := scratch.newGroupBy()
	missing := newTopList(50)
	failed := newTopList(100)
	workers := newWorkerPool(r.workers(), func() *originWorker {
		return &originWorker{
			domains: domains.NewWriter(),
			missing: missing.fork(),
			failed:  failed.fork(),
		}
	})
	err = ordered.Each(ctx, origins.parts, r.workers(), func(ctx context.Context, part int) error {
		return workers.with(func(w *originWorker) error { return origins.read(ctx, w, part) })
	})
	if err != nil {
		return nil, err
	}

	var rows int64
	for _, w := range workers.all {
		if err := w.domains.Flush(ctx); err != nil {
			return nil, err
		}
		missing.merge(&w.missing)
		failed.merge(&w.failed)
		s.Domains.Origins += w.origins
		rows += w.rows
	}
	if rows != s.Total.Rows {
		return nil, fmt.Errorf("the stored counts have %d rows by origin and %d in all: "+
			"run the job again with --overwrite", rows, s.Total.Rows)
	}

	s.Coverage.LargestWithout = missing.sites()
	s.FailedOptOuts.Origins = failed.sites()
	return domains, nil
}
