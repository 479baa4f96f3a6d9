package when_test

import (
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testkit"
	"github.com/robotsieve/robotsieve/internal/when"
)

func TestParse(t *testing.T) {
	const moment, endOfDay = "2021-11-29T20:41:26Z", "2021-11-29T23:59:59Z"
	for text, want := range map[string]string{
		moment: moment, "2021-11-29 20:41:26": moment, "2021/11/29 20:41:26": moment, "2021-11-29T21:41:26.9+01:00": moment, "20211129204126": moment,
		"1638218486": moment, "1638218486000": moment, "1638218486000000": moment, "1638218486000000000": moment, "1638218486.5": moment,
		"Mon, 29 Nov 2021 20:41:26 GMT": moment, "11/29/2021 8:41:26 PM": moment, "2021-11-29": endOfDay, "29.11.2021": endOfDay, "20211129": endOfDay,
		"01/02/2021": when.ErrAmbiguous.Error(), "soon": when.ErrInvalid.Error(), "2021-02-30": when.ErrInvalid.Error(), "2021": when.ErrInvalid.Error(),
	} {
		seconds, err := when.Parser{EndOfDay: true}.Parse(text)
		got := when.Format(seconds)
		if err != nil {
			got = err.Error()
		}
		Equal(t, text, got, want)
	}
	for format, want := range map[string]string{"day-first": "2021-02-01T00:00:00Z", "month-first": "2021-01-02T00:00:00Z", "%d/%m/%Y": "2021-02-01T00:00:00Z"} {
		Equal(t, format, when.Format(Must(Must(when.NewParser(format, false)).Parse("01/02/2021"))), want)
	}
}

func TestEndOfCrawl(t *testing.T) {
	end, _ := when.EndOfCrawl("data/CC-MAIN-2024-10/000.parquet")
	Equal(t, "Sunday of week 10, and 14 days", when.Format(end), "2024-03-24T23:59:59Z")
	_, ok := when.EndOfCrawl("CC-MAIN-20240301-00000.warc.gz")
	Equal(t, "a file's name is no crawl", ok, false)
}

func FuzzParse(f *testing.F) {
	f.Add("2021-11-29T20:41:26+01:00")
	f.Add("29th Nov 21 8:41 pm PST")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := when.Parser{}.Parse(text)
		if err == nil && !when.InRange(got) {
			t.Fatalf("%q gives %d", text, got)
		}
		if want, stdErr := time.Parse(time.RFC3339, text); stdErr == nil && err == nil {
			Equal(t, text, got, want.Unix())
		}
	})
}
