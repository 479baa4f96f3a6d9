package jsonl

// This file reads lists and dicts as programs print them into a CSV cell: Python's ['a', None], ('a',) and
// {'k': 'a'}, NumPy's ['a' 'b'] and array(['a'], dtype=object), and the bare URLs of DuckDB, Spark and PostgreSQL.

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// printedCall starts a value that is wrapped in its type's name, as in np.str_('a').
	printedCall = regexp.MustCompile(`^[A-Za-z_][\w.]*\(`)
	// printedWord is a value that is no URL, or an argument such as dtype=object.
	printedWord = regexp.MustCompile(`^(?:\w+=(?:'[^']*'|[\w.]+)|None|NULL|null|nan|NaT|<NA>|True|False|-?\d[\d.e+-]*)`)
	bareURL     = regexp.MustCompile(`^(?i:https?)://`)
	// bareURLEnd leaves a comma inside a URL alone.
	bareURLEnd = regexp.MustCompile(`,?\s|,(?:"|NULL|(?i:https?)://)|[\])}]+$|[\])}]+,`)
)

var closers = map[byte]byte{'[': ']', '(': ')', '{': '}'}

// printedAsJSON converts a printed list or dict, or reports false.
func printedAsJSON(text string) (string, bool) {
	if closers[text[0]] == 0 {
		return "", false
	}
	p := printedReader{rest: text}
	ok := p.value(0)
	return string(p.json), ok && p.rest == ""
}

// A printedReader moves values from rest to json. Its methods report false for text that they cannot read.
type printedReader struct {
	rest string
	json []byte
}

func (p *printedReader) value(depth int) bool {
	p.rest = strings.TrimLeft(p.rest, spaces)
	switch {
	case p.rest == "" || depth >= maxDepth:
		return false
	case closers[p.rest[0]] != 0:
		return p.collection(depth)
	case p.rest[0] == '\'' || p.rest[0] == '"':
		return p.quoted()
	case strings.HasPrefix(p.rest, "b'") || strings.HasPrefix(p.rest, "u'"):
		p.rest = p.rest[1:]
		return p.quoted()
	case bareURL.MatchString(p.rest):
		return p.bare()
	case printedCall.MatchString(p.rest):
		p.rest = p.rest[strings.IndexByte(p.rest, '('):]
		return p.collection(depth)
	case strings.HasPrefix(p.rest, "..."):
		// NumPy left items out. It stays as one that is no URL, so that the row does not pass for checked.
		p.add("...", len("..."))
		return true
	}
	return p.word()
}

func (p *printedReader) add(text string, size int) {
	p.json = append(p.json, Quote(text)...)
	p.rest = p.rest[size:]
}

// collection makes an object of what has a colon after its first item, and an array of anything else.
func (p *printedReader) collection(depth int) bool {
	closer := string(closers[p.rest[0]])
	p.rest = p.rest[1:]
	start := len(p.json)
	p.json = append(p.json, '[')
	end := byte(']')

	for items := 0; !p.take(closer); items++ {
		if items > 0 {
			p.json = append(p.json, ',')
		}
		if !p.value(depth + 1) {
			return false
		}
		if p.take(":") {
			p.json[start] = '{'
			end = '}'
			p.json = append(p.json, ':')
			if !p.value(depth + 1) {
				return false
			}
		}
		p.take(",")
	}
	p.json = append(p.json, end)
	return true
}

func (p *printedReader) take(mark string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, spaces), mark)
	return found
}

func (p *printedReader) quoted() bool {
	mark := p.rest[0]
	var text []rune
	for rest := p.rest[1:]; rest != ""; {
		if rest[0] == mark {
			p.add(string(text), len(p.rest)-len(rest)+1)
			return true
		}
		char, _, tail, err := strconv.UnquoteChar(rest, mark)
		if err != nil {
			return false
		}
		text = append(text, char)
		rest = tail
	}
	return false
}

func (p *printedReader) bare() bool {
	end := bareURLEnd.FindStringIndex(p.rest)
	if end == nil {
		return false
	}
	// Brackets that the URL opened are its own, as in /wiki/Go_(game).
	size := end[0]
	for size < end[1] && p.rest[size] == ')' && strings.Contains(p.rest[:end[0]], "(") {
		size++
	}
	p.add(p.rest[:size], size)
	return true
}

// word keeps a number that JSON can spell, which may be a time, and makes any other word null.
func (p *printedReader) word() bool {
	word := printedWord.FindString(p.rest)
	p.rest = p.rest[len(word):]
	s := scanner{text: word}
	if s.scalar(0) == len(word) {
		p.json = append(p.json, word...)
	} else {
		p.json = append(p.json, "null"...)
	}
	return word != ""
}
