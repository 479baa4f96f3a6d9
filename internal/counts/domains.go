package counts

import (
	"context"
	"io"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/format/pq"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/ordered"
)

var domainFields = func() []table.Field {
	numbers := []string{
		"rows", "kept", "dropped", "unknown",
		"bytes", "dropped_bytes", "tokens", "dropped_tokens",
		"near_miss", "bad_label", "slid_token",
	}
	fields := []table.Field{{Name: "domain", Type: table.Text}}
	for _, name := range numbers {
		fields = append(fields, table.Field{Name: name, Type: table.Int64})
	}
	return fields
}()

const domainGroupRows = 1 << 14

// A domainWorker encodes domains, and adds them up by ICANN domain.
type domainWorker struct {
	writer           *pq.Writer
	domains          *groupBy
	reader           *groupReader
	columns          []table.Column
	names            buffers.Arena // of the rows in columns
	groups           []*pq.Group
	largest, dropped topList
	count            int64
	ranks            ranker
}

func (w *domainWorker) visit(ctx context.Context, key uint64, domain string, f *figures) error {
	w.count++
	w.largest.offer(f[rowsFigure], domain, f)
	w.dropped.offer(f[droppedFigure], domain, f)
	if err := w.ranks.add(ctx, key, domain, f); err != nil {
		return err
	}

	numbers := [...]int64{
		f[rowsFigure], f[rowsFigure] - f[droppedFigure], f[droppedFigure], f[unknownFigure],
		f[bytesFigure], f[droppedBytesFigure], f[tokensFigure], f[droppedTokensFigure],
		f[nearMissFigure], f[badLabelFigure], f[slidTokenFigure],
	}
	w.columns[0].Text = append(w.columns[0].Text, buffers.String(w.names.Keep(buffers.Bytes(domain))))
	for i, n := range &numbers {
		column := &w.columns[i+1]
		column.Ints = append(column.Ints, n)
	}
	if len(w.columns[0].Text) < domainGroupRows {
		return nil
	}
	return w.encode()
}

func (w *domainWorker) encode() error {
	group, err := w.writer.Encode(w.columns)
	for i := range w.columns {
		w.columns[i].Reset(w.columns[i].Type)
	}
	w.names.Release()
	w.groups = append(w.groups, group)
	return err
}

// encodePartitions returns the row groups of the domains in some partitions, in order of key.
func (w *domainWorker) encodePartitions(ctx context.Context, first, count int) ([]*pq.Group, error) {
	w.groups = nil
	visit := func(key uint64, domain string, f *figures) error { return w.visit(ctx, key, domain, f) }
	for partition := first; partition < first+count; partition++ {
		if err := w.reader.ReadSorted(ctx, partition, visit); err != nil {
			return nil, err
		}
		w.domains.Release(partition)
	}
	if err := w.ranks.flush(ctx); err != nil {
		return nil, err
	}
	err := w.encode()
	return w.groups, err
}

// domainKey has a top half that comes from the ICANN domain, so that one sort brings both kinds of domain together.
func domainKey(domain, icann string) uint64 {
	own := xxh3.HashString(domain)
	shared := own
	if icann != domain {
		shared = xxh3.HashString(icann)
	}
	return shared<<32 | own>>32
}

// A domainTable is the records of the domains, each under its domainKey.
type domainTable struct {
	domains *groupBy
	atMost  int64 // bounds the number of domains
	workers int
}

// write writes domains.parquet, and fills in the ranking and what the summary says of the domains.
func (t domainTable) write(ctx context.Context, out io.Writer, s *audit.Summary, ranks *ranking) error {
	writer := pq.NewWriter(out, domainFields, pq.WriterOptions{})
	largest := newTopList(500)
	dropped := newTopList(500)
	workers := newWorkerPool(t.workers, func() *domainWorker {
		return &domainWorker{
			writer:  writer,
			domains: t.domains,
			reader:  t.domains.NewReader(),
			columns: table.NewColumns(domainFields),
			largest: largest.fork(),
			dropped: dropped.fork(),
			ranks:   ranks.ranker(),
		}
	})
	if err := writePartitions(ctx, writer, workers, t.atMost); err != nil {
		return err
	}

	for _, w := range workers.all {
		if err := ranks.take(ctx, &w.ranks); err != nil {
			return err
		}
		largest.merge(&w.largest)
		dropped.merge(&w.dropped)
		s.Domains.Count += w.count
	}
	s.Domains.Largest = largest.sites()
	s.Domains.MostDropped = dropped.sites()
	ranks.describe(&s.AIAct)
	return writer.Close()
}

// writePartitions ends the row groups at places that depend on the bound on the domains, and not on the workers.
func writePartitions(
	ctx context.Context, writer *pq.Writer, workers workerPool[domainWorker], atMost int64,
) error {
	step := max(extsort.PartitionCount>>bits.Len(uint(atMost/domainGroupRows)), 1)
	next := 0
	return ordered.Run(ctx, ordered.NewBudget(len(workers.all)+2, 1), func() (ordered.Task, error) {
		if next == extsort.PartitionCount {
			return ordered.Task{}, io.EOF
		}
		first := next
		next += step

		var groups []*pq.Group
		work := func(ctx context.Context) error {
			return workers.with(func(w *domainWorker) (err error) {
				groups, err = w.encodePartitions(ctx, first, step)
				return err
			})
		}
		commit := func() error {
			for _, group := range groups {
				if err := writer.Write(group); err != nil {
					return err
				}
			}
			return nil
		}
		return ordered.Task{Weight: 1, Work: work, Commit: commit}, nil
	})
}
