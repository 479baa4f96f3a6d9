package audit

import (
	"context"
	"io"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/formats/pq"
	"github.com/robotsieve/robotsieve/internal/hint"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

const (
	// invalidDomain stands for the rows whose URL has none.
	invalidDomain = "(invalid URL)"
	// sortMemory is for each of the two sorts that the domains go through.
	sortMemory = 128 << 20
)

// An originPass turns some of the origins into records of their domains.
type originPass struct {
	domains         extsort.Sorter
	missing, failed topList
	origins, rows   int64
	record          []byte
}

// visit puts a domain under a key whose top half comes from its ICANN domain,
// so that one sort brings both kinds of domain together.
func (p *originPass) visit(ctx context.Context, origin string, f *figures) error {
	p.rows += f[rowsFigure]

	domain := invalidDomain
	icann := invalidDomain
	if origin != "" {
		domain, icann = weburl.Domains(weburl.Host(origin))
		p.origins++
		p.missing.offer(f[unknownFigure], origin, f)
		p.failed.offer(max(f[nearMissFigure], f[badLabelFigure], f[slidTokenFigure]), origin, f)
	}

	p.record = appendRecord(p.record[:0], domain, f)
	p.domains.Add(xxh3.HashString(icann)<<32|xxh3.HashString(domain)>>32, p.record)
	return p.domains.Settle(ctx)
}

func (p *originPass) merge(other *originPass) {
	p.missing.merge(&other.missing)
	p.failed.merge(&other.failed)
	p.origins += other.origins
	p.rows += other.rows
}

// readOrigins fills in the summary's lists of origins, and returns the records of the domains.
func (r *Report) readOrigins(ctx context.Context, scratch extsort.Folder, s *Summary) ([]extsort.Run, error) {
	runs := make([]extsort.Run, len(r.Origins))
	for i, file := range r.Origins {
		runs[i] = extsort.FileIn(scratch.Store, file.Name, file.Size)
	}
	runs, err := scratch.Narrow(ctx, runs, extsort.FanIn, r.Workers, writeFolded)
	if err != nil {
		return nil, err
	}

	partitionBits := min(bits.Len(uint(r.Workers-1)), 3)
	passes := make([]originPass, 1<<partitionBits)
	sorted := make([][]extsort.Run, len(passes))
	err = ordered.Each(ctx, len(passes), r.Workers, func(ctx context.Context, i int) error {
		p := &passes[i]
		p.domains = extsort.Sorter{Store: scratch.Store, Dir: scratch.Dir, Memory: sortMemory / len(passes)}
		p.missing = newTopList(50)
		p.failed = newTopList(100)

		visit := func(_ uint64, origin string, f *figures) error { return p.visit(ctx, origin, f) }
		err := fold(ctx, runs, extsort.Partition(i, partitionBits), visit)
		sorted[i] = p.domains.Runs()
		return err
	})
	if err != nil {
		return nil, err
	}

	all := &passes[0]
	for i := 1; i < len(passes); i++ {
		all.merge(&passes[i])
	}
	if all.rows != s.Total.Rows {
		return nil, hint.Errorf("the stored counts have %d rows by origin and %d in all: run the job again with %s",
			all.rows, s.Total.Rows, hint.Overwrite)
	}

	s.Domains.Origins = all.origins
	s.Coverage.LargestWithout = all.missing.sites()
	s.FailedOptOuts.Origins = all.failed.sites()
	return scratch.Narrow(ctx, slices.Concat(sorted...), extsort.FanIn, r.Workers, writeFolded)
}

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

// A domainPass writes some of the domains, and folds them into ICANN domains.
type domainPass struct {
	writer           *pq.Writer
	columns          []table.Column
	groups           []*pq.Group
	largest, dropped topList
	count            int64
	ranks            ranker
	names            buffers.Arena
}

func (p *domainPass) visit(key uint64, domain string, f *figures) error {
	p.count++
	p.largest.offer(f[rowsFigure], domain, f)
	p.dropped.offer(f[droppedFigure], domain, f)
	s := newSite(buffers.String(p.names.Keep(buffers.Bytes(domain))), f)
	p.ranks.add(key, s.Name, f)

	numbers := [...]int64{
		s.Rows, s.Kept, s.Dropped, s.Unknown,
		s.Bytes, s.DroppedBytes, s.Tokens, s.DroppedTokens,
		s.NearMiss, s.BadLabel, s.SlidToken,
	}
	p.columns[0].Text = append(p.columns[0].Text, s.Name)
	for i, n := range numbers {
		p.columns[i+1].Ints = append(p.columns[i+1].Ints, n)
	}
	if p.columns[0].Len() < domainGroupRows {
		return nil
	}
	return p.encode()
}

func (p *domainPass) encode() error {
	group, err := p.writer.Encode(p.columns)
	for i := range p.columns {
		p.columns[i].Reset(p.columns[i].Type)
	}
	p.groups = append(p.groups, group)
	return err
}

// run encodes the domains whose keys are in a range, in columns that it borrows from spare.
func (p *domainPass) run(ctx context.Context, runs []extsort.Run, keys extsort.Range, spare chan []table.Column) error {
	p.columns = <-spare
	defer func() { spare <- p.columns }()
	defer p.names.Release()

	if err := fold(ctx, runs, keys, p.visit); err != nil {
		return err
	}
	p.ranks.flush()
	return p.encode()
}

// spareColumns makes n sets of columns, each with room for a row group.
func spareColumns(n int, domains int64) chan []table.Column {
	room := min(domains, domainGroupRows)
	spare := make(chan []table.Column, n)
	for range n {
		columns := table.NewColumns(domainFields)
		columns[0].Text = make([]string, 0, room)
		for i := 1; i < len(columns); i++ {
			columns[i].Ints = make([]int64, 0, room)
		}
		spare <- columns
	}
	return spare
}

// writeDomains writes domains.parquet, and fills in the summary's lists of domains and the ranking.
func (r *Report) writeDomains(ctx context.Context, w io.Writer, runs []extsort.Run, s *Summary, ranks *ranking) error {
	writer := pq.NewWriter(w, domainFields, pq.WriterOptions{})
	largest := newTopList(500)
	dropped := newTopList(500)
	commit := func(p *domainPass) error {
		for _, group := range p.groups {
			if err := writer.Write(group); err != nil {
				return err
			}
		}
		largest.merge(&p.largest)
		dropped.merge(&p.dropped)
		s.Domains.Count += p.count
		return ranks.take(ctx, &p.ranks)
	}

	spare := spareColumns(r.Workers+2, s.Domains.Origins+1)
	partitionBits := min(bits.Len(uint(s.Domains.Origins/domainGroupRows)), 9)
	next := 0
	err := ordered.Run(ctx, ordered.NewBudget(cap(spare), 1), func() (ordered.Task, error) {
		if next == 1<<partitionBits {
			return ordered.Task{}, io.EOF
		}
		keys := extsort.Partition(next, partitionBits)
		next++

		p := &domainPass{
			writer:  writer,
			largest: largest.fork(),
			dropped: dropped.fork(),
			ranks:   ranker{figure: ranks.figure},
		}
		return ordered.Task{
			Weight: 1,
			Work:   func(ctx context.Context) error { return p.run(ctx, runs, keys, spare) },
			Commit: func() error { return commit(p) },
		}, nil
	})
	if err != nil {
		return err
	}

	s.Domains.Largest = largest.sites()
	s.Domains.MostDropped = dropped.sites()
	return writer.Close()
}
