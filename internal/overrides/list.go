package overrides

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/robotsieve/robotsieve/storage"
)

// The actions of an entry.
const (
	Drop = "drop"
	Keep = "keep"
)

// A List is one file of overrides.
type List struct {
	Name string
	// Action is that of the entries that name none. If it is empty, the list is a CSV file with the column action.
	Action string
	Text   []byte
}

// New parses the lists. Among entries of one action, an earlier list outranks a later one.
func New(lists []List) (*Table, error) {
	o := &Table{Lists: lists}
	for i, list := range lists {
		before := len(o.Entries)
		if err := o.read(list); err != nil {
			return nil, fmt.Errorf("%s: %w", storage.Public(list.Name), err)
		}
		for entry := before; entry < len(o.Entries); entry++ {
			o.Entries[entry].List = int32(i)
		}
	}

	o.Hash = hashEntries(o.Entries)
	o.arrange()
	return o, nil
}

func (o *Table) read(list List) error {
	text, err := io.ReadAll(transform.NewReader(bytes.NewReader(list.Text), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return err
	}

	lines := lineEnds.Replace(string(text))
	if strings.TrimSpace(lines) == "" {
		return errEmpty
	}
	if list.Action == "" || hasCSVHeader(lines) {
		return o.readCSV(bytes.NewReader(text), list.Action)
	}
	return o.readLines(lines, list)
}

var errEmpty = errors.New("the list is empty: export it again, or if it has no entries yet, give it its heading")

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// separators are those of CSV, which a spreadsheet also writes after the last cell of a row.
const separators = ",;|\t"

// hasCSVHeader reports whether a line near the top names a column that only a CSV file of overrides has.
func hasCSVHeader(text string) bool {
	const maxLines = 50
	isSeparator := func(r rune) bool { return strings.ContainsRune(separators+`"`, r) }
	isKey := func(cell string) bool { return isKeyColumn(strings.TrimSpace(cell)) }

	lines := strings.SplitN(text, "\n", maxLines+1)
	return slices.ContainsFunc(lines[:min(len(lines), maxLines)], func(line string) bool {
		cells := strings.FieldsFunc(cutComment(line), isSeparator)
		return !strings.Contains(line, "://") && slices.ContainsFunc(cells, isKey)
	})
}

func cutComment(line string) string {
	line, _, _ = strings.Cut(line, "#")
	return line
}

// headings are the words that may stand above a plain list.
var headings = []string{"host", "hostname", "domain", "site", "website", "url", "prefix"}

func isHeading(text string) bool {
	return slices.Contains(headings, strings.TrimSuffix(strings.ToLower(text), "s"))
}

// readLines reads one host or URL prefix from each line. The name of the file is the reference of them all.
func (o *Table) readLines(text string, list List) error {
	entry := Entry{
		Reference: strings.ToValidUTF8(path.Base(filepath.ToSlash(storage.Public(list.Name))), "\uFFFD"),
		Drops:     list.Action == Drop,
		from:      math.MinInt64,
		until:     math.MaxInt64,
	}

	var first string
	for line := range strings.Lines(text) {
		entry.Line++
		line = strings.TrimSpace(cutComment(line))
		first = cmp.Or(first, line)
		line = strings.TrimSpace(strings.Trim(strings.TrimRight(line, separators), `"`))
		if line == "" || isHeading(line) {
			continue
		}

		var err error
		entry.Match, err = plainMatch(line, strings.ContainsAny(first, separators))
		if err != nil {
			return fmt.Errorf("line %d: %q %w", entry.Line, line[:min(len(line), 200)], err)
		}
		o.Entries = append(o.Entries, entry)
	}
	return nil
}

var (
	errNotPlain = errors.New("is not one host or URL prefix: put # before a title or a remark, " +
		"or give a CSV file with the column match")
	errNoDot = errors.New("has no dot: put # before a title, or *. before a whole top-level domain")
)

// plainMatch gives the normal form of a line of a plain list, in which a host stands for all below it too.
func plainMatch(line string, inTable bool) (string, error) {
	// A URL may hold a comma. But a second cell or a second entry would make it a prefix of nothing.
	hasCells := strings.ContainsAny(line, separators) && (inTable || strings.Count(line, "://") > 1)
	if hasCells || strings.ContainsAny(line, " \t\"") {
		return "", errNotPlain
	}

	host, path, _ := strings.Cut(line, "/")
	switch {
	case strings.Contains(line, "://"):
	case path != "":
		line = "https://" + line
	case !strings.ContainsAny(host, ".["):
		return "", errNoDot
	default:
		line = "*." + strings.TrimPrefix(strings.TrimPrefix(host, "*"), ".")
	}

	match, ok := normalMatch(line)
	if !ok {
		return "", errNotPlain
	}
	return match, nil
}
