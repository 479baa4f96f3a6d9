package timeparse

import (
	"fmt"
	"strconv"
)

// ambiguousDigits is the ErrAmbiguous of a number.
type ambiguousDigits struct{}

func (ambiguousDigits) Is(target error) bool { return target == ErrAmbiguous }

func (ambiguousDigits) Error() string { return errDigits.Error() }

func (ambiguousDigits) Unwrap() error { return errDigits }

var errDigits = fmt.Errorf("digits could be a date or a count since 1970: " +
	"say which with --time-format epoch, or give a pattern such as %%Y%%m%%d%%H")

// The web has no fetch from before this time, 1 January 1991.
const firstFetch = 662688000

// Number reads a date without separators, from YYYYMMDD to Wayback's 14 digits and beyond, or a count of
// seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by size. Smaller numbers,
// such as a year or a spreadsheet's day count, are no times. It fails with ErrInvalid or ErrAmbiguous.
func (p Parser) Number(n int64) (int64, error) {
	if p.layout != "" {
		if seconds, ok := p.parseLayout(strconv.FormatInt(n, 10)); ok {
			return seconds, nil
		}
	}
	counted, err := sinceEpoch(n)
	switch {
	case p.epoch:
		return counted, err
	case 1900_00_00 <= n && n < 1e8:
		midnight, err := parseCompact(strconv.FormatInt(n, 10))
		return p.Date(midnight), err
	case 1e13 <= n && n < 1e14:
		return civil(int(n/1e10), int(n/1e8%100), int(n/1e6%100), int(n/1e4%100), int(n/100%100), int(n%100))
	case firstFetch <= counted && counted < 1990_00_00_00:
		return counted, nil // the usual count, whose digits start with no year of the web
	}
	return countOrDate(strconv.FormatInt(n, 10), counted, err)
}

func sinceEpoch(n int64) (int64, error) {
	switch {
	case 1e8 <= n && n < 1e10:
		return n, nil
	case 1e11 <= n && n < 1e13:
		return n / 1e3, nil
	case 1e14 <= n && n < 1e16:
		return n / 1e6, nil
	case firstFetch*1e9 <= n: // below this lie the ticks of Windows and .NET
		return n / 1e9, nil
	}
	return 0, ErrInvalid
}

// countOrDate is given what the digits mean as a count.
func countOrDate(digits string, counted int64, countErr error) (int64, error) {
	hasDateLength := len(digits) == 10 || len(digits) == 12 || len(digits) >= 14
	if !hasDateLength {
		return counted, countErr
	}
	if year := number(digits[:4]); year < 1990 || year > 2099 {
		_, err := parseCompact("20" + digits)
		if len(digits) == 12 && counted < firstFetch && err == nil {
			return 0, ambiguousDigits{} // YYMMDDhhmmss
		}
		return counted, countErr
	}
	date, err := parseCompact(digits)
	switch {
	case counted < firstFetch:
		return date, err
	case err == nil:
		return 0, ambiguousDigits{}
	}
	return counted, nil
}

// parseCompact reads YYYYMMDDhhmmss, which may stop early or go on with fractions of a second.
func parseCompact(digits string) (int64, error) {
	digits += "000000"
	pair := func(at int) int { return number(digits[at : at+2]) }
	return civil(number(digits[:4]), pair(4), pair(6), pair(8), pair(10), pair(12))
}
