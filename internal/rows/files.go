package rows

// Kind is a kind of output, and the name of its folder.
type Kind string

// The kinds. Rejected is not asked for: it is written if there are such lines.
const (
	Kept       Kind = "kept"
	Dropped    Kind = "dropped"
	Annotated  Kind = "annotated"
	Verdicts   Kind = "verdicts"
	Attributes Kind = "attributes"
	Rejected   Kind = "rejected"
)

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

// Path is an output's place below the run's folder.
func (n Names) Path(kind Kind) string {
	switch kind {
	case Verdicts:
		return string(kind) + "/" + n.Stem + ".parquet"
	case Rejected:
		return string(kind) + "/" + n.Plain
	default:
		return string(kind) + "/" + n.Rel
	}
}
