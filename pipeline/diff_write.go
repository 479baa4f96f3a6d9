package pipeline

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/formats/csvfile"
	"github.com/robotsieve/robotsieve/internal/formats/pq"
	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/table"
)

var changeFields = []table.Field{
	{Name: "file", Type: table.Text},
	{Name: "row", Type: table.Int64},
	{Name: "url", Type: table.Text, Nullable: true},
	{Name: "id", Type: table.Text, Nullable: true},
	{Name: "change", Type: table.Text},
	{Name: "before", Type: table.Text},
	{Name: "after", Type: table.Text},
}

// A changedRow is a row of the file that Diff writes. Its text is UTF-8, and empty for a null.
type changedRow struct {
	file                           string
	row                            int64
	url, id, change, before, after string
}

// cells follows changeFields.
func (r *changedRow) cells() []string {
	return []string{r.file, strconv.FormatInt(r.row, 10), r.url, r.id, r.change, r.before, r.after}
}

// size is about how much memory the row takes.
func (r *changedRow) size() int { return 128 + len(r.url) + len(r.id) + len(r.before) + len(r.after) }

const hexMark = "hex:"

// spellID copies an id as text. Bytes that are not UTF-8 come as hexadecimal after a mark,
// and so does text that starts with that mark, so that no two ids are spelled alike.
func spellID(id string) string {
	if utf8.ValidString(id) && !strings.HasPrefix(id, hexMark) {
		return strings.Clone(id)
	}
	return hexMark + hex.EncodeToString([]byte(id))
}

// spellURL copies a URL, percent-encoding the bytes that are not UTF-8.
func spellURL(url string) string {
	if utf8.ValidString(url) {
		return strings.Clone(url)
	}
	var text []byte
	for url != "" {
		r, size := utf8.DecodeRuneInString(url)
		if r == utf8.RuneError && size == 1 {
			text = fmt.Appendf(text, "%%%02X", url[0])
		} else {
			text = append(text, url[:size]...)
		}
		url = url[size:]
	}
	return string(text)
}

// A changeWriter writes changed rows in one format, holding about changeBlockBytes of them at most.
type changeWriter interface {
	write(*changedRow) error
	close() error
}

const changeBlockBytes = 8 << 20

type changeFormat func(io.Writer) changeWriter

// changeFormatOf goes by a file's name.
func changeFormatOf(name string) (changeFormat, error) {
	bare := strings.ToLower(name)
	if path.Ext(bare) == ".parquet" {
		return newParquetChanges, nil
	}
	codec := map[string]squeeze.Codec{".gz": squeeze.Gzip, ".zst": squeeze.Zstd}[path.Ext(bare)]
	if codec != squeeze.None {
		bare = strings.TrimSuffix(bare, path.Ext(bare))
	}
	switch path.Ext(bare) {
	case ".csv":
		return separatedChanges(codec, ','), nil
	case ".tsv":
		return separatedChanges(codec, '\t'), nil
	case ".jsonl":
		return func(w io.Writer) changeWriter { return &textChanges{w: w, codec: codec, line: appendJSONLine} }, nil
	}
	return nil, usagef("%s names no format for the changed rows: "+
		"end it in .parquet, .csv, .tsv or .jsonl (text also with .gz or .zst)", name)
}

type parquetChanges struct {
	writer  *pq.Writer
	columns []table.Column
	bytes   int
}

func newParquetChanges(w io.Writer) changeWriter {
	return &parquetChanges{
		writer:  pq.NewWriter(w, changeFields, pq.WriterOptions{}),
		columns: table.NewColumns(changeFields),
	}
}

func (p *parquetChanges) write(row *changedRow) error {
	for i, cell := range row.cells() {
		if p.columns[i].IsText() {
			p.columns[i].AddText(cell)
		} else {
			p.columns[i].AddInt(row.row, true)
		}
	}
	p.bytes += row.size()
	if p.bytes < changeBlockBytes {
		return nil
	}
	p.bytes = 0
	return p.writer.Flush(p.columns)
}

func (p *parquetChanges) close() error {
	if err := p.writer.Flush(p.columns); err != nil {
		return err
	}
	return p.writer.Close()
}

type textChanges struct {
	w     io.Writer
	codec squeeze.Codec
	line  func(text []byte, cells []string) []byte
	text  []byte // not written yet
}

func (t *textChanges) write(row *changedRow) error {
	t.text = t.line(t.text, row.cells())
	if len(t.text) < changeBlockBytes {
		return nil
	}
	return t.flush()
}

func (t *textChanges) flush() error {
	_, err := t.w.Write(t.codec.Append(nil, t.text))
	t.text = t.text[:0]
	return err
}

func (t *textChanges) close() error { return t.flush() }

func separatedChanges(codec squeeze.Codec, separator rune) changeFormat {
	line := func(text []byte, cells []string) []byte {
		for i, cell := range cells {
			if i > 0 {
				text = utf8.AppendRune(text, separator)
			}
			text = append(text, spellCell(cell, separator)...)
		}
		return append(text, '\n')
	}
	var header []string
	for _, field := range changeFields {
		header = append(header, field.Name)
	}
	return func(w io.Writer) changeWriter {
		return &textChanges{w: w, codec: codec, line: line, text: line(nil, header)}
	}
}

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// spellCell guards against formulas in a way that can be undone: a leading apostrophe is always an added one.
func spellCell(text string, separator rune) string {
	if negativeNumber.MatchString(text) {
		return text
	}
	if strings.HasPrefix(text, "'") {
		text = "'" + text
	}
	return csvfile.Cell(text, separator)
}

func appendJSONLine(text []byte, cells []string) []byte {
	lead := "{"
	for i, field := range changeFields {
		value := []byte(cells[i])
		if len(value) == 0 {
			value = []byte("null")
		} else if field.Type == table.Text {
			value, _ = json.Marshal(cells[i]) // a string always marshals
		}
		text = fmt.Appendf(text, "%s%q:%s", lead, field.Name, value)
		lead = ","
	}
	return append(text, "}\n"...)
}
