package pagemeta

import (
	"iter"
	"strings"
)

const (
	noAI      = "noai"
	noImageAI = "noimageai"
	// aiTraining is a directive with a value, and noTraining the form in which it refuses.
	aiTraining = "ai-training"
	noTraining = aiTraining + ":disallow"

	everyone = "*"
)

// A directive is noai, noimageai or ai-training:disallow, and whom it is said to. Both are in lower case.
type directive struct{ agent, word string }

// directives yields those of a list such as "noindex, noai, somebot: nofollow, noimageai". An agent's name holds
// until the next one. Before the first, the list speaks to agent.
func directives(agent, list string) iter.Seq[directive] {
	return func(yield func(directive) bool) {
		for item := range strings.FieldsFuncSeq(lowerASCII(list), endsItem) {
			name, rest, hasColon := strings.Cut(item, ":")
			if hasColon && namesAgent(name) && startsWithDirective(rest) {
				agent = addressee(name)
				item = rest
			}
			for word := range refusals(item) {
				if !yield(directive{agent, word}) {
					return
				}
			}
		}
	}
}

// refusals yields the directives of one item that refuse.
func refusals(item string) iter.Seq[string] {
	return func(yield func(string) bool) {
		previous := ""
		for word := range strings.FieldsFuncSeq(item, endsWord) {
			if previous == aiTraining && word == "disallow" {
				word = noTraining
			}
			previous = word
			if isRefusal(word) && !yield(word) {
				return
			}
		}
	}
}

func isRefusal(word string) bool { return word == noAI || word == noImageAI || word == noTraining }

// takesValue reports whether a word is a directive that a colon and a value follow.
func takesValue(word string) bool {
	return strings.HasPrefix(word, "max-") || strings.HasPrefix(word, "unavailable") || strings.HasPrefix(word, "ai-")
}

// startsWithDirective tells what follows an agent's name from the value of a directive that is not known here.
// Such a directive would otherwise pass for an agent, and hide a noai after it.
func startsWithDirective(afterColon string) bool {
	for word := range strings.FieldsFuncSeq(afterColon, endsWord) {
		switch word {
		case "all", "index", "follow", "archive", "snippet", "indexifembedded":
			return true
		}
		return takesValue(word) || strings.HasPrefix(word, "no") && word != "no"
	}
	return false
}

func endsItem(r rune) bool { return r == ',' || r == ';' }

func endsWord(r rune) bool { return r <= ' ' || r == ':' || r == '"' || r == '\'' || r == '\u00a0' }

// namesAgent tells an agent from what else stands before a colon: a directive with a value, or the hour of a date.
func namesAgent(beforeColon string) bool {
	last := ""
	for word := range strings.FieldsFuncSeq(beforeColon, endsWord) {
		if isRefusal(word) {
			return false
		}
		last = word
	}

	isHour := strings.Trim(last, "0123456789-t") == ""
	return !isHour && !takesValue(last)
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
