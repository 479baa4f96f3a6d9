package jsonl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

const (
	maxDepth = 1000
	failed   = -1
)

// A scanner checks that a line is a JSON object and finds some of its values,
// without building the others. Like Python it accepts NaN and Infinity, and
// lets the last of two equal keys win.
type scanner struct {
	wanted *keyTree
	found  []match // for each column
	// visit, if set, is given the path of each value that is not an object.
	visit func(path string)
	path  string

	text    string
	stopped int
	tooDeep bool
}

func newScanner(wanted *keyTree, columns int) *scanner {
	return &scanner{wanted: wanted, found: make([]match, columns)}
}

const oneOnEachLine = "; JSON Lines has one object on each line and nothing else"

var (
	errNoObject = errors.New("not a JSON object" + oneOnEachLine)
	errArray    = errors.New("a JSON array, which is read only if it is the whole file and holds objects")
	errComment  = errors.New("a comment" + oneOnEachLine)
	errFence    = errors.New("a Markdown code fence" + oneOnEachLine)
	errComma    = errors.New("a comma follows the object" + oneOnEachLine)
	errSecond   = errors.New("a second object follows the first" + oneOnEachLine + ", and lines end in LF or CRLF")
	errTooDeep  = fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)
)

func (s *scanner) scan(text string) error {
	s.text = text
	s.tooDeep = false
	s.path = ""
	clear(s.found)
	i := s.skipSpace(0)
	if s.at(i) != '{' {
		return insteadOfObject(s.at(i))
	}
	i = s.object(i, 0, s.wanted)
	if i == failed {
		return s.invalid()
	}
	s.stopped = s.skipSpace(i)
	switch {
	case s.stopped == len(text):
		return nil
	case text[s.stopped] == '{':
		return errSecond
	case text[s.stopped] == ',':
		return errComma
	}
	return s.invalid()
}

// insteadOfObject tells by a line's first byte what it is.
func insteadOfObject(first byte) error {
	switch first {
	case '[':
		return errArray
	case '#', '/':
		return errComment
	case '`':
		return errFence
	}
	return errNoObject
}

func (s *scanner) invalid() error {
	if s.tooDeep {
		return errTooDeep
	}
	line := strings.TrimRight(s.text, "\r\n")
	stopped := min(s.stopped, len(line))
	closes := s.at(stopped) == '}' || s.at(stopped) == ']'
	if closes && strings.HasSuffix(strings.TrimSpace(line[:stopped]), ",") {
		return fmt.Errorf("not valid JSON at byte %d: a comma stands after the last item", stopped+1)
	}
	return fmt.Errorf("not valid JSON at byte %d", stopped+1)
}

func (s *scanner) fail(i int) int {
	s.stopped = i
	return failed
}

