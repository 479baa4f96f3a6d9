package idjoin

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// ID stands for the text of an id. The zero ID is a null, which equals nothing.
type ID struct {
	// exact is half of the text's SHA-256, so that not even a corpus made for it can have two ids confused.
	exact [16]byte
	// loose is the same for all spellings of one number or UUID. It orders the records.
	loose uint64
}

// Hash takes an empty text for a null, since CSV cannot tell them apart.
func Hash(text string) ID {
	if text == "" {
		return ID{}
	}
	sum := sha256.Sum256(buffers.Bytes(text))
	id := ID{exact: [16]byte(sum[:16])}

	usual := usualSpelling(text)
	if usual != text {
		sum = sha256.Sum256(buffers.Bytes(usual))
	}
	id.loose = le.Uint64(sum[16:])
	return id
}

// usualSpelling undoes what a change of type or format does to an id.
func usualSpelling(text string) string {
	if len(text) == 16 && strings.ContainsFunc(text, isUnprintable) {
		return hex.EncodeToString([]byte(text)) // the bytes of a UUID
	}
	text = strings.TrimSpace(text)
	if len(text) == 32 || len(text) == 36 {
		digits := strings.ToLower(strings.ReplaceAll(text, "-", ""))
		if len(digits) == 32 && !strings.ContainsFunc(digits, isNotHex) {
			return digits
		}
	}
	return usualNumber(text)
}

// usualNumber takes off a plus sign, and zeros at either end. Other text stays as it is.
func usualNumber(text string) string {
	digits, negative := strings.CutPrefix(strings.TrimPrefix(text, "+"), "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	if whole == "" || strings.ContainsFunc(whole, isNotDigit) || strings.Trim(fraction, "0") != "" {
		return text
	}

	whole = strings.TrimLeft(whole, "0")
	switch {
	case whole == "":
		return "0"
	case negative:
		return "-" + whole
	}
	return whole
}

func isUnprintable(r rune) bool { return r < ' ' || r > '~' }
func isNotDigit(r rune) bool    { return r < '0' || r > '9' }
func isNotHex(r rune) bool      { return isNotDigit(r) && (r < 'a' || r > 'f') }
