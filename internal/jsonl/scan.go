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
	maxDepth  = 1000
	maxWanted = 64
	failed    = -1
)

// A scanner checks that a line is a JSON object and finds some of its values,
// without building the others. Like Python it accepts NaN and Infinity, and
// lets the last of two equal keys win.
type scanner struct {
	wanted []string // dotted paths
	found  []string // their values as written; empty if absent
	exact  uint64   // which were found in the wanted letter case
	// visit, if set, is given the path of each value that is not an object.
	visit func(path string)
	path  string

	text    string
	stopped int
	tooDeep bool
}

func (s *scanner) scan(text string) error {
	s.text, s.exact, s.tooDeep, s.path = text, 0, false, ""
	clear(s.found)
	i := s.skipSpace(0)
	if s.at(i) != '{' {
		return errors.New("not a JSON object; JSON Lines has one on each line")
	}
	if i = s.object(i, 0, 1<<len(s.wanted)-1, 0); i != failed {
		if s.stopped = s.skipSpace(i); s.stopped == len(text) {
			return nil
		}
		if text[s.stopped] == '{' {
			return errors.New("a second object follows the first; JSON Lines has one on each line, and lines end in LF or CRLF")
		}
	}
	if s.tooDeep {
		return fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)
	}
	return fmt.Errorf("not valid JSON at byte %d", min(s.stopped, len(strings.TrimRight(text, "\r\n")))+1)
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

// object is told which wanted paths lead here, and how much of them that took.
func (s *scanner) object(i, depth int, active uint64, used int) int {
	if i = s.skipSpace(i + 1); s.at(i) == '}' {
		return i + 1
	}
	for parent := s.path; ; i = s.skipSpace(i + 1) {
		if s.at(i) != '"' {
			return s.fail(i)
		}
		end := s.string(i)
		if end == failed {
			return failed
		}
		var key string
		if active != 0 || s.visit != nil {
			key = unquote(s.text[i:end], nil)
		}
		if i = s.skipSpace(end); s.at(i) != ':' {
			return s.fail(i)
		}
		start := s.skipSpace(i + 1)
		hits, below := s.match(key, active, used)
		if s.visit != nil && depth < listedDepth {
			if s.path = parent + key + "."; s.at(start) != '{' {
				s.visit(parent + key)
			}
		}
		if end = s.value(start, depth+1, below, used+len(key)+1); end == failed {
			return failed
		}
		for ; hits != 0; hits &= hits - 1 {
			s.found[bits.TrailingZeros64(hits)] = s.text[start:end]
		}
		if i = s.skipSpace(end); s.at(i) == '}' {
			return i + 1
		} else if s.at(i) != ',' {
			return s.fail(i)
		}
	}
}

// listedDepth is how many levels of objects give column names.
const listedDepth = 4

func (s *scanner) match(key string, active uint64, used int) (hits, below uint64) {
	for ; active != 0; active &= active - 1 {
		bit := active & -active
		switch rest := s.wanted[bits.TrailingZeros64(bit)][used:]; {
		case rest == key:
			hits, s.exact = hits|bit, s.exact|bit
		case len(rest) < len(key) || len(rest) > len(key) && rest[len(key)] != '.' || !strings.EqualFold(rest[:len(key)], key):
		case len(rest) > len(key):
			below |= bit
		default:
			hits |= bit &^ s.exact
		}
	}
	return hits, below
}

func (s *scanner) value(i, depth int, active uint64, used int) int {
	switch c := s.at(i); {
	case c == '"':
		return s.string(i)
	case c != '{' && c != '[':
		return s.scalar(i)
	case depth >= maxDepth:
		s.tooDeep = true
		return failed
	case c == '{':
		return s.object(i, depth, active, used)
	}
	visit := s.visit
	s.visit = nil
	i = s.array(i, depth)
	s.visit = visit
	return i
}

func (s *scanner) array(i, depth int) int {
	if i = s.skipSpace(i + 1); s.at(i) == ']' {
		return i + 1
	}
	for ; ; i = s.skipSpace(i + 1) {
		if i = s.value(i, depth+1, 0, 0); i == failed {
			return failed
		}
		if i = s.skipSpace(i); s.at(i) == ']' {
			return i + 1
		} else if s.at(i) != ',' {
			return s.fail(i)
		}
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
	} else if i = s.digits(i); i == failed {
		return failed
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	if i == failed || s.at(i)|0x20 != 'e' {
		return i
	}
	if i++; s.at(i) == '+' || s.at(i) == '-' {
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

func (s *scanner) string(i int) int {
	text := buffers.Bytes(s.text)
	for i++; ; {
		for ; i+16 <= len(text); i += 16 {
			block := text[i : i+16 : i+16]
			low, high := special(binary.LittleEndian.Uint64(block)), special(binary.LittleEndian.Uint64(block[8:]))
			if low|high != 0 {
				if i += bits.TrailingZeros64(low) / 8; low == 0 {
					i += bits.TrailingZeros64(high) / 8
				}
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

// unquote reads a string that the scanner has checked. Bytes that are not
// UTF-8 stay as they are, where encoding/json would replace them.
func unquote(quoted string, arena *buffers.Arena) string {
	rest := quoted[1 : len(quoted)-1]
	if strings.IndexByte(rest, '\\') < 0 {
		return rest
	}
	unit := func(digits string) rune {
		n, _ := strconv.ParseUint(digits[:4], 16, 16)
		return rune(n)
	}
	out := arena.Get(len(rest))[:0]
	for {
		plain, escaped, found := strings.Cut(rest, `\`)
		if out = append(out, plain...); !found {
			return buffers.String(out)
		}
		if escaped[0] != 'u' {
			out, rest = append(out, escapes[escaped[0]]), escaped[1:]
			continue
		}
		r := unit(escaped[1:])
		if rest = escaped[5:]; strings.HasPrefix(rest, `\u`) {
			if pair := utf16.DecodeRune(r, unit(rest[2:])); pair != utf8.RuneError {
				r, rest = pair, rest[6:]
			}
		}
		out = utf8.AppendRune(out, r)
	}
}
