package audit

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/formats/csvfile"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/policy"
)

// A ranker folds domains into ICANN domains, and keys those by what was kept of them.
type ranker struct {
	figure int // that gives the size; the one after it is the dropped part
	half   uint64
	group  []rankedDomain // whose keys have that top half; nearly always one
	ranked extsort.Buffer
	count  int64
	record []byte
}

type rankedDomain struct {
	name string
	figures
}

// add keeps the name.
func (r *ranker) add(key uint64, domain string, f *figures) {
	if key>>32 != r.half {
		r.flush()
		r.half = key >> 32
	}
	if f[rowsFigure] == f[droppedFigure] || domain == invalidDomain || weburl.IsAddress(domain) {
		return
	}
	if strings.Count(domain, ".") > 1 { // a shorter one is under no private suffix
		_, domain = weburl.Domains(domain)
	}
	if i := slices.IndexFunc(r.group, func(d rankedDomain) bool { return d.name == domain }); i >= 0 {
		r.group[i].add(f)
	} else {
		r.group = append(r.group, rankedDomain{domain, *f})
	}
}

func (r *ranker) flush() {
	for i := range r.group {
		d := &r.group[i]
		r.record = appendRecord(r.record[:0], d.name, &d.figures)
		r.ranked.Add(rankKey(d.figures[r.figure]-d.figures[r.figure+1], d.name), r.record)
	}
	r.count += int64(len(r.group))
	r.group = r.group[:0]
}

// rankKey sorts the largest first. Small sizes have very many ties, so their keys go on with the name.
func rankKey(size int64, name string) uint64 {
	const small, nameBits = 1<<16 - 1, 48
	if size >= small {
		return uint64(max(1<<nameBits-1-size, 0))
	}
	var key [8]byte
	binary.BigEndian.PutUint16(key[:], uint16(small-size))
	copy(key[2:], name)
	return binary.BigEndian.Uint64(key[:])
}

// A ranking is the kept ICANN domains, by size.
type ranking struct {
	figure int
	sorter extsort.Sorter
	count  int64
}

var rankedFigures = map[string]int{"rows": rowsFigure, "tokens": tokensFigure, "bytes": bytesFigure}

func newRanking(s *Summary, scratch extsort.Folder) *ranking {
	return &ranking{
		figure: rankedFigures[s.AIAct.RankedBy],
		sorter: extsort.Sorter{Store: scratch.Store, Dir: scratch.Dir, Memory: sortMemory},
	}
}

func (r *ranking) take(ctx context.Context, from *ranker) error {
	r.count += from.count
	r.sorter.Take(&from.ranked)
	return r.sorter.Settle(ctx)
}

var errEnough = errors.New("enough")

func (r *ranking) write(ctx context.Context, w io.Writer, most int64) error {
	out := bufio.NewWriter(w)
	_, _ = out.WriteString("rank,domain,rows,tokens,bytes\n") // a bufio.Writer keeps its error
	var rank int64
	var line []byte
	err := fold(ctx, r.sorter.Runs(), extsort.All, func(_ uint64, domain string, f *figures) error {
		rank++
		if rank > most {
			return errEnough
		}

		line = strconv.AppendInt(line[:0], rank, 10)
		line = append(line, ',')
		line = append(line, csvfile.Cell(domain, ',')...)
		for _, figure := range [...]int{rowsFigure, tokensFigure, bytesFigure} {
			line = strconv.AppendInt(append(line, ','), f[figure]-f[figure+1], 10)
		}
		_, err := out.Write(append(line, '\n'))
		return err
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	return out.Flush()
}

func writeOverrides(w io.Writer, entries []policy.Override) error {
	out := bufio.NewWriter(w)
	_, _ = out.WriteString("line,action,match,reference\n")
	for _, e := range entries {
		match := csvfile.Cell(e.Match, ',')
		reference := csvfile.Cell(e.Reference, ',')
		_, _ = fmt.Fprintf(out, "%d,%s,%s,%s\n", e.Line, e.Action, match, reference)
	}
	return out.Flush()
}
