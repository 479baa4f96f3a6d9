package audit

// These are for the tests that count batches, which cannot be in this package: the counting imports it.
var (
	ProtocolOf = protocolOf
	RowCounts  = rowCounts
)
