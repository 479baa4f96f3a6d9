package csvfile

import (
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
)

// Format is CSV and TSV.
var Format = &table.Format{
	Name:    "CSV",
	Endings: []string{".csv", ".tsv"},
	Packing: table.PackedWhole,
	Place:   "line",
	NoNulls: true,
	Open:    table.OpenerOf(newReader),
	Writers: map[string]table.NewWriter{
		".csv": separatedBy(',').newWriter,
		".tsv": separatedBy('\t').newWriter,
	},
}

// separatedBy writes new tables with one separator.
type separatedBy rune

func (s separatedBy) newWriter(w io.Writer, fields []table.Field, codec compress.Codec) table.Writer {
	var header []string
	for _, field := range fields {
		header = append(header, field.Name)
	}
	return &textfile.Writer{
		W:          w,
		Codec:      codec,
		AppendLine: s.appendLine,
		Pending:    s.appendLine(nil, header),
	}
}

func (s separatedBy) appendLine(text []byte, cells []string) []byte {
	for i, cell := range cells {
		if i > 0 {
			text = utf8.AppendRune(text, rune(s))
		}
		text = append(text, s.formatCell(cell)...)
	}
	return append(text, '\n')
}

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// formatCell guards against formulas in a way that can be undone: a leading apostrophe is always an added one.
func (s separatedBy) formatCell(text string) string {
	if negativeNumber.MatchString(text) {
		return text
	}
	if strings.HasPrefix(text, "'") {
		text = "'" + text
	}
	return Cell(text, rune(s))
}
