package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/storage"
)

// invalidDomain stands for the rows whose URL has none.
const invalidDomain = "(invalid URL)"

// latentReads is how many more pieces than there are workers may be on their way from a network.
const latentReads = 16

func originPieces(ctx context.Context, store *storage.Store, files []storage.Info) ([]extsort.Piece, error) {
	pieces := make([][]extsort.Piece, len(files))
	err := storage.Each(ctx, len(files), func(ctx context.Context, i int) (err error) {
		pieces[i], err = extsort.NewFile(store, files[i].Name, files[i].Size).Pieces(ctx)
		return err
	})
	return slices.Concat(pieces...), err
}

// dealOrigins brings the records of each origin into one bin.
func (r *Report) dealOrigins(
	ctx context.Context, scratch *workspace, cached *journal, files []storage.Info,
) (*extsort.Bins, error) {
	pieces, err := originPieces(ctx, scratch.Store, files)
	if err != nil {
		return nil, err
	}

	readers := r.workers()
	if len(r.Origins) > 0 && storage.TraitsOf(r.Origins[0].Name).Latent {
		readers += latentReads
	}
	origins := scratch.newBins()
	dealers := newCrew(r.workers(), origins.Dealer)
	err = ordered.Each(ctx, r.workers(), r.workers(), func(ctx context.Context, share int) error {
		return dealers.with(func(d *extsort.Dealer) error { return dealJournal(ctx, cached, share, r.workers(), d) })
	})
	if err != nil {
		return nil, err
	}

	err = ordered.Each(ctx, len(pieces), readers, func(ctx context.Context, i int) error {
		cursor, err := pieces[i].Load(ctx)
		if err != nil {
			return err
		}
		return dealers.with(func(d *extsort.Dealer) error { return dealPiece(ctx, cursor, d) })
	})
	if err != nil {
		return nil, err
	}

	for _, d := range dealers.members {
		if err := d.Flush(ctx); err != nil {
			return nil, err
		}
	}
	return origins, nil
}

func dealJournal(ctx context.Context, j *journal, share, shares int, d *extsort.Dealer) error {
	var record []byte
	return j.visitShare(share, shares, func(origin string, f *figures) error {
		record = appendRecord(record[:0], origin, f)
		key := xxh3.HashString(origin)
		return d.Add(ctx, binOf(key), key, record)
	})
}

func dealPiece(ctx context.Context, cursor extsort.Cursor, d *extsort.Dealer) error {
	return extsort.Each(cursor, func(record []byte) error {
		name, _ := cutName(record)
		key := xxh3.Hash(name)
		return d.Add(ctx, binOf(key), key, record)
	})
}

// An originWorker turns origins into records of their domains.
type originWorker struct {
	table           sumTable
	domains         *extsort.Dealer
	missing, failed topList
	origins, rows   int64
	record          []byte
}

// visit puts a domain under a key whose top half comes from its ICANN domain,
// so that one sort brings both kinds of domain together.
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

	own := xxh3.HashString(domain)
	shared := own
	if icann != domain {
		shared = xxh3.HashString(icann)
	}
	key := shared<<32 | own>>32
	w.record = appendRecord(w.record[:0], domain, f)
	return w.domains.Add(ctx, binOf(key), key, w.record)
}

func (w *originWorker) fold(ctx context.Context, origins *extsort.Bins, bin int) error {
	visit := func(_ uint64, origin string, f *figures) error { return w.visit(ctx, origin, f) }
	return w.table.foldBin(ctx, origins, bin, w.table.each, visit)
}

func (w *originWorker) visitShare(ctx context.Context, j *journal, share int) error {
	return j.visitShare(share, journalShares, func(origin string, f *figures) error { return w.visit(ctx, origin, f) })
}

// journalShares is enough for the workers to end at about the same time.
const journalShares = 32

// visitOrigins has some worker visit each origin, once.
func (r *Report) visitOrigins(ctx context.Context, scratch *workspace, workers crew[originWorker]) error {
	cached, isCached := r.Cache.take()
	files := slices.DeleteFunc(slices.Clone(r.Origins), func(file storage.Info) bool { return isCached[file.Name] })
	if len(files) == 0 { // a journal has no repeats to add up
		return ordered.Each(ctx, journalShares, r.workers(), func(ctx context.Context, share int) error {
			return workers.with(func(w *originWorker) error { return w.visitShare(ctx, &cached, share) })
		})
	}

	origins, err := r.dealOrigins(ctx, scratch, &cached, files)
	if err != nil {
		return err
	}
	return ordered.Each(ctx, extsort.BinCount, r.workers(), func(ctx context.Context, bin int) error {
		return workers.with(func(w *originWorker) error { return w.fold(ctx, origins, bin) })
	})
}

// readOrigins fills in the summary's lists of origins, and returns the records of the domains.
func (r *Report) readOrigins(ctx context.Context, scratch *workspace, s *Summary) (*extsort.Bins, error) {
	domains := scratch.newBins()
	missing := newTopList(50)
	failed := newTopList(100)
	workers := newCrew(r.workers(), func() *originWorker {
		return &originWorker{domains: domains.Dealer(), missing: missing.fork(), failed: failed.fork()}
	})
	if err := r.visitOrigins(ctx, scratch, workers); err != nil {
		return nil, err
	}

	var rows int64
	for _, w := range workers.members {
		if err := w.domains.Flush(ctx); err != nil {
			return nil, err
		}
		missing.merge(&w.missing)
		failed.merge(&w.failed)
		s.Domains.Origins += w.origins
		rows += w.rows
	}
	if rows != s.Total.Rows {
		return nil, fmt.Errorf("the stored counts have %d rows by origin and %d in all: run the job again with --overwrite",
			rows, s.Total.Rows)
	}

	s.Coverage.LargestWithout = missing.sites()
	s.FailedOptOuts.Origins = failed.sites()
	return domains, nil
}
