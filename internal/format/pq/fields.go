package pq

// The numbers of the fields in parquet.thrift.

// FileMetaData
const (
	fileVersion = iota + 1
	fileSchema
	fileRows
	fileGroups
	fileKeyValues
	fileCreatedBy
	fileColumnOrders
	fileEncryption
)

// KeyValue
const (
	pairKey = iota + 1
	pairValue
)

// SchemaElement
const (
	elementType = iota + 1
	elementLength
	elementRepetition
	elementName
	elementChildren
	elementConverted
	elementScale
	elementPrecision
	elementLogical = 10
)

// LogicalType, and its TimestampType and TimeUnit
const (
	logicalString    = 1
	logicalMap       = 2
	logicalList      = 3
	logicalDecimal   = 5
	logicalDate      = 6
	logicalTime      = 7
	logicalTimestamp = 8
	logicalInteger   = 10
	logicalNull      = 11
	logicalUUID      = 14
	logicalFloat16   = 15

	decimalScale     = 1
	decimalPrecision = 2
	integerBits      = 1
	integerSigned    = 2
	timestampUTC     = 1
	timestampUnit    = 2
	unitMillis       = 1
	unitMicros       = 2
)

// RowGroup
const (
	groupColumns = iota + 1
	groupBytes
	groupRows
	groupSorting
	groupOffset
	groupCompressedBytes
)

// ColumnChunk
const (
	chunkFile = iota + 1
	chunkOffset
	chunkMeta
)

// ColumnMetaData
const (
	metaType = iota + 1
	metaEncodings
	metaPath
	metaCodec
	metaValues
	metaBytes
	metaCompressedBytes
	metaKeyValues
	metaDataOffset
	_
	metaDictionaryOffset
	metaStatistics
	metaEncodingStats
	_ // the bloom filter's offset
	_ // and length
	metaSizeStatistics
	metaGeoStatistics
)

// Statistics
const (
	statsNulls = 3
	statsMax   = 5
	statsMin   = 6
)

// PageHeader
const (
	pageType = iota + 1
	pageBytes
	pageCompressedBytes
	pageCRC
	pageData
	_
	pageDictionary
	pageDataV2
)

// DataPageHeader, whose first two DictionaryPageHeader shares
const (
	dataValues = iota + 1
	dataEncoding
	dataDefinitionEncoding
	dataRepetitionEncoding
)

// DataPageHeaderV2
const (
	v2Values = iota + 1
	_
	v2Rows
	v2Encoding
	v2DefinitionBytes
	v2RepetitionBytes
	v2Compressed
)

// ConvertedType
const (
	convertedUTF8            = 0
	convertedMap             = 1
	convertedMapKeyValue     = 2
	convertedList            = 3
	convertedDecimal         = 5
	convertedDate            = 6
	convertedTimeMillis      = 7
	convertedTimeMicros      = 8
	convertedTimestampMillis = 9
	convertedTimestampMicros = 10
	convertedUint8           = 11
	convertedUint64          = 14
	convertedInt8            = 15
	convertedInt64           = 18
)
