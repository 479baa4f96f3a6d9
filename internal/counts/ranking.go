package counts

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strconv"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/format/csvfile"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/policy"
)

// A ranker adds domains up by ICANN domain, and keys those by what was kept of them.
type ranker struct {
	figure int // that gives the size; the one after it is the dropped part
	half   uint64
	group  []rankedDomain // whose keys have that top half; nearly always one
	ranked *groupWriter
	count  int64
}

type rankedDomain struct {
	name    []byte
	figures figures
}

// add takes the domains in order of key.
func (r *ranker) add(ctx context.Context, key uint64, domain string, f *figures) error {
	if key>>32 != r.half {
		if err := r.flush(ctx); err != nil {
			return err
		}
		r.half = key >> 32
	}
	if f[rowsFigure] == f[droppedFigure] || domain == invalidDomain || weburl.IsAddress(domain) {
		return nil
	}

	_, icann := weburl.Domains(domain)
	for i := range r.group {
		if string(r.group[i].name) == icann {
			r.group[i].figures.add(f)
			return nil
		}
	}

	r.group = slices.Grow(r.group, 1)[:len(r.group)+1]
	last := &r.group[len(r.group)-1]
	last.name = append(last.name[:0], icann...)
	last.figures = *f
	return nil
}

func (r *ranker) flush(ctx context.Context) error {
	for i := range r.group {
		d := &r.group[i]
		name := buffers.String(d.name)
		size := d.figures[r.figure] - d.figures[r.figure+1]
		if err := r.ranked.Add(ctx, rankPartition(size), rankKey(size, name), name, &d.figures); err != nil {
			return err
		}
	}
	r.count += int64(len(r.group))
	r.group = r.group[:0]
	return nil
}

// rankPartition puts the largest first, in eight partitions for each power of two.
// Only the first partitions need to be sorted.
func rankPartition(size int64) int {
	size = max(size, 0)
	shift := max(bits.Len64(uint64(size))-4, 0)
	return extsort.PartitionCount - 1 - 8*shift - int(size>>shift)
}

// rankKey sorts the largest first. Small sizes have very many ties, so their keys go on with the name.
func rankKey(size int64, name string) uint64 {
	const small, nameBits = 1<<16 - 1, 48
	if size >= small {
		return uint64(max(1<<nameBits-1-size, 0))
	}
	key := uint64(small-size) << nameBits
	for i := range min(len(name), nameBits/8) {
		key |= uint64(name[i]) << (nameBits - 8 - 8*i)
	}
	return key
}

// A ranking is the kept ICANN domains, by size.
type ranking struct {
	figure  int
	domains *groupBy
	count   int64
}

var rankedFigures = map[string]int{"rows": rowsFigure, "tokens": tokensFigure, "bytes": bytesFigure}

func newRanking(s *audit.Summary, domains *groupBy) *ranking {
	return &ranking{
		figure:  rankedFigures[s.AIAct.RankedBy],
		domains: domains,
	}
}

func (r *ranking) ranker() ranker { return ranker{figure: r.figure, ranked: r.domains.NewWriter()} }

func (r *ranking) take(ctx context.Context, from *ranker) error {
	r.count += from.count
	return from.ranked.Flush(ctx)
}

// each visits the domains from the largest on.
func (r *ranking) each(ctx context.Context, visit extsort.GroupVisitor[figures]) error {
	reader := r.domains.NewReader()
	for partition := range extsort.PartitionCount {
		if err := reader.ReadSorted(ctx, partition, visit); err != nil {
			return err
		}
	}
	return nil
}

var errEnough = errors.New("enough")

// describe gives the lengths of the lists: 10% of the domains, and for small firms 5% or 1,000, whichever is fewer.
func (r *ranking) describe(act *audit.AIAct) {
	act.KeptDomains = r.count
	act.TopDomains = (r.count + 9) / 10
	act.SmallFirmDomains = new(min((r.count+19)/20, 1000))
}

// write writes top-domains.csv. That of a release without the list for small firms has no column for it.
func (r *ranking) write(ctx context.Context, w io.Writer, act *audit.AIAct) error {
	header := "rank,domain,rows,tokens,bytes"
	if act.SmallFirmDomains != nil {
		header += ",small_firm"
	}
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.WriteString(header + "\n") // a bufio.Writer keeps its error
	var rank int64
	var line []byte
	err := r.each(ctx, func(_ uint64, domain string, f *figures) error {
		rank++
		if rank > act.TopDomains {
			return errEnough
		}

		line = strconv.AppendInt(line[:0], rank, 10)
		line = append(line, ',')
		line = append(line, csvfile.Cell(domain, ',')...)
		for _, figure := range [...]int{rowsFigure, tokensFigure, bytesFigure} {
			line = strconv.AppendInt(append(line, ','), f[figure]-f[figure+1], 10)
		}
		if act.SmallFirmDomains != nil {
			line = strconv.AppendBool(append(line, ','), rank <= *act.SmallFirmDomains)
		}
		_, err := out.Write(append(line, '\n'))
		return err
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	return out.Flush()
}

// writeOverrides names each entry's list only if there are several.
func writeOverrides(w io.Writer, entries []policy.Override, lists []audit.List) error {
	header := "line,action,match,reference"
	listCells := map[int]string{}
	if len(lists) > 1 {
		header += ",list"
		for i, list := range lists {
			listCells[i] = "," + csvfile.Cell(list.Name, ',')
		}
	}

	out := bufio.NewWriter(w)
	_, _ = out.WriteString(header + "\n")
	for _, e := range entries {
		match := csvfile.Cell(e.Match, ',')
		reference := csvfile.Cell(e.Reference, ',')
		_, _ = fmt.Fprintf(out, "%d,%s,%s,%s%s\n", e.Line, e.Action, match, reference, listCells[e.List])
	}
	return out.Flush()
}
