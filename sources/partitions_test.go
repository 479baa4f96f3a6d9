package sources_test

import (
	"fmt"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/sources"
)

func TestPartitionKeyAsTime(t *testing.T) {
	const folder = "date=1999-01-01/Date=x/date=2021-11-29 20%3A41%3A26/"
	const ofKey, other = "U 2021-11-29T20:41:26Z 0", "2020-01-01T00:00:00Z"
	for _, c := range []struct {
		name, text string
		layout     sources.Layout
		want       string
	}{
		{"f.csv", "url\nU\n", sources.Layout{}, ofKey},
		{"f.jsonl", `{"url":"U"}`, sources.Layout{}, ofKey},
		{"f.jsonl", `{"url":"U"}`, sources.Layout{TimeFromCrawl: true}, ofKey},
		{"f.csv", "url,ts\nU," + other, sources.Layout{}, "U " + other + " 0"},
		{"f.csv", "url,date\nU," + other, sources.Layout{TimeColumn: "date"}, "U " + other + " 0"},
		{"f.csv", "url\nU\n", sources.Layout{AssumeTime: other}, "U " + other + " 1"},
		{"f.csv", "url\nU\n", sources.Layout{AssumeTime: other, TimeColumn: "date"}, ofKey},
		{"at=__HIVE_DEFAULT_PARTITION__/f.csv", "url\nU\n",
			sources.Layout{AssumeTime: other, TimeColumn: "at"}, "U " + other + " 1"},
	} {
		Equal(t, fmt.Sprint(c), Must(firstRow(t, folder+c.name, c.text, c.layout)), c.want)
	}
}

func TestPartitionKeyAsGroupAndMeasure(t *testing.T) {
	request := sources.Request{Layout: sources.Layout{GroupBy: []string{"a=b"}, Measure: "size"}}
	figures := func(p *sources.Pages, row int) string { return fmt.Sprint(p.Groups["a=b"][row], " ", p.Bytes[row]) }
	got := Must(describeRows(t, "a%3Db=50%+x%2Fy/size=abc/f.jsonl", `{"url":"U"}`, request, figures))
	Equal(t, "figures", got, []string{"50%+x/y 3"})

	_, err := describeRows(t, "lang=en/size=1.csv", "url\nU\n", request, figures)
	Fails(t, err, `"size"`, "url, lang")
}
