// Package timeparse reads the formats of time found in corpora, as whole seconds
// since 1970, UTC.
//
// A wrong time picks the wrong robots.txt, so a value with two meanings is refused. dateparse is not used: it reads PST
// and EST as UTC, and either guesses at 01/02/2021 or also refuses 11/29/2021.
package timeparse

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Day is the length of a day in seconds.
const Day = 24 * 60 * 60

// The years 1 to 9999.
const (
	earliest = -62135596800
	latest   = 253402300799
)

var (
	// ErrInvalid means that a value is not a time.
	ErrInvalid = errors.New("not a time")
	// ErrAmbiguous means that a value could be either of two times. Test for it with errors.Is.
	ErrAmbiguous = fmt.Errorf("day and month could be swapped: " +
		"say which comes first with --time-format day-first or month-first, or give a pattern such as %%d/%%m/%%Y")
)

// Parser reads times. The zero value takes a bare date as the start of its day.
type Parser struct {
	// EndOfDay takes a bare date as the last second of its day.
	EndOfDay bool

	order  string // "day-first", "month-first" or empty
	layout string
	epoch  bool // every number counts from 1970
}

var patternVerbs = strings.NewReplacer(
	"%Y", "2006", "%y", "06", "%m", "1", "%d", "2", "%e", "2", "%H", "15", "%I", "3", "%M", "04", "%S", "05", ".%f", "",
	"%p", "PM", "%z", "Z0700", "%Z", "UTC", "%b", "Jan", "%B", "January", "%a", "Mon", "%A", "Monday", "%j", "002",
	"%F", "2006-01-02", "%T", "15:04:05")

// NewParser takes a time format: empty, day-first, month-first, epoch, a strftime
// pattern or a Go layout.
func NewParser(format string, endOfDay bool) (Parser, error) {
	p := Parser{EndOfDay: endOfDay}
	if format == "" || format == "day-first" || format == "month-first" {
		p.order = format
		return p, nil
	}
	if format == "epoch" || format == "%s" {
		p.epoch = true
		return p, nil
	}
	p.layout = patternVerbs.Replace(format)
	probe := time.Date(2021, 11, 23, 0, 0, 0, 0, time.UTC)
	back, err := time.Parse(p.layout, probe.Format(p.layout))
	if err != nil || !back.Equal(probe) || strings.Contains(p.layout, "%") {
		return p, fmt.Errorf("time format %q does not give a year, a month and a day: "+
			"use day-first, month-first, epoch or a pattern such as %%d/%%m/%%Y %%H:%%M", format)
	}
	return p, nil
}

// Parse reads text. It fails with ErrInvalid or ErrAmbiguous.
func (p Parser) Parse(text string) (int64, error) {
	if seconds, ok := p.parseLayout(text); ok {
		return seconds, nil
	}
	if seconds, ok := parseCommon(text); ok {
		return seconds, nil
	}
	text = strings.TrimSpace(text)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return p.Number(n)
	}
	if digits, rest := cutWhile(text, isDigit); len(digits) >= 20 && rest == "" {
		return parseCompact(digits)
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(f) < math.MaxInt64 {
		return p.Number(int64(f))
	}
	return p.parseWritten(text)
}

func (p Parser) parseLayout(text string) (int64, bool) {
	if p.layout == "" {
		return 0, false
	}
	t, err := time.Parse(p.layout, strings.TrimSpace(text))
	if err != nil {
		return 0, false
	}
	if !strings.Contains(p.layout, "15") && !strings.Contains(p.layout, "3") {
		return p.Date(t.Unix()), true
	}
	return t.Unix(), true
}

// Date returns the time that a bare date stands for, given its midnight.
func (p Parser) Date(midnight int64) int64 {
	if p.EndOfDay {
		return midnight + Day - 1
	}
	return midnight
}

// InRange reports whether seconds falls in the years 1 to 9999.
func InRange(seconds int64) bool { return earliest <= seconds && seconds <= latest }

// Format writes seconds as RFC 3339.
func Format(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.RFC3339) }

// parseCommon reads 2006-01-02T15:04:05 in UTC, which is nearly every row.
func parseCommon(s string) (int64, bool) {
	if len(s) < 19 || s[4] != '-' || s[7] != '-' || s[10] != 'T' && s[10] != ' ' || s[13] != ':' || s[16] != ':' {
		return 0, false
	}
	if zone := s[19:]; zone != "Z" && zone != "" && zone != "+00:00" {
		return 0, false
	}
	digits := true
	pair := func(i int) int {
		a := s[i] - '0'
		b := s[i+1] - '0'
		digits = digits && a <= 9 && b <= 9
		return int(a)*10 + int(b)
	}
	seconds, err := civil(pair(0)*100+pair(2), pair(5), pair(8), pair(11), pair(14), pair(17))
	return seconds, digits && err == nil
}

func civil(year, month, day, hour, minute, second int) (int64, error) {
	validDate := year >= 1 && 1 <= month && month <= 12 && 1 <= day && day <= daysIn(year, month)
	if !validDate || hour > 23 || minute > 59 || second > 60 {
		return 0, ErrInvalid
	}

	// This is several times as fast as time.Date, which a corpus would call for every row.
	past := uint64(year - 1)
	days := int64(365*past+past/4-past/100+past/400) + int64(daysBefore[month-1]+day-1)
	if isLeap(year) && month > 2 {
		days++
	}
	// A leap second counts as the second before it.
	return earliest + days*Day + int64(hour*3600+minute*60+min(second, 59)), nil
}

// daysBefore counts the days before each month of a year that is not a leap year, and then all its days.
var daysBefore = [13]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

func isLeap(year int) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

func daysIn(year, month int) int {
	if isLeap(year) && month == 2 {
		return 29
	}
	return daysBefore[month] - daysBefore[month-1]
}

// ParseTyped reads a time that a person typed into a file of settings.
func ParseTyped(text string, endOfDay bool) (int64, error) {
	seconds, err := Parser{EndOfDay: endOfDay}.Parse(text)
	if errors.Is(err, ErrAmbiguous) {
		return 0, fmt.Errorf("in %q day and month could be swapped: write the year first, as in 2026-11-30", text)
	}
	if err != nil {
		return 0, fmt.Errorf("%q is not a time: write it as 2026-11-30 or 2026-11-30T12:00:00Z", text)
	}
	return seconds, nil
}
