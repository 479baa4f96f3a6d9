package timeparse_test

import (
	"errors"
	"strconv"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

func TestParse(t *testing.T) {
	const moment, endOfDay = "2021-11-29T20:41:26Z", "2021-11-29T23:59:59Z"
	for text, want := range map[string]string{
		moment:                          moment,
		"2021-11-29 20:41:26":           moment,
		"2021/11/29 20:41:26":           moment,
		"2021-11-29T21:41:26.9+01:00":   moment,
		"20211129204126":                moment,
		"1638218486":                    moment,
		"1638218486000":                 moment,
		"1638218486000000":              moment,
		"1638218486000000000":           moment,
		"1638218486.5":                  moment,
		"Mon, 29 Nov 2021 20:41:26 GMT": moment,
		"11/29/2021 8:41:26 PM":         moment,
		"2021-11-29":                    endOfDay,
		"29.11.2021":                    endOfDay,
		"20211129":                      endOfDay,
		"01/02/2021":                    timeparse.ErrAmbiguous.Error(),
		"soon":                          timeparse.ErrInvalid.Error(),
		"2021-02-30":                    timeparse.ErrInvalid.Error(),
		"2021":                          timeparse.ErrInvalid.Error(),
	} {
		seconds, err := timeparse.Parser{EndOfDay: true}.Parse(text)
		got := timeparse.Format(seconds)
		if err != nil {
			got = err.Error()
		}
		Equal(t, text, got, want)
	}
	for format, want := range map[string]string{
		"day-first":   "2021-02-01T00:00:00Z",
		"month-first": "2021-01-02T00:00:00Z",
		"%d/%m/%Y":    "2021-02-01T00:00:00Z",
	} {
		Equal(t, format, timeparse.Format(Must(Must(timeparse.NewParser(format, false)).Parse("01/02/2021"))), want)
	}
}

func TestDigitsWithTwoMeanings(t *testing.T) {
	const noon, ambiguous, invalid = "2026-11-20T12:00:00Z", "ambiguous", "invalid"
	for _, c := range []struct{ format, digits, want string }{
		{"", "202611201200", noon},
		{"", "20261120120000123", noon},
		{"", "202611201200001234", noon},
		{"", "20261120120000123456", noon},
		{"", "946684800000", "2000-01-01T00:00:00Z"},
		{"", "2026992012", "2034-03-26T13:20:12Z"},
		{"", "2026112012", ambiguous},
		{"", "2026112012000012", ambiguous},
		{"", "261120120000", ambiguous},
		{"", "202613201200", invalid},
		{"", "639307728000000000", invalid},
		{"%Y%m%d%H", "2026112012", noon},
		{"%y%m%d%H%M%S", "261120120000", noon},
		{"epoch", "2026112012", "2034-03-16T08:53:32Z"},
	} {
		spell := func(seconds int64, err error) string {
			switch {
			case errors.Is(err, timeparse.ErrAmbiguous):
				Says(t, err.Error(), string("--time-format"))
				return ambiguous
			case err != nil:
				return invalid
			}
			return timeparse.Format(seconds)
		}
		parser := Must(timeparse.NewParser(c.format, true))
		Equal(t, c.digits+" as text", spell(parser.Parse(c.digits)), c.want)
		if n, err := strconv.ParseInt(c.digits, 10, 64); err == nil {
			Equal(t, c.digits+" as an integer", spell(parser.Number(n)), c.want)
		}
	}
}

func TestEndOfCrawl(t *testing.T) {
	for text, want := range map[string]string{
		"data/CC-MAIN-2024-10/000.parquet": "2024-03-05T15:40:45Z",
		"cc-main-2014-23":                  "2014-08-02T10:28:44Z",
		"CC-MAIN-2012/a":                   "2012-06-05T06:28:50Z",
		"CC-MAIN-2009-2010":                "2010-09-10T21:44:53Z",
		"CC-MAIN-2031/CC-MAIN-2031-10":     "2031-03-23T23:59:59Z",
	} {
		end, _ := timeparse.EndOfCrawl(text)
		Equal(t, text, timeparse.Format(end), want)
	}
	_, ok := timeparse.EndOfCrawl("CC-MAIN-20240301-00000.warc.gz")
	Equal(t, "a file's name is no crawl", ok, false)
}

// Clamping must cover every crawl before CC-MAIN-2019-47, and none from it on.
func TestUntrustedWindowEndsBetweenCrawls(t *testing.T) {
	stamp := func(seconds int64) string { return time.Unix(seconds, 0).UTC().Format("20060102150405") }
	for _, crawl := range timeparse.Crawls {
		for _, start := range []int64{crawl.First, crawl.Last} {
			name := "CC-MAIN-" + stamp(start) + "-" + stamp(start+3600) + "-00000.warc.gz"
			_, _, clamped := timeparse.UntrustedWindow(name)
			Equal(t, crawl.ID, clamped, crawl.ID < "CC-MAIN-2019-47")
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("2021-11-29T20:41:26+01:00")
	f.Add("29th Nov 21 8:41 pm PST")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := timeparse.Parser{}.Parse(text)
		if err == nil && !timeparse.InRange(got) {
			t.Fatalf("%q gives %d", text, got)
		}
		if want, stdErr := time.Parse(time.RFC3339, text); stdErr == nil && err == nil {
			Equal(t, text, got, want.Unix())
		}
	})
}
