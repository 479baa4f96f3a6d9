package pq

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// A conversion says how a leaf's plain values become those of a table.Column.
type conversion struct {
	columnType table.Type
	// add is nil if the values are the bytes, or the 64-bit numbers, as they are stored.
	add func(column *table.Column, value []byte)
	// perSecond is the units of a 64-bit timestamp, which are scaled afterwards.
	perSecond int64
}

// maxDecimalBytes and maxDecimalScale are far above what any writer uses, and keep a decimal's text short.
const (
	maxDecimalBytes = 128
	maxDecimalScale = 300
)

// annotated reports whether the leaf has a logical type, or the older converted type for it.
func (l *leaf) annotated(logical int16, converted ...int64) bool {
	for _, kind := range converted {
		if l.element.has(elementConverted) && l.element.int(elementConverted) == kind {
			return true
		}
	}
	return l.element.child(elementLogical).has(logical)
}

// perSecond returns the units of a time or timestamp.
func (l *leaf) perSecond(logical int16, millis, micros int64) int64 {
	unit := l.element.child(elementLogical).child(logical).child(timestampUnit)
	converted := l.element.int(elementConverted)
	switch {
	case unit.has(unitMillis) || len(unit) == 0 && converted == millis:
		return 1e3
	case unit.has(unitMicros) || len(unit) == 0 && converted == micros:
		return 1e6
	}
	return 1e9
}

func (l *leaf) isTimestamp() bool {
	return l.annotated(logicalTimestamp, convertedTimestampMillis, convertedTimestampMicros)
}

func (l *leaf) isUnsigned() bool {
	converted := l.element.int(elementConverted)
	return convertedUint8 <= converted && converted <= convertedUint64 ||
		l.element.child(elementLogical).child(logicalInteger).get(integerSigned).wireType == tFalse
}

func (l *leaf) conversion() conversion {
	switch {
	case l.annotated(logicalDecimal, convertedDecimal):
		return conversion{columnType: table.Int64, add: l.decimalAdder()}
	case l.physical == format.Int32 || l.physical == format.Int64:
		return l.integerConversion()
	case l.physical == format.Int96:
		return conversion{columnType: table.Timestamp, add: addInt96}
	case l.physical == format.Boolean:
		return conversion{columnType: table.Text, add: addBoolean}
	case l.physical == format.Float || l.physical == format.Double || l.width == 2 && l.annotated(logicalFloat16):
		return conversion{columnType: table.Int64, add: addFloat}
	case l.width == 16 && l.annotated(logicalUUID):
		return conversion{columnType: table.Text, add: addUUID}
	}
	return conversion{columnType: table.Text}
}

func (l *leaf) integerConversion() conversion {
	m := conversion{columnType: table.Int64}
	if l.physical == format.Int32 {
		m.add = func(column *table.Column, value []byte) { addWhole(column, signed(value)) }
	}
	switch {
	case l.annotated(logicalDate, convertedDate):
		m.columnType = table.Date
		m.add = func(column *table.Column, value []byte) { addWhole(column, signed(value)*timeparse.Day) }
	case l.isTimestamp():
		m.columnType = table.Timestamp
		m.perSecond = l.perSecond(logicalTimestamp, convertedTimestampMillis, convertedTimestampMicros)
	case l.annotated(logicalTime, convertedTimeMillis, convertedTimeMicros):
		// As a number, a time of day would pass for a count of seconds since 1970.
		unit := 1e9 / l.perSecond(logicalTime, convertedTimeMillis, convertedTimeMicros)
		m.columnType = table.Text
		m.add = func(column *table.Column, value []byte) {
			column.AddText(time.Unix(0, signed(value)*unit).UTC().Format("15:04:05.999999999"))
		}
	case l.isUnsigned():
		m.add = addUnsigned
	}
	return m
}

func signed(value []byte) int64 {
	if len(value) == 4 {
		return int64(int32(le.Uint32(value)))
	}
	return int64(le.Uint64(value))
}

// addWhole and addFormatted fill a column of numbers, which turns to text at the first that is no int64.
func addWhole(column *table.Column, n int64) {
	if column.IsText() {
		column.AddText(strconv.FormatInt(n, 10))
		return
	}
	column.Ints = append(column.Ints, n)
}

func addFormatted(column *table.Column, number string) {
	column.MakeText()
	column.AddText(number)
}

func addBoolean(column *table.Column, value []byte) {
	column.AddText(strconv.FormatBool(value[0] != 0))
}

func addUnsigned(column *table.Column, value []byte) {
	switch {
	case len(value) == 4:
		addWhole(column, int64(le.Uint32(value)))
	case signed(value) >= 0:
		addWhole(column, signed(value))
	default:
		addFormatted(column, strconv.FormatUint(le.Uint64(value), 10))
	}
}

func addInt96(column *table.Column, value []byte) {
	const julianEpoch = 2440588
	days := signed(value[8:]) - julianEpoch
	addWhole(column, days*timeparse.Day+table.Seconds(signed(value[:8]), 1e9))
}

func addUUID(column *table.Column, value []byte) {
	column.AddText(fmt.Sprintf("%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:]))
}

// addFloat takes NaN for a null, as pandas does.
func addFloat(column *table.Column, value []byte) {
	var number float64
	precision := 32
	switch len(value) {
	case 2:
		number = float16(le.Uint16(value))
	case 4:
		number = float64(math.Float32frombits(le.Uint32(value)))
	default:
		number = math.Float64frombits(le.Uint64(value))
		precision = 64
	}
	column.NoteFloat(number, len(value))
	switch {
	case math.IsNaN(number):
		column.AddNull()
	case number == math.Trunc(number) && math.Abs(number) < math.MaxInt64:
		addWhole(column, int64(number))
	default:
		addFormatted(column, strconv.FormatFloat(number, 'f', -1, precision))
	}
}

func float16(bits uint16) float64 {
	sign := 1 - 2*float64(bits>>15)
	exponent := int(bits >> 10 & 31)
	fraction := float64(bits & 1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

func (l *leaf) decimalAdder() func(*table.Column, []byte) {
	scale := l.element.int(elementScale)
	if logical := l.element.child(elementLogical); logical.has(logicalDecimal) {
		scale = logical.child(logicalDecimal).int(decimalScale)
	}
	isInteger := l.physical == format.Int32 || l.physical == format.Int64
	return func(column *table.Column, value []byte) {
		if len(value) > maxDecimalBytes || scale < 0 || scale > maxDecimalScale {
			addFormatted(column, "(a decimal out of range)")
			return
		}
		if isInteger {
			addDecimal(column, big.NewInt(signed(value)), int(scale))
			return
		}
		unscaled := new(big.Int).SetBytes(value) // big-endian two's complement
		if len(value) > 0 && value[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		addDecimal(column, unscaled, int(scale))
	}
}

// addDecimal leaves out a fraction that is all zeros.
func addDecimal(column *table.Column, unscaled *big.Int, scale int) {
	text := table.FormatDecimal(unscaled, scale)
	whole, fraction, _ := strings.Cut(text, ".")
	if strings.Trim(fraction, "0") != "" {
		addFormatted(column, text)
		return
	}

	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		addFormatted(column, whole)
		return
	}
	addWhole(column, n)
}
