package counts

// This file reads domains.parquet again: to add several up, and to check a report against its own.

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// With these, memory depends neither on the number of tables nor on that of the processors.
const (
	storedGroupMemory = 48 << 20
	maxStoredWorkers  = 2
)

// Tables are some files in the format of domains.parquet.
type Tables struct {
	Store *storage.Store
	Names []string
	// Scratch is a local folder for the sorts, which the caller removes.
	Scratch string
	Workers int
}

// Merge writes the sum of the tables to domains, and its top-domains.csv to top. It fills in what s says of
// the domains, but for the number of origins. It fails with errs.ErrCheck unless they add up to the total of s.
func (t Tables) Merge(ctx context.Context, s *audit.Summary, domains, top io.Writer) error {
	ranks, err := t.merge(ctx, s, domains)
	if err != nil {
		return err
	}
	return ranks.write(ctx, top, &s.AIAct)
}

func (t Tables) merge(ctx context.Context, s *audit.Summary, out io.Writer) (*ranking, error) {
	if _, known := rankedFigures[s.AIAct.RankedBy]; !known {
		return nil, errs.Checkf("domains cannot be ranked by %q", s.AIAct.RankedBy)
	}
	scratch := &workspace{folder: extsort.Folder{Store: t.Store, Dir: t.Scratch}, memory: storedGroupMemory}
	table := domainTable{domains: scratch.newGroupBy(), workers: min(max(t.Workers, 1), maxStoredWorkers)}

	var mu sync.Mutex
	var total figures
	err := ordered.Each(ctx, len(t.Names), table.workers, func(ctx context.Context, i int) error {
		sum, rows, err := t.read(ctx, t.Names[i], table.domains.NewWriter())
		mu.Lock()
		defer mu.Unlock()
		total.add(&sum)
		table.atMost += rows
		return err
	})
	if err != nil {
		return nil, err
	}
	if newSite("", &total).Tally != s.Total {
		return nil, errs.Checkf("the domains do not add up to the total of %s", audit.SummaryName)
	}

	ranks := newRanking(s, scratch.newGroupBy())
	s.Domains.Count = 0
	return ranks, table.write(ctx, out, s, ranks)
}

// read adds one table to a group-by, and returns the sum and the number of its rows.
func (t Tables) read(ctx context.Context, name string, to *groupWriter) (sum figures, rows int64, err error) {
	info, err := t.Store.Stat(ctx, name)
	if err != nil {
		return sum, 0, err
	}
	var columns []string
	for _, field := range domainFields {
		columns = append(columns, field.Name)
	}
	cursor, err := sources.NewCursor(ctx, new(sources.NewFile(t.Store, info, audit.DomainsName)), columns...)
	if err != nil {
		return sum, 0, errs.InFile(name, err)
	}
	defer cursor.Close()

	var f figures
	for ; ; rows++ {
		err := cursor.Next()
		if err == io.EOF {
			return sum, rows, to.Flush(ctx)
		}
		if err == nil {
			err = f.parse(cursor)
		}
		if err != nil {
			return sum, 0, errs.InFile(name, err)
		}

		sum.add(&f)
		domain := cursor.Text(0)
		_, icann := weburl.Domains(domain)
		key := domainKey(domain, icann)
		if err := to.Add(ctx, extsort.PartitionOf(key), key, domain, &f); err != nil {
			return sum, 0, err
		}
	}
}

// parse reads a row that has the domainFields.
func (f *figures) parse(row *sources.Cursor) error {
	var kept int64
	for i, n := range [...]*int64{
		&f[rowsFigure], &kept, &f[droppedFigure], &f[unknownFigure],
		&f[bytesFigure], &f[droppedBytesFigure], &f[tokensFigure], &f[droppedTokensFigure],
		&f[nearMissFigure], &f[badLabelFigure], &f[slidTokenFigure],
	} {
		value, isNumber := row.Int(i + 1)
		*n = value
		if !isNumber {
			return fmt.Errorf("row %d has no number in the column %s", row.Row+1, domainFields[i+1].Name)
		}
	}
	if row.Text(0) == "" || min(kept, f[droppedFigure]) < 0 || kept+f[droppedFigure] != f[rowsFigure] {
		return fmt.Errorf("row %d has no domain, or does not add up", row.Row+1)
	}
	return nil
}

// CheckDomains holds a report's table of domains against its summary, and its top-domains.csv against both.
// It is given the files' names. An error means that one cannot be read, or with errs.ErrCheck that the table has
// another total.
func CheckDomains(
	ctx context.Context, store *storage.Store, domains, top string, s *audit.Summary, workers int,
) (problems []string, err error) {
	scratch, err := os.MkdirTemp("", "robotsieve-domains-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	want := *s
	tables := Tables{Store: store, Names: []string{domains}, Scratch: scratch, Workers: workers}
	ranks, err := tables.merge(ctx, &want, io.Discard)
	if err != nil {
		return nil, err
	}
	if s.AIAct.SmallFirmDomains == nil { // the run's release had no such list
		want.AIAct.SmallFirmDomains = nil
	}
	for _, field := range differingFields(&want, s) {
		problems = append(problems, fmt.Sprintf("%s: %s does not follow from %s",
			audit.SummaryName, field, audit.DomainsName))
	}

	expected := storage.NewSummer(io.Discard)
	if err := ranks.write(ctx, expected, &want.AIAct); err != nil {
		return nil, err
	}
	found, err := store.Copy(ctx, io.Discard, top)
	if err == nil && found != expected.Sum() {
		problems = append(problems, audit.TopDomainsName+" does not follow from "+audit.DomainsName)
	}
	return problems, err
}

func differingFields(want, got *audit.Summary) (names []string) {
	small := got.AIAct.SmallFirmDomains
	for name, agrees := range map[string]bool{
		"domains.count":                  want.Domains.Count == got.Domains.Count,
		"domains.largest":                slices.Equal(want.Domains.Largest, got.Domains.Largest),
		"domains.most_dropped":           slices.Equal(want.Domains.MostDropped, got.Domains.MostDropped),
		"ai_act.kept_domains":            want.AIAct.KeptDomains == got.AIAct.KeptDomains,
		"ai_act.top_domains":             want.AIAct.TopDomains == got.AIAct.TopDomains,
		"ai_act.top_domains_small_firms": small == nil || *small == *want.AIAct.SmallFirmDomains,
	} {
		if !agrees {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
