package live

import (
	"bufio"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// readHeader reads an answer up to its body, and returns that in a form that net/http accepts.
// Real sites send lines that it refuses and browsers pass over, and their files must not be lost for that.
func readHeader(reader *bufio.Reader) (string, error) {
	status, err := readLine(reader)
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(status, "HTTP/") {
		return "", fmt.Errorf("it is not HTTP: %s", status)
	}
	fields, err := readFields(reader)
	if err != nil {
		return "", err
	}
	repairFraming(fields)

	var header strings.Builder
	header.WriteString(status + "\r\n")
	_ = fields.Write(&header) // a Builder cannot fail
	return header.String() + "\r\n", nil
}

func readLine(reader *bufio.Reader) (string, error) {
	line, err := reader.ReadString('\n')
	return strings.TrimRight(line, "\r\n"), err
}

// readFields passes over each line that is no valid field.
func readFields(reader *bufio.Reader) (http.Header, error) {
	var lines [][]string // each with the lines that continue it
	for {
		line, err := readLine(reader)
		if err != nil {
			return nil, err
		}
		if line == "" {
			break
		}
		if len(lines) == 0 || line[0] != ' ' && line[0] != '\t' {
			lines = append(lines, nil)
		}
		last := len(lines) - 1
		lines[last] = append(lines[last], strings.TrimSpace(line))
	}

	fields := http.Header{}
	for _, parts := range lines {
		name, value, hasColon := strings.Cut(strings.Join(parts, " "), ":")
		name = strings.TrimSpace(name)
		if hasColon && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value) {
			fields.Add(name, strings.TrimSpace(value))
		}
	}
	return fields, nil
}

// repairFraming leaves at most one statement of where the body ends. Without one, it ends with the connection.
func repairFraming(fields http.Header) {
	isChunked := httpguts.HeaderValuesContainsToken(fields.Values("Transfer-Encoding"), "chunked")
	var lengths []uint64
	for text := range strings.SplitSeq(strings.Join(fields.Values("Content-Length"), ","), ",") {
		length, err := strconv.ParseUint(strings.TrimSpace(text), 10, 63)
		if err == nil {
			lengths = append(lengths, length)
		}
	}

	fields.Del("Transfer-Encoding")
	fields.Del("Content-Length")
	fields.Del("Trailer")
	switch {
	case isChunked:
		fields.Set("Transfer-Encoding", "chunked")
	case len(lengths) > 0:
		// With the largest, a part of the file never passes for all of it.
		fields.Set("Content-Length", strconv.FormatUint(slices.Max(lengths), 10))
	}
}