func (s *scanner) at(i int) byte {
	if i < len(s.text) {
		return s.text[i]
	}
	return 0
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func (s *scanner) skipSpace(i int) int {
	for i < len(s.text) && isSpace(s.text[i]) {
		i++
	}
	return i
}

// The functions that follow start at a value's first byte, and return the place after its last.

// object is told what is wanted of it, which may be nil.
func (s *scanner) object(i, depth int, wanted *keyTree) int {
	i = s.skipSpace(i + 1)
	if s.at(i) == '}' {
		return i + 1
	}
	for {
		i = s.member(i, depth, wanted)
		if i == failed {
			return failed
		}
		i = s.skipSpace(i)
		if s.at(i) == '}' {
			return i + 1
		}
		if s.at(i) != ',' {
			return s.fail(i)
		}
		i = s.skipSpace(i + 1)
	}
}

// member reads a key and its value.
func (s *scanner) member(i, depth int, wanted *keyTree) int {
	if s.at(i) != '"' {
		return s.fail(i)
	}
	end := s.string(i)
	if end == failed {
		return failed
	}
	var key string
	if wanted != nil || s.visit != nil {
		key = unquote(s.text[i:end], nil)
	}
	i = s.skipSpace(end)
	if s.at(i) != ':' {
		return s.fail(i)
	}
	start := s.skipSpace(i + 1)
	if s.visit != nil {
		return s.listedValue(key, start, depth)
	}

	below := wanted.find(key)
	end = s.value(start, depth+1, below)
	if end == failed || below == nil {
		return end
	}
	for t := range below.targets {
		target := &below.targets[t]
		s.found[target.column].offer(target, key, s.text[start:end])
	}
	return end
}

// Column names come from this many levels of objects, and are no longer than this.
const (
	listedDepth  = 4
	listedLength = 1000
)

// listedValue is value for a scanner that visits the keys.
func (s *scanner) listedValue(key string, i, depth int) int {
	parent := s.path
	visit := s.visit
	switch {
	case depth >= listedDepth || len(parent)+len(key) > listedLength:
		s.visit = nil
	case s.at(i) == '{':
		s.path = parent + key + "."
	default:
		visit(parent + key)
		s.visit = nil
	}
	end := s.value(i, depth+1, nil)
	s.path = parent
	s.visit = visit
	return end
}

func (s *scanner) value(i, depth int, wanted *keyTree) int {
	switch c := s.at(i); {
	case c == '"':
		return s.string(i)
	case c != '{' && c != '[':
		return s.scalar(i)
	case depth >= maxDepth:
		s.tooDeep = true
		return s.fail(i)
	case c == '{':
		return s.object(i, depth, wanted)
	}
	return s.array(i, depth)
}

func (s *scanner) array(i, depth int) int {
	i = s.skipSpace(i + 1)
	if s.at(i) == ']' {
		return i + 1
	}
	for {
		i = s.value(i, depth+1, nil)
		if i == failed {
			return failed
		}
		i = s.skipSpace(i)
		if s.at(i) == ']' {
			return i + 1
		}
		if s.at(i) != ',' {
			return s.fail(i)
		}
		i = s.skipSpace(i + 1)
	}
}

func (s *scanner) scalar(i int) int {
	if c := s.at(i); c > '9' || c == '-' && s.at(i+1) == 'I' {
		for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
			if strings.HasPrefix(s.text[i:], word) {
				return i + len(word)
			}
		}
	}
	if s.at(i) == '-' {
		i++
	}
	if s.at(i) == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if i == failed {
		return failed
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	if i == failed || s.at(i)|0x20 != 'e' {
		return i
	}
	i++
	if s.at(i) == '+' || s.at(i) == '-' {
		i++
	}
	return s.digits(i)
}

func (s *scanner) digits(i int) int {
	if s.at(i)-'0' > 9 {
		return s.fail(i)
	}
	for s.at(i)-'0' <= 9 {
		i++
	}
	return i
}

// special sets the high bit of the first byte of word that is a quote, a
// backslash or a control character, and of no earlier one.
func special(word uint64) uint64 {
	const ones = 0x0101010101010101
	// Flipping bit 1 puts the quote just above the control characters.
	return (((word ^ ones*0x02) - ones*0x21) | ((word ^ ones*'\\') - ones)) &^ word & (ones * 0x80)
}

// firstMarked returns the place of the first of 16 bytes that special has marked.
func firstMarked(low, high uint64) int {
	place := bits.TrailingZeros64(low) / 8
	if low == 0 {
		place += bits.TrailingZeros64(high) / 8
	}
	return place
}

func (s *scanner) string(i int) int {
	text := buffers.Bytes(s.text)
	for i++; ; {
		for ; i+16 <= len(text); i += 16 {
			block := text[i : i+16 : i+16]
			low := special(binary.LittleEndian.Uint64(block))
			high := special(binary.LittleEndian.Uint64(block[8:]))
			if low|high != 0 {
				i += firstMarked(low, high)
				break
			}
		}
		switch c := s.at(i); {
		case c == '"':
			return i + 1
		case c < ' ':
			return s.fail(i)
		case c != '\\':
			i++
		case escapes[s.at(i+1)] != 0:
			i += 2
		case s.at(i+1) == 'u' && isHex(s.at(i+2)) && isHex(s.at(i+3)) && isHex(s.at(i+4)) && isHex(s.at(i+5)):
			i += 6
		default:
			return s.fail(i)
		}
	}
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func isHex(c byte) bool { return c-'0' <= 9 || (c|0x20)-'a' <= 5 }

// Text returns the string that a value of a column among Plan.AsWritten spells, or false if it is no string.
func Text(value string) (string, bool) {
	if !strings.HasPrefix(value, `"`) {
		return "", false
	}
	return unquote(value, nil), true
}

// unquote reads a string that the scanner has checked. Bytes that are not
// UTF-8 stay as they are, where encoding/json would replace them.
func unquote(quoted string, arena *buffers.Arena) string {
	rest := quoted[1 : len(quoted)-1]
	if strings.IndexByte(rest, '\\') < 0 {
		return rest
	}

	out := arena.Get(len(rest))[:0]
	for {
		plain, escaped, found := strings.Cut(rest, `\`)
		out = append(out, plain...)
		if !found {
			return buffers.String(out)
		}
		if escaped[0] != 'u' {
			out = append(out, escapes[escaped[0]])
			rest = escaped[1:]
			continue
		}
		var r rune
		r, rest = cutCodePoint(escaped[1:])
		out = utf8.AppendRune(out, r)
	}
}

// cutCodePoint reads the digits after a \u, and the next escape too if the two are a surrogate pair.
func cutCodePoint(text string) (r rune, rest string) {
	r = codeUnit(text)
	rest = text[4:]
	if !strings.HasPrefix(rest, `\u`) {
		return r, rest
	}
	pair := utf16.DecodeRune(r, codeUnit(rest[2:]))
	if pair == utf8.RuneError {
		return r, rest
	}
	return pair, rest[6:]
}

func codeUnit(digits string) rune {
	n, _ := strconv.ParseUint(digits[:4], 16, 16) // the scanner has checked them
	return rune(n)
}
