package timeparse

import (
	"strconv"
	"strings"
	"time"
)

// A writtenTime is a date and time taken apart into its words and numbers.
type writtenTime struct {
	numbers [3]string // of the date, as written
	count   int
	month   int // if it is given by name

	hasClock, hasZone    bool
	hour, minute, second int
	offset               int // seconds east of UTC
}

// zones holds the abbreviations of RFC 5322 and the few others that mean one thing only.
var zones = map[string]int{
	"z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2,
	"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}

const maxWrittenLength = 80

func (p Parser) parseWritten(text string) (int64, error) {
	var s writtenTime
	if len(text) > maxWrittenLength || !s.read(text) {
		return 0, ErrInvalid
	}
	year, month, day, err := s.date(p.order)
	if err != nil {
		return 0, err
	}
	seconds, err := civil(year, month, day, s.hour, s.minute, s.second)
	if !s.hasClock {
		seconds = p.Date(seconds)
	}
	return seconds - int64(s.offset), err
}

func (s *writtenTime) read(text string) bool {
	for text != "" {
		var ok bool
		digits, afterDigits := cutWhile(text, isDigit)
		word, afterWord := cutWhile(text, isLetter)
		switch {
		case digits != "" && !s.hasClock && (strings.HasPrefix(afterDigits, ":") || s.count == 3):
			text, ok = s.readClock(text)
		case digits != "":
			text = afterDigits
			ok = s.addNumber(digits)
		case word != "":
			text = afterWord
			ok = s.addWord(strings.ToLower(word))
		case s.hasClock && (text[0] == '+' || text[0] == '-'):
			text, ok = s.readOffset(text)
		case text[0] == '(' && s.hasZone: // "(Central European Time)"
			return strings.HasSuffix(text, ")")
		default:
			ok = strings.IndexByte(" ,-/._", text[0]) >= 0
			text = text[1:]
		}
		if !ok {
			return false
		}
	}
	return true
}

func (s *writtenTime) addNumber(digits string) bool {
	if len(digits) == 8 && s.count == 0 {
		s.numbers = [3]string{digits[:4], digits[4:6], digits[6:]}
		s.count = 3
		return true
	}
	if s.count == 3 || len(digits) > 4 {
		return false
	}
	s.numbers[s.count] = digits
	s.count++
	return true
}

func (s *writtenTime) addWord(word string) bool {
	switch word {
	case "t", "at", "of", "st", "nd", "rd", "th":
		return true
	case "am", "pm":
		valid := s.hasClock && s.hour <= 12
		s.hour %= 12
		if word == "pm" {
			s.hour += 12
		}
		return valid
	}
	if hours, ok := zones[word]; ok {
		if !s.hasZone {
			s.offset = hours * 3600
			s.hasZone = true
		}
		return true
	}
	abbreviates := func(name string) bool {
		return 3 <= len(word) && len(word) <= len(name) && strings.EqualFold(name[:len(word)], word)
	}
	for month := time.January; month <= time.December; month++ {
		if abbreviates(month.String()) && s.month == 0 {
			s.month = int(month)
			return true
		}
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(day.String()) {
			return true
		}
	}
	return false
}

func (s *writtenTime) readClock(text string) (rest string, ok bool) {
	s.hasClock = true
	s.hour, s.minute, s.second, rest, ok = readSexagesimal(text)
	if len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') && isDigit(rest[1]) {
		_, rest = cutWhile(rest[1:], isDigit)
	}
	return rest, ok
}

func (s *writtenTime) readOffset(text string) (rest string, ok bool) {
	hours, minutes, _, rest, ok := readSexagesimal(text[1:])
	s.offset = hours*3600 + minutes*60
	s.hasZone = true
	if text[0] == '-' {
		s.offset = -s.offset
	}
	return rest, ok && hours < 24 && minutes < 60
}

// readSexagesimal reads H, H:MM, H:MM:SS, HHMM or HHMMSS.
func readSexagesimal(text string) (hours, minutes, seconds int, rest string, ok bool) {
	digits, rest := cutWhile(text, isDigit)
	if len(digits) == 1 {
		digits = "0" + digits
	}
	for len(rest) >= 3 && rest[0] == ':' && isDigit(rest[1]) && isDigit(rest[2]) {
		digits += rest[1:3]
		rest = rest[3:]
	}
	if len(digits) != 2 && len(digits) != 4 && len(digits) != 6 {
		return 0, 0, 0, "", false
	}
	digits += "0000"
	return number(digits[:2]), number(digits[2:4]), number(digits[4:6]), rest, true
}

func (s *writtenTime) date(order string) (year, month, day int, err error) {
	first := number(s.numbers[0])
	second := number(s.numbers[1])
	third := number(s.numbers[2])
	yearFirst := len(s.numbers[0]) == 4
	switch {
	case s.month != 0 && s.count == 2 && yearFirst:
		return first, s.month, second, nil
	case s.month != 0 && s.count == 2:
		return fullYear(s.numbers[1]), s.month, first, nil
	case s.month != 0 || s.count != 3:
		return 0, 0, 0, ErrInvalid
	case yearFirst:
		return first, second, third, nil
	}
	year = fullYear(s.numbers[2])
	switch {
	case year == 0 || min(first, second) == 0 || min(first, second) > 12:
		return 0, 0, 0, ErrInvalid
	case order == "day-first":
		return year, second, first, nil
	case order == "month-first":
		return year, first, second, nil
	case len(s.numbers[2]) == 2 && second <= 12, first != second && max(first, second) <= 12:
		// With two digits the year could stand first as well.
		return 0, 0, 0, ErrAmbiguous
	}
	return year, min(first, second), max(first, second), nil
}

// fullYear returns 0 for what is not a year.
func fullYear(digits string) int {
	switch year := number(digits); {
	case len(digits) == 4:
		return year
	case len(digits) != 2:
		return 0
	case year >= 69:
		return 1900 + year
	default:
		return 2000 + year
	}
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func cutWhile(text string, in func(byte) bool) (run, rest string) {
	n := 0
	for n < len(text) && in(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
