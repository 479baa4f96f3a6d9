package pq

// This file names the types of columns whose values are copied into a new file bit for bit.

import (
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Field implements table.Typed.
func (r *Reader) Field(name string) (table.Field, error) {
	i, err := r.footer.leafIndex(name, false)
	if err != nil {
		return table.Field{}, err
	}
	element := r.footer.leaves[i].element
	ofType := element.only(elementType, elementLength, elementConverted, elementScale, elementPrecision, elementLogical)
	return table.Field{Type: table.Binary, Stored: table.Stored(ofType.encode())}, nil
}

// storedLeaf describes a new column of a stored type. It may always have nulls.
func storedLeaf(f table.Field) leaf {
	element := parsed([]byte(f.Stored)).with(i32(elementRepetition, format.Optional), text(elementName, f.Name))
	l := leaf{
		name:     f.Name,
		element:  element,
		physical: format.Type(element.int(elementType)),
		maxDef:   1,
	}
	l.width = widths[l.physical]
	if l.physical == format.FixedLenByteArray {
		l.width = int(element.int(elementLength))
	}
	return l
}

func storedType(physical format.Type, more ...field) table.Stored {
	return table.Stored(thriftStruct{i32(elementType, physical)}.with(more...).encode())
}

func logical(kind int16, details ...field) field {
	return nested(elementLogical, nested(kind, details...))
}

func boolean(id int16, yes bool) field {
	if yes {
		return field{id: id, wireType: tTrue}
	}
	return field{id: id, wireType: tFalse}
}

// The stored types that have no details.
var (
	StoredBool    = storedType(format.Boolean)
	StoredFloat32 = storedType(format.Float)
	StoredFloat64 = storedType(format.Double)
	StoredBytes   = storedType(format.ByteArray)
	StoredText    = storedType(format.ByteArray, i32(elementConverted, convertedUTF8), logical(logicalString))
	StoredDate    = storedType(format.Int32, i32(elementConverted, convertedDate), logical(logicalDate))
	StoredNull    = storedType(format.Int32, logical(logicalNull))
)

// StoredInteger has values of 4 bytes, or of 8 if it has 64 bits.
func StoredInteger(bits int, signed bool) table.Stored {
	physical := format.Int32
	if bits == 64 {
		physical = format.Int64
	}
	converted := convertedUint8
	if signed {
		converted = convertedInt8
	}
	converted += int(math.Log2(float64(bits / 8)))
	width := field{id: integerBits, wireType: tByte, raw: []byte{byte(bits)}}
	return storedType(physical, i32(elementConverted, converted),
		logical(logicalInteger, width, boolean(integerSigned, signed)))
}

// StoredTimestamp counts milliseconds, microseconds or nanoseconds, by the digits of its fraction: 3, 6 or 9.
func StoredTimestamp(digits int, utc bool) table.Stored {
	unit := nested(timestampUnit, nested(int16(digits/3)))
	return storedType(format.Int64, logical(logicalTimestamp, boolean(timestampUTC, utc), unit))
}

// StoredFixed has values of so many bytes.
func StoredFixed(width int) table.Stored {
	return storedType(format.FixedLenByteArray, i32(elementLength, width))
}

// StoredDecimal has values of 16 bytes, in big-endian two's complement.
func StoredDecimal(precision, scale int) table.Stored {
	return storedType(format.FixedLenByteArray,
		i32(elementLength, 16),
		i32(elementConverted, convertedDecimal),
		i32(elementScale, scale),
		i32(elementPrecision, precision),
		logical(logicalDecimal, i32(decimalScale, scale), i32(decimalPrecision, precision)),
	)
}
