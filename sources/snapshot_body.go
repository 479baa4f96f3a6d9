package sources

// This file refuses the bodies of a snapshot table that are not text. Each would read as a file without rules,
// and so withdraw an opt-out.

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/jsonl"
	"github.com/robotsieve/robotsieve/internal/format/pq"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

var (
	errBodyNoText  = errors.New("a body must be the file's text or bytes, not a list, an object or a number")
	errBodyPrinted = errors.New("a body must be the file's text with its line breaks, not a printed list or bytes")
	errBodyEncoded = errors.New("a body must be the file's text or bytes, not their base64 or hexadecimal")
)

// printedBody matches the start of a list or of Python's bytes, and a first rule whose line break was escaped.
var printedBody = regexp.MustCompile(`^(?:b['"]|\[\s*b?['"]|(?i:.*user-agent:.*\\n))`)

// hasNoText reports whether a column has one of the types that readers spell as text, though they are none.
func hasNoText(reader table.Reader, column string) bool {
	typed, ok := reader.(table.Typed)
	if !ok {
		return false
	}
	field, err := typed.Field(column)
	spelled := []table.Stored{pq.StoredBool, pq.StoredFloat32, pq.StoredFloat64}
	return err == nil && slices.Contains(spelled, field.Stored)
}

// bodyOf gives "" for a null.
func (t *snapshotTable) bodyOf(b *snapshotBatch, row int) (string, error) {
	column := &b.columns[bodyColumn]
	if column.IsNull(row) {
		return "", nil
	}
	if t.bodyIsNoText || !column.IsText() {
		return "", errBodyNoText
	}

	body := column.Text[row]
	if t.isKeyed() {
		text, ok := jsonl.Text(body)
		if !ok {
			return "", errBodyNoText
		}
		body = text
	}
	if isEncoded(body) {
		return "", errBodyEncoded
	}
	if !t.isKeyed() && !t.file.kind.HasNulls() && isPrinted(body) {
		return "", errBodyPrinted
	}
	return body, nil
}

// isPrinted is for CSV, whose writers print whatever is not text. NumPy breaks a long list into lines.
func isPrinted(body string) bool {
	oneLine := !strings.ContainsAny(body, "\r\n")
	isList := strings.HasPrefix(body, "[") && strings.HasSuffix(body, "]")
	return (oneLine || isList) && printedBody.MatchString(body)
}

// encodedRules matches what shows that decoded bytes are a file with rules, and no accident.
var encodedRules = regexp.MustCompile(`(?i)user-agent|disallow|content-(signal|usage)|tdm-reservation`)

// toRawBase64 takes off padding, and turns the URL-safe alphabet into the standard one.
var toRawBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "", " ", "")

// toRawHex takes off what databases and programs put before and between the digits.
var toRawHex = strings.NewReplacer(`\x`, "", `\`, "", "0x", "", "X'", "", "x'", "", " ", "", "\n", "", "\r", "")

// isEncoded is for every format, though it is mostly writers of JSON and databases that spell bytes so.
func isEncoded(body string) bool {
	if strings.Contains(body, ":") {
		return false // as in every rule
	}
	// What comes before a fault is enough.
	fromBase64, _ := base64.RawStdEncoding.DecodeString(toRawBase64.Replace(body))
	fromHex, _ := hex.DecodeString(toRawHex.Replace(body))
	return isFile(fromBase64) || isFile(fromHex)
}

func isFile(decoded []byte) bool {
	return encodedRules.Match(decoded) || bytes.HasPrefix(decoded, []byte("\x1f\x8b\x08"))
}
