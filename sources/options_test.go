package sources_test

import (
	"reflect"
	"testing"

	"github.com/spf13/pflag"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/sources"
)

// A field without a flag would let a job resume a run that read its rows another way.
func TestEveryFieldOfALayoutIsCompared(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[sources.Layout]()) {
		var changed sources.Layout
		switch value := reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index).Addr().Interface().(type) {
		case *string:
			*value = "x"
		case *[]string:
			*value = []string{"x"}
		case *bool:
			*value = true
		}

		differing := 0
		changed.Compare(&sources.Layout{}, func(_, then, now string) {
			if then != now {
				differing++
			}
		})
		Equal(t, "flags that differ with "+field.Name, differing, 1)
	}
}

func TestArgsGiveTheSameLayout(t *testing.T) {
	layout := sources.Layout{
		URLColumn:      "a,b",
		MoreURLColumns: []string{"c", "d"},
		TimeColumn:     "t",
		TimeFormat:     "%d/%m/%Y",
		AssumeTime:     "2026-01-02",
		TimeFromCrawl:  true,
		CSVEscape:      `\`,
	}
	same := func(word string) string { return word }
	var parsed sources.Layout
	Equal(t, "arguments of the zero layout", len(parsed.Args(same)), 0)

	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	parsed.AddFlags(flags)
	Check(t, flags.Parse(layout.Args(same)))
	Equal(t, "layout", parsed, layout)
}
