package audit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/formats/pq"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

// Site is the rows of one origin or one registrable domain.
type Site struct {
	Name string `json:"name"`
	Tally
	Unknown   int64 `json:"unknown"`
	NearMiss  int64 `json:"near_miss"`
	BadLabel  int64 `json:"bad_label"`
	SlidToken int64 `json:"slid_token"`
}

func newSite(name string, f *figures) Site {
	return Site{
		Name: name,
		Tally: Tally{
			Rows:          f[rowsFigure],
			Kept:          f[rowsFigure] - f[droppedFigure],
			Dropped:       f[droppedFigure],
			Bytes:         f[bytesFigure],
			DroppedBytes:  f[droppedBytesFigure],
			Tokens:        f[tokensFigure],
			DroppedTokens: f[droppedTokensFigure],
		},
		Unknown:   f[unknownFigure],
		NearMiss:  f[nearMissFigure],
		BadLabel:  f[badLabelFigure],
		SlidToken: f[slidTokenFigure],
	}
}

// A topList keeps the sites with the highest scores.
type topList struct {
	most  int
	floor *atomic.Int64 // no lower score can get in, here or in a fork
	items []scored
}

func newTopList(most int) topList { return topList{most: most, floor: new(atomic.Int64)} }

// fork returns a list for another goroutine, to be merged later.
func (t *topList) fork() topList { return topList{most: t.most, floor: t.floor} }

type scored struct {
	score int64
	site  *Site
}

func (t *topList) offer(score int64, name string, f *figures) {
	if score > 0 && score >= t.floor.Load() {
		if t.items = append(t.items, scored{score, new(newSite(strings.Clone(name), f))}); len(t.items) >= 2*t.most+1000 {
			t.trim()
		}
	}
}

func (t *topList) trim() {
	slices.SortFunc(t.items, func(a, b scored) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return strings.Compare(a.site.Name, b.site.Name)
	})
	if len(t.items) >= t.most {
		t.items = t.items[:t.most]
		t.floor.Store(max(t.floor.Load(), t.items[t.most-1].score))
	}
}

func (t *topList) merge(other *topList) {
	t.items = append(t.items, other.items...)
	t.trim()
}

func (t *topList) sites() []Site {
	t.trim()
	sites := make([]Site, len(t.items))
	for i, item := range t.items {
		sites[i] = *item.site
	}
	return sites
}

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
	domain, icann := invalidDomain, invalidDomain
	if p.rows += f[rowsFigure]; origin != "" {
		domain, icann = weburl.Domains(weburl.Host(origin))
		p.origins++
		p.missing.offer(f[unknownFigure], origin, f)
		p.failed.offer(max(f[nearMissFigure], f[badLabelFigure], f[slidTokenFigure]), origin, f)
	}
	p.record = appendRecord(p.record[:0], domain, f)
	p.domains.Add(xxh3.HashString(icann)<<32|xxh3.HashString(domain)>>32, p.record)
	return p.domains.Settle(ctx)
}

