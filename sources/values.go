package sources

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

func wholeNumber(column *table.Column, row int) (int64, bool) {
	if !column.IsText() {
		return column.Ints[row], !column.IsNull(row)
	}
	text := strings.TrimSpace(column.Text[row])
	if n, err := strconv.ParseInt(text, 10, 64); err == nil || text == "" {
		return n, err == nil
	}
	text = norm.NFKC.String(text) // for full-width digits
	if groupedDigits.MatchString(text) {
		text = notDigits.ReplaceAllString(text, "")
	}
	// A column with nulls comes out of pandas as floats.
	n, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if whole := err == nil && n == math.Trunc(n) && math.Abs(n) < math.MaxInt64; !whole {
		return 0, false
	}
	return int64(n), true
}

var (
	groupedDigits = regexp.MustCompile(`^\d{1,3}([,.'\pZ]\d{3})+$`)
	notDigits     = regexp.MustCompile(`\D`)
)

var errNoTime = errors.New("no time")

// allTimestamps reports whether readTime would give every value as it is.
func allTimestamps(column *table.Column) bool {
	if column.Type != table.Timestamp || len(column.Null) > 0 {
		return false
	}
	for _, seconds := range column.Ints {
		if !timeparse.InRange(seconds) {
			return false
		}
	}
	return true
}

// readTime fails with errNoTime for a null or blank value.
func readTime(parser timeparse.Parser, column *table.Column, row int) (int64, error) {
	switch {
	case column.IsNull(row):
		return 0, errNoTime
	case column.IsText():
		seconds, err := parser.Parse(column.Text[row])
		if err != nil && strings.TrimSpace(column.Text[row]) == "" {
			err = errNoTime
		}
		return seconds, err
	case column.Type == table.Int64:
		return parser.Number(column.Ints[row])
	case !timeparse.InRange(column.Ints[row]):
		return 0, timeparse.ErrInvalid
	case column.Type == table.Date:
		return parser.Date(column.Ints[row]), nil
	}
	return column.Ints[row], nil
}
