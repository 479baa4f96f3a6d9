package urllist

import (
	"bytes"
	"errors"
	"strings"
	"unicode"
)

var (
	errNoURL   = errors.New("the line does not start with http:// or https://")
	errColumns = errors.New("the line holds more than a URL; name a table .csv or .tsv, and give it a header")
)

// splitLines is a bufio.SplitFunc for lines that end in LF, CRLF or CR. They keep their ending.
func splitLines(text []byte, ended bool) (size int, line []byte, err error) {
	size = bytes.IndexAny(text, "\r\n") + 1
	switch {
	case size == 0 && ended && len(text) > 0:
		size = len(text)
	case size == 0, size == len(text) && text[size-1] == '\r' && !ended:
		return 0, nil, nil
	case bytes.HasPrefix(text[size-1:], []byte("\r\n")):
		size++
	}
	return size, text[:size], nil
}

// trim also takes off the byte order marks of files that were joined.
func trim(line string) string {
	return strings.TrimFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
}

// isFiller reports whether a trimmed line is blank, a comment or the fence of a Markdown code block.
func isFiller(line string) bool {
	return line == "" || line[0] == '#' || strings.HasPrefix(line, "```")
}

// check refuses a trimmed line that is not one URL. As a row it would be kept, whatever the site in it has said.
func check(line string) error {
	scheme, rest, _ := strings.Cut(line, "://")
	if rest == "" || !strings.EqualFold(scheme, "https") && !strings.EqualFold(scheme, "http") {
		return errNoURL
	}
	_, afterSpace, _ := strings.Cut(rest, " ")
	if strings.Contains(rest, "\t") || strings.Contains(afterSpace, "://") {
		return errColumns
	}
	return nil
}