// readOrigins fills in the summary's lists of origins, and returns the records of the domains.
func (r *Report) readOrigins(ctx context.Context, s *Summary) ([]extsort.Run, error) {
	runs := make([]extsort.Run, len(r.Origins))
	for i, file := range r.Origins {
		runs[i] = extsort.NewFile(file.Name, file.Size)
	}
	runs, err := extsort.Narrow(ctx, runs, extsort.FanIn, r.Workers, r.Scratch, writeFolded)
	if err != nil {
		return nil, err
	}
	partitionBits := min(bits.Len(uint(r.Workers-1)), 3)
	passes := make([]originPass, 1<<partitionBits)
	sorted := make([][]extsort.Run, len(passes))
	err = ordered.Each(ctx, len(passes), r.Workers, func(ctx context.Context, i int) error {
		p := &passes[i]
		*p = originPass{domains: extsort.Sorter{Memory: sortMemory / len(passes), Dir: r.Scratch}, missing: newTopList(50), failed: newTopList(100)}
		err := fold(ctx, runs, extsort.Partition(i, partitionBits), func(_ uint64, origin string, f *figures) error { return p.visit(ctx, origin, f) })
		sorted[i] = p.domains.Runs()
		return err
	})
	if err != nil {
		return nil, err
	}
	all := &passes[0]
	for i := range passes[1:] {
		p := &passes[i+1]
		all.missing.merge(&p.missing)
		all.failed.merge(&p.failed)
		all.origins, all.rows = all.origins+p.origins, all.rows+p.rows
	}
	if all.rows != s.Total.Rows {
		return nil, fmt.Errorf("the stored counts have %d rows by origin and %d in all: run the job again with --overwrite", all.rows, s.Total.Rows)
	}
	s.Domains.Origins, s.Coverage.LargestWithout, s.FailedOptOuts.Origins = all.origins, all.missing.sites(), all.failed.sites()
	return extsort.Narrow(ctx, slices.Concat(sorted...), extsort.FanIn, r.Workers, r.Scratch, writeFolded)
}

var domainFields = func() []table.Field {
	fields := []table.Field{{Name: "domain", Type: table.Text}}
	for _, name := range []string{"rows", "kept", "dropped", "unknown", "bytes", "dropped_bytes", "tokens", "dropped_tokens", "near_miss", "bad_label", "slid_token"} {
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
	p.columns[0].Text = append(p.columns[0].Text, s.Name)
	for i, n := range [...]int64{s.Rows, s.Kept, s.Dropped, s.Unknown, s.Bytes, s.DroppedBytes, s.Tokens, s.DroppedTokens, s.NearMiss, s.BadLabel, s.SlidToken} {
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

// writeDomains writes domains.parquet, and fills in the summary's lists of domains and the ranking.
func (r *Report) writeDomains(ctx context.Context, w io.Writer, runs []extsort.Run, s *Summary, ranking *ranking) error {
	writer := pq.NewWriter(w, domainFields, pq.WriterOptions{})
	largest, dropped := newTopList(500), newTopList(500)
	partitionBits, next := min(bits.Len(uint(s.Domains.Origins/domainGroupRows)), 9), 0
	spare := make(chan []table.Column, r.Workers+2)
	for range cap(spare) {
		columns := table.NewColumns(domainFields)
		columns[0].Text = make([]string, 0, min(s.Domains.Origins+1, domainGroupRows))
		for i := range columns[1:] {
			columns[i+1].Ints = make([]int64, 0, min(s.Domains.Origins+1, domainGroupRows))
		}
		spare <- columns
	}
	err := ordered.Run(ctx, ordered.NewBudget(cap(spare), 1), func() (ordered.Task, error) {
		if next == 1<<partitionBits {
			return ordered.Task{}, io.EOF
		}
		keys := extsort.Partition(next, partitionBits)
		next++
		p := &domainPass{writer: writer, largest: largest.fork(), dropped: dropped.fork(), ranks: ranker{figure: ranking.figure}}
		return ordered.Task{Weight: 1, Work: func(ctx context.Context) error {
			p.columns = <-spare
			defer func() { spare <- p.columns }()
			defer p.names.Release()
			if err := fold(ctx, runs, keys, p.visit); err != nil {
				return err
			}
			p.ranks.flush()
			return p.encode()
		}, Commit: func() error {
			for _, group := range p.groups {
				if err := writer.Write(group); err != nil {
					return err
				}
			}
			largest.merge(&p.largest)
			dropped.merge(&p.dropped)
			s.Domains.Count += p.count
			return ranking.take(ctx, &p.ranks)
		}}, nil
	})
	if err != nil {
		return err
	}
	s.Domains.Largest, s.Domains.MostDropped = largest.sites(), dropped.sites()
	return writer.Close()
}
