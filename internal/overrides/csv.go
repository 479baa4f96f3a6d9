package overrides

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/csvfile"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// The columns of a file of overrides.
const (
	actionCell = iota
	matchCell
	fromCell
	untilCell
	referenceCell
	cellCount
)

var overrideColumns = []string{"action", "match", "from", "until", "reference"}

func isKeyColumn(name string) bool {
	return strings.EqualFold(name, "action") || strings.EqualFold(name, "match")
}

// readCSV gives the action to the entries of a file that has no column for it.
func (o *Table) readCSV(text io.Reader, action string) error {
	records, err := csvfile.NewRecords("", text, isKeyColumn)
	if err != nil {
		return err
	}
	places, err := findColumns(records.Header, action == "")
	if err != nil {
		return err
	}

	for {
		record, err := records.Next()
		if err == io.EOF {
			return nil
		}
		if bad, ok := errors.AsType[*table.BadLine](err); ok {
			return fmt.Errorf("line %d: %w", bad.Line, bad.Err)
		}
		if err != nil {
			return err
		}

		if countEntries(string(record.Raw), records.Separator, places) > 1 {
			return fmt.Errorf("line %d: %w", record.Line, errJoinedEntries)
		}
		cells := pickCells(record.Cells, places)
		if places[actionCell] < 0 {
			cells[actionCell] = action
		}
		entry, err := parseEntry(cells)
		if err != nil {
			return fmt.Errorf("line %d: %w", record.Line, err)
		}
		entry.Line = int32(record.Line)
		o.Entries = append(o.Entries, entry)
	}
}

func pickCells(row []string, places [cellCount]int) (cells [cellCount]string) {
	for i, place := range places {
		if 0 <= place && place < len(row) {
			cells[i] = strings.TrimSpace(row[place])
		}
	}
	return cells
}

var errJoinedEntries = errors.New("a cell starts with a quote that takes in the next lines, which look like entries; " +
	"remove the quote, or close it on its line")

// countEntries takes each line of a record by itself, as if it had no quotes.
func countEntries(record string, separator rune, places [cellCount]int) (entries int) {
	if !strings.Contains(strings.TrimSpace(record), "\n") {
		return 1
	}

	for line := range strings.Lines(strings.ReplaceAll(record, `"`, "")) {
		cells := pickCells(strings.Split(line, string(separator)), places)
		if places[actionCell] < 0 {
			cells[actionCell] = Drop
		}
		_, err := parseEntry([cellCount]string{actionCell: cells[actionCell], matchCell: cells[matchCell]})
		if err == nil {
			entries++
		}
	}
	return entries
}

// findColumns gives the place of each of overrideColumns in a header, or -1.
func findColumns(header []string, needsAction bool) (places [cellCount]int, err error) {
	for i, column := range overrideColumns {
		places[i] = slices.IndexFunc(header, func(name string) bool { return strings.EqualFold(name, column) })
	}

	// A misspelt bound would make a licence last for ever.
	stray := slices.ContainsFunc(header, func(name string) bool {
		return name != "" && !slices.Contains(overrideColumns, strings.ToLower(name))
	})
	lacksBound := places[fromCell] < 0 || places[untilCell] < 0
	if needsAction && places[actionCell] < 0 || places[matchCell] < 0 || stray && lacksBound {
		return places, fmt.Errorf("the header is %q: it needs action and match, "+
			"and from and until as well if it has columns of your own", header)
	}
	return places, nil
}

func parseEntry(cells [cellCount]string) (e Entry, err error) {
	e.Reference = strings.ToValidUTF8(cells[referenceCell], "\uFFFD")
	switch action := cells[actionCell]; {
	case strings.EqualFold(action, Keep):
		e.Drops = false
	case strings.EqualFold(action, Drop):
		e.Drops = true
	default:
		return e, fmt.Errorf("action: %q is neither keep nor drop", action)
	}

	match, ok := normalMatch(cells[matchCell])
	if !ok {
		return e, fmt.Errorf("match: %q is not a host, *.domain or a URL prefix "+
			"that starts with http:// or https:// and does not end in *", cells[matchCell])
	}
	e.Match = match

	e.from, err = parseBound(cells[fromCell], math.MinInt64)
	if err != nil {
		return e, fmt.Errorf("from: %w", err)
	}
	e.until, err = parseBound(cells[untilCell], math.MaxInt64)
	if err != nil {
		return e, fmt.Errorf("until: %w", err)
	}
	if e.from >= e.until {
		return e, errors.New("until must be later than from, and is not itself included")
	}
	return e, nil
}

func parseBound(text string, unbounded int64) (int64, error) {
	if text == "" {
		return unbounded, nil
	}
	return timeparse.ParseTyped(text, false)
}

func normalMatch(match string) (string, bool) {
	if strings.Contains(match, "://") {
		origin, path, ok := weburl.Split(match)
		ok = ok && !strings.Contains(origin, "*") && !strings.HasSuffix(path, "*")
		return origin + string(robotstxt.NewPath(path)), ok
	}

	domain, wild := strings.CutPrefix(match, "*.")
	host, ok := weburl.NormalHost(strings.TrimSuffix(domain, "/"))
	ok = ok && !strings.ContainsAny(host, "*,;") && host[0] != '.'
	if wild {
		return "*." + host, ok
	}
	return host, ok
}
