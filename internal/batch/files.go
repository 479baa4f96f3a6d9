package batch

// Document is what Dolma's attribute files repeat of a row.
type Document struct {
	Line int64
	// ID and Source are JSON, as the input spells them, or empty.
	ID, Source string
	// Length counts the characters of the text.
	Length int
}

// Names says what the outputs of an input are called.
type Names struct {
	Rel string
	// Stem is Rel without its format and compression endings, and Plain without the compression's alone.
	Stem, Plain string
}
