package robotstxt

import (
	"iter"
	"strings"
)

// MaxSize is how much of a robots.txt is read.
const MaxSize = 1 << 20

// Clip returns the part of body that is read: at most MaxSize bytes, without a
// line that this limit cuts. A body with a UTF-16 mark is first turned into UTF-8.
func Clip(body []byte) []byte {
	body = fromUTF16(body)
	if len(body) <= MaxSize {
		return body
	}
	end := MaxSize
	if !isLineEnd(body[end]) {
		for end > 0 && !isLineEnd(body[end-1]) {
			end--
		}
	}
	return body[:end]
}

// Lines yields the lines of a robots.txt, without their endings, under the
// numbers that Rule.Line uses.
func Lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		rest := skipByteOrderMark(text)
		number := 0
		for rest != "" {
			var run string
			run, rest, _ = strings.Cut(rest, "\n")
			run = strings.TrimSuffix(run, "\r")
			for more := true; more; {
				var line string
				line, run, more = strings.Cut(run, "\r")
				number++
				if !yield(number, line) {
					return
				}
			}
		}
	}
}

func skipByteOrderMark(text string) string {
	const mark = "\xef\xbb\xbf"
	n := 0
	for n < len(mark) && n < len(text) && text[n] == mark[n] {
		n++
	}
	return text[n:]
}

type lineKind uint8

const (
	blankLine lineKind = iota
	commentLine
	otherLine
	agentLine
	allowLine
	disallowLine
	usageLine
	signalLine
)

func (k lineKind) isRule() bool    { return k == allowLine || k == disallowLine }
func (k lineKind) isContent() bool { return k == usageLine || k == signalLine }

type line struct {
	text       string // without comment and outer white space
	key, value string
	number     int32
	kind       lineKind
}

func readLine(number int, raw string) line {
	text, _, commented := strings.Cut(raw, "#")
	l := line{text: trim(text), number: int32(number)}
	if l.text == "" {
		if commented {
			l.kind = commentLine
		}
		return l
	}
	if l.readUsual() {
		return l
	}

	l.kind = otherLine
	if key, value, ok := strings.Cut(l.text, ":"); ok {
		l.key = trim(key)
		l.value = trim(value)
		l.kind = kindOf(l.key)
	}
	if l.kind == otherLine {
		key, value := firstWord(l.text)
		_, third := firstWord(value)
		if value != "" && third == "" && kindOf(key) != otherLine {
			l.key = key
			l.value = value
			l.kind = kindOf(key)
		}
	}
	return l
}

// readUsual spares nearly every line the search for its colon and the folding of its key.
func (l *line) readUsual() bool {
	switch {
	case strings.HasPrefix(l.text, "Disallow:"):
		l.key = "Disallow"
		l.kind = disallowLine
	case strings.HasPrefix(l.text, "User-agent:"):
		l.key = "User-agent"
		l.kind = agentLine
	case strings.HasPrefix(l.text, "Allow:"):
		l.key = "Allow"
		l.kind = allowLine
	default:
		return false
	}
	l.value = trim(l.text[len(l.key)+1:])
	return true
}

// disallowTrainingKey is the longest key. Its value is a path that is refused, as if by a Content-Usage line.
const disallowTrainingKey = "disallowaitraining"

func kindOf(key string) lineKind {
	var lower [len(disallowTrainingKey)]byte
	if len(key) > len(lower) {
		return otherLine
	}
	for i := range len(key) {
		lower[i] = toLower(key[i])
	}
	switch string(lower[:len(key)]) {
	case "user-agent", "useragent", "user agent":
		return agentLine
	case "allow":
		return allowLine
	case "disallow", "dissallow", "dissalow", "disalow", "diasllow", "disallaw":
		return disallowLine
	case "content-usage", disallowTrainingKey:
		return usageLine
	case "content-signal":
		return signalLine
	}
	return otherLine
}

// names reports whether the value of a User-agent line names token.
func names(value, token string) bool {
	if token == Wildcard {
		return value == Wildcard || len(value) > 1 && value[0] == '*' && isSpace(value[1])
	}
	if len(value) < len(token) || token == "" || toLower(value[0]) != toLower(token[0]) {
		return false
	}
	run := 0
	for run < len(value) && (isAlphanumeric(value[run]) || value[run] == '_' || value[run] == '-') {
		run++
	}
	return equalFold(value, token) || equalFold(value[:run], token)
}

// equalFold folds ASCII only: Unicode folding would let the Kelvin sign spell a k.
func equalFold(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if toLower(a[i]) != toLower(b[i]) {
			return false
		}
	}
	return true
}

func firstWord(text string) (word, rest string) {
	for i := range len(text) {
		if isSpace(text[i]) {
			return text[:i], trim(text[i:])
		}
	}
	return text, ""
}

func trim(text string) string {
	for text != "" && isSpace(text[0]) {
		text = text[1:]
	}
	for text != "" && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func isSpace(c byte) bool   { return c == ' ' || c == '\t' || c == '\v' || c == '\f' }
func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func isAlphanumeric(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
}

func toLower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
