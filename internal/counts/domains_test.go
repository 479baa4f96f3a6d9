package counts

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/extsort"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// An originCount is a record of the stored counts, with the domains that it should come under.
type originCount struct {
	origin, domain, icann string
	rows                  int64
}

// reportOf stores the counts in some files, and returns the report's files by name.
func reportOf(t *testing.T, counts []originCount, files, workers int) (*audit.Summary, map[string][]byte) {
	t.Helper()
	folder := extsort.Folder{Store: storage.New(storage.Options{}), Dir: t.TempDir()}
	r := Report{Policy: draft(t), Scratch: folder.Dir, Workers: workers, Store: folder.Store}

	var total int64
	for part := range slices.Chunk(counts, len(counts)/files+1) {
		file := Must(folder.Save(t.Context(), false, func(w io.Writer) error {
			out := newOriginWriter(w)
			for _, c := range part {
				total += c.rows
				Check(t, out.add(c.origin, &figures{rowsFigure: c.rows}))
			}
			return out.close()
		}))
		r.Origins = append(r.Origins, file.Info)
	}
	r.Counts = &audit.Counts{Tables: map[string]audit.Table{audit.ByDecision: {"kept": {Rows: total, Kept: total}}}}
	return writeToMemory(t, &r)
}

func writeToMemory(t *testing.T, r *Report) (*audit.Summary, map[string][]byte) {
	t.Helper()
	var mu sync.Mutex
	written := map[string][]byte{}
	s := Must(r.Write(t.Context(), func(name string, fill func(io.Writer) error) error {
		var out bytes.Buffer
		err := fill(&out)
		mu.Lock()
		defer mu.Unlock()
		written[name] = out.Bytes()
		return err
	}))
	return s, written
}

// checkReport holds a report against sums that are made in maps.
func checkReport(t *testing.T, counts []originCount, s *audit.Summary, files map[string][]byte) {
	t.Helper()
	origins := map[string]bool{}
	domains := map[string]int64{}
	icann := map[string]int64{}
	for _, c := range counts {
		origins[c.origin] = true
		domains[c.domain] += c.rows
		icann[c.icann] += c.rows
	}
	Equal(t, "origins", s.Domains.Origins, int64(len(origins)))

	data := files[audit.DomainsName]
	rows := Must(parquet.Read[domainRow](bytes.NewReader(data), int64(len(data))))
	got := map[string]int64{}
	for _, row := range rows {
		got[row.Domain] = row.Rows
	}
	Equal(t, "rows of domains.parquet", len(rows), len(domains))
	Equal(t, "their counts are right", maps.Equal(got, domains), true)

	for i, name := range bySize(domains)[:500] {
		Equal(t, "a largest domain", s.Domains.Largest[i].Name, name)
	}

	var top strings.Builder
	top.WriteString("rank,domain,rows,tokens,bytes,small_firm\n")
	for i, name := range bySize(icann)[:(len(icann)+9)/10] {
		fmt.Fprintf(&top, "%d,%s,%d,0,0,%t\n", i+1, name, icann[name], i < min((len(icann)+19)/20, 1000))
	}
	Equal(t, "top-domains.csv is right", string(files[audit.TopDomainsName]) == top.String(), true)
}

func bySize(sizes map[string]int64) []string {
	type named struct {
		name string
		size int64
	}
	var all []named
	for name, size := range sizes {
		all = append(all, named{name, size})
	}
	slices.SortFunc(all, func(a, b named) int {
		return cmp.Or(cmp.Compare(b.size, a.size), cmp.Compare(a.name, b.name))
	})

	names := make([]string, len(all))
	for i := range all {
		names[i] = all[i].name
	}
	return names
}

func TestOrderRepeatsAndWorkersChangeNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	counts := make([]originCount, 40000)
	for i := range counts {
		name := "site" + strconv.Itoa(r.IntN(6000))
		c := []originCount{
			{domain: name + ".com", icann: name + ".com"},
			{domain: name + ".co.uk", icann: name + ".co.uk"},
			{domain: name + ".github.io", icann: "github.io"},
		}[r.IntN(3)]
		c.origin = []string{"https://", "http://www."}[r.IntN(2)] + c.domain
		c.rows = 1 + int64(math.Exp(18*math.Pow(r.Float64(), 20)))
		counts[i] = c
	}
	s, want := reportOf(t, counts, 1, 1)
	checkReport(t, counts, s, want)

	r.Shuffle(len(counts), func(i, j int) { counts[i], counts[j] = counts[j], counts[i] })
	_, got := reportOf(t, counts, 9, 5)
	Equal(t, "the files are the same", maps.EqualFunc(got, want, bytes.Equal), true)
}

// The blogs share one partition of domains, and the other sites one partition of ranks. Neither fits a table.
func TestPartitionsTooLargeForATable(t *testing.T) {
	Bulky(t)
	var counts []originCount
	for i := range extsort.MaxGroups + 1000 {
		blog := strconv.Itoa(i) + ".github.io"
		site := strconv.Itoa(i) + ".com"
		counts = append(counts,
			originCount{"https://" + blog, blog, "github.io", 1}, originCount{"https://" + site, site, site, 1})
		if i%50 == 0 {
			counts = append(counts, originCount{"http://" + blog, blog, "github.io", 2})
		}
	}
	s, files := reportOf(t, counts, 2, 2)
	checkReport(t, counts, s, files)
}
