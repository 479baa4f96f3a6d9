package sources

// This file lists the options of a Layout, once. The flags of the commands, the keys of a config file,
// and the messages that spell a command or compare two jobs all come from this list.

import (
	"strings"

	"github.com/spf13/pflag"
)

// AddFlags defines the flags that say how a row's URL and time are read.
func (l *Layout) AddFlags(flags *pflag.FlagSet) {
	flags.Var(&urlColumnsFlag{layout: l}, "url-column",
		"the URL's `column`, as a dotted path (default: by the usual names); if repeated, any of them drops a row")
	flags.StringVar(&l.TimeColumn, "time-column", l.TimeColumn,
		"the `column` with the time of retrieval (default: by the usual names)")
	flags.StringVar(&l.TimeFormat, "time-format", l.TimeFormat,
		"day-first, month-first, epoch, or a `pattern` such as %d/%m/%Y")
	flags.StringVar(&l.AssumeTime, "assume-time", l.AssumeTime, "the `time` of the rows that have none")
	flags.BoolVar(&l.TimeFromCrawl, "time-from-crawl", l.TimeFromCrawl,
		"time such rows by the crawl in their dump, snapshot or snapshot_id column, or in the path")
	flags.StringVar(&l.CSVEscape, "csv-escape", l.CSVEscape,
		"the `character` that escapes a quote in CSV, such as Spark's \\ (default: quotes are doubled)")
}

// AddOutputFlags defines the flags for the columns that only a run's outputs use.
func (l *Layout) AddOutputFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&l.CarryColumns, "carry-columns", l.CarryColumns, "input `columns` to copy into the verdicts")
	flags.StringSliceVar(&l.GroupBy, "group-by", l.GroupBy, "`columns` that the report also counts by")
	flags.StringVar(&l.Measure, "measure", l.Measure, "a text `column` whose bytes the report counts")
	l.AddTokenFlag(flags)
}

// AddTokenFlag defines the one of those flags that an estimate has too.
func (l *Layout) AddTokenFlag(flags *pflag.FlagSet) {
	flags.StringVar(&l.TokenColumn, "token-column", l.TokenColumn,
		"the `column` with each row's count of tokens (default token_count)")
}

// Args returns the arguments that give another command the options of AddFlags. It passes each value through quote.
func (l *Layout) Args(quote func(string) string) (args []string) {
	for _, flag := range l.flags((*Layout).AddFlags) {
		if flag.Value.Type() == "bool" {
			if flag.Value.String() == "true" {
				args = append(args, "--"+flag.Name)
			}
			continue
		}
		for _, value := range flagValues(flag) {
			if value != "" {
				args = append(args, "--"+flag.Name, quote(value))
			}
		}
	}
	return args
}

// Compare calls compare with each flag, such as --url-column, and its value in the earlier layout and in this one.
func (l *Layout) Compare(earlier *Layout, compare func(flag, then, now string)) {
	then := earlier.flags((*Layout).AddFlags, (*Layout).AddOutputFlags)
	now := l.flags((*Layout).AddFlags, (*Layout).AddOutputFlags)
	for i, flag := range now {
		compare("--"+flag.Name, strings.Join(flagValues(then[i]), ","), strings.Join(flagValues(flag), ","))
	}
}

// URLColumns returns URLColumn, which may be empty, and then MoreURLColumns.
func (l *Layout) URLColumns() []string {
	return append([]string{l.URLColumn}, l.MoreURLColumns...)
}

// flags returns the flags of the groups in order, with the layout's values.
func (l *Layout) flags(groups ...func(*Layout, *pflag.FlagSet)) (flags []*pflag.Flag) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SortFlags = false
	copied := *l // defining a flag writes to its variable
	for _, add := range groups {
		add(&copied, set)
	}
	set.VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag) })
	return flags
}

func flagValues(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// urlColumnsFlag is a pflag.SliceValue whose first value is the layout's URLColumn.
type urlColumnsFlag struct {
	layout *Layout
	given  bool
}

func (f *urlColumnsFlag) Type() string            { return "stringArray" }
func (f *urlColumnsFlag) String() string          { return strings.Join(f.GetSlice(), ",") }
func (f *urlColumnsFlag) GetSlice() []string      { return f.layout.URLColumns() }
func (f *urlColumnsFlag) Set(column string) error { return f.Append(column) }

func (f *urlColumnsFlag) Append(column string) error {
	if !f.given {
		return f.Replace([]string{column})
	}
	f.layout.MoreURLColumns = append(f.layout.MoreURLColumns, column)
	return nil
}

func (f *urlColumnsFlag) Replace(columns []string) error {
	f.given = len(columns) > 0
	f.layout.URLColumn = ""
	f.layout.MoreURLColumns = nil
	if f.given {
		f.layout.URLColumn = columns[0]
		f.layout.MoreURLColumns = columns[1:]
	}
	return nil
}
