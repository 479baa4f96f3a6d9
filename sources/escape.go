package sources

import (
	"errors"
	"strings"
)

// escapes are the ASCII marks that are neither the quote nor a separator.
const escapes = "\\!#$%&'()*+-./:<=>?@[]^_`{}~"

// normalEscape checks the escape character of CSV. A quote that escapes a quote is the default.
func normalEscape(escape string) (string, error) {
	if escape == "" || escape == `"` {
		return "", nil
	}
	if len(escape) != 1 || !strings.Contains(escapes, escape) {
		return "", errors.New(`--csv-escape takes one punctuation mark that is no separator, such as '\'`)
	}
	return escape, nil
}

// EscapedBy returns the file as it is read under the CSVEscape of a checked Layout.
func (f *File) EscapedBy(escape string) *File {
	if escape == "" {
		return f
	}
	escaped := *f
	escaped.kind.Escape = escape[0]
	return &escaped
}
