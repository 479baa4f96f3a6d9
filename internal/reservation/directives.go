package reservation

import (
	"iter"
	"strings"
)

const (
	noAI      = "noai"
	noImageAI = "noimageai"
	everyone  = "*"
)

// A directive is noai or noimageai, and whom it is said to. Both are in lower case.
type directive struct{ agent, word string }

// directives yields those of a list such as "noindex, noai, somebot: nofollow, noimageai". An agent's name holds
// until the next one. Before the first, the list speaks to agent.
func directives(agent, list string) iter.Seq[directive] {
	return func(yield func(directive) bool) {
		for item := range strings.FieldsFuncSeq(lowerASCII(list), endsItem) {
			name, rest, hasColon := strings.Cut(item, ":")
			if hasColon && namesAgent(name) {
				agent = addressee(name)
				item = rest
			}
			for word := range strings.FieldsFuncSeq(item, endsWord) {
				if (word == noAI || word == noImageAI) && !yield(directive{agent, word}) {
					return
				}
			}
		}
	}
}

func endsItem(r rune) bool { return r == ',' || r == ';' }

func endsWord(r rune) bool { return r <= ' ' || r == ':' || r == '"' || r == '\'' || r == '\u00a0' }

// namesAgent tells an agent from what else stands before a colon: a directive with a value, or the hour of a date.
func namesAgent(beforeColon string) bool {
	last := ""
	for word := range strings.FieldsFuncSeq(beforeColon, endsWord) {
		if word == noAI || word == noImageAI {
			return false
		}
		last = word
	}

	isHour := strings.Trim(last, "0123456789-t") == ""
	takesValue := strings.HasPrefix(last, "max-") || strings.HasPrefix(last, "unavailable")
	return !isHour && !takesValue
}

// addressee returns the agent that a name stands for, without any version.
func addressee(name string) string {
	token, _, _ := strings.Cut(lowerASCII(strings.TrimSpace(name)), "/")
	switch token {
	case "", "robots", "all", "x-robots-tag":
		return everyone
	}
	return token
}

// lowerASCII leaves other letters alone: Unicode's rules would let a dotted capital spell an i.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}
