package counts

import (
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/testbatch"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

func draft(t testing.TB) *policy.Policy {
	return Must(policy.Loader{}.Parse(t.Context(), "draft", []byte("extends: draft")))
}

func report(t testing.TB, batches ...*batch.Rows) (*audit.Summary, string) {
	t.Helper()
	ctx := t.Context()
	dir := t.TempDir()
	store := storage.New(storage.Options{})
	r := Report{
		Counts:     &audit.Counts{},
		Provenance: audit.Provenance{Policy: audit.PolicyInfo{Evaluated: []string{"token", "vendors"}}},
		Policy:     draft(t),
		Scratch:    dir,
		Workers:    2,
		Store:      store,
	}

	for i, b := range batches {
		counter := NewCounter(store, dir)
		Check(t, counter.Add(ctx, b))

		name := filepath.Join(dir, strconv.Itoa(i))
		Check(t, store.Write(ctx, name, "", func(w io.Writer) error {
			_, err := counter.WriteOrigins(ctx, w)
			return err
		}))
		r.Counts.Merge(&counter.Counts)
		r.Origins = append(r.Origins, Must(store.Stat(ctx, name)))
	}

	return Must(r.Write(ctx, func(name string, fill func(io.Writer) error) error {
		return store.Write(ctx, filepath.Join(dir, name), "", fill)
	})), dir
}

type domainRow struct {
	Domain  string `parquet:"domain"`
	Rows    int64  `parquet:"rows"`
	Dropped int64  `parquet:"dropped"`
	Tokens  int64  `parquet:"tokens"`
}

func TestReport(t *testing.T) {
	s, dir := report(t,
		testbatch.Of("https://a.github.io/", "https://b.github.io/", "http://www.c.example/d<b>", "nonsense"),
		testbatch.Of("https://c.example/", "https://192.0.2.1/", "https://"+strings.Repeat("long.", 20)+"c.example/d"))
	domains := Must(parquet.ReadFile[domainRow](filepath.Join(dir, audit.DomainsName)))
	slices.SortFunc(domains, func(a, b domainRow) int { return strings.Compare(a.Domain, b.Domain) })
	Equal(t, "domains", domains, []domainRow{
		{invalidDomain, 1, 0, 10},
		{"192.0.2.1", 1, 0, 10},
		{"a.github.io", 1, 0, 10},
		{"b.github.io", 1, 0, 10},
		{"c.example", 3, 2, 30},
	})
	Equal(t, "top domains", Read(dir, "top-domains.csv"),
		"rank,domain,rows,tokens,bytes,small_firm\n1,github.io,2,20,0,true\n")
	Equal(t, "unbalanced", s.Unbalanced(), nil)
	Equal(t, "refused by the token", s.WhatIf[0].Rows, 2)
	Equal(t, "the price of the vendors", s.WhatIf[1].Kept, 5)
	Equal(t, "refused by either", s.WhatIf[2].Rows, 7)
	Equal(t, "refused to one vendor", s.VendorTokens["B"].Rows, 5)
	Equal(t, "failed opt-outs", s.FailedOptOuts.Kinds["near_miss"].Rows, 5)
	page := Read(dir, audit.PageName)
	Says(t, page, "2 of 7 rows (28.6%)", "/d&lt;b&gt;", "Disallow: /&lt;script&gt;", "not legal advice")
}

func TestManyOrigins(t *testing.T) {
	var urls []string
	for i := range 70000 {
		urls = append(urls, "https://"+strconv.Itoa(i)+".example/d"+strings.Repeat("<", i%2*2000))
	}
	s, dir := report(t, testbatch.Of(append(urls, urls[:10]...)...), testbatch.Of(urls[:5]...))
	counts := map[int64]int{}
	for _, row := range Must(parquet.ReadFile[domainRow](filepath.Join(dir, audit.DomainsName))) {
		counts[row.Rows]++
	}
	Equal(t, "domains by rows", counts, map[int64]int{1: 69990, 2: 5, 3: 5})
	Equal(t, "the largest", s.Domains.Largest[0].Rows, 3)
	Equal(t, "the page is under 2 MB", len(Read(dir, audit.PageName)) < 2e6, true)
}
