package robotstxt

import (
	"strings"

	"github.com/robotsieve/robotsieve/internal/reservation"
)

// ContentUsage returns what the Content-Usage lines say about train-ai, or nil
// if there are none. They are agent's if the file names it, else the
// wildcard's. The agent may be empty.
func (f *File) ContentUsage(agent string) *RuleSet { return f.content(usageLine, agent) }

// ContentSignal is ContentUsage for the ai-train pair of Content-Signal lines.
func (f *File) ContentSignal(agent string) *RuleSet { return f.content(signalLine, agent) }

func (f *File) content(kind lineKind, agent string) *RuleSet {
	if !f.hasContent {
		return nil
	}

	lines, named := f.contentOf(kind, agent)
	if !named {
		lines, _ = f.contentOf(kind, Wildcard)
		lines = appendKind(lines, f.loose, kind)
	}
	if lines == nil {
		return nil
	}
	for i := range lines {
		pattern, stance := readContent(lines[i])
		// On a tie a no beats a yes, and a yes beats silence: the order of the constants.
		f.add(&lines[i], pattern, stance, uint8(stance))
	}
	return f.finishSet(false)
}

func (f *File) contentOf(kind lineKind, token string) (lines []line, named bool) {
	for i := range f.blocks {
		if b := &f.blocks[i]; b.names(token) {
			lines = appendKind(lines, b.body, kind)
			named = true
		}
	}
	return lines, named
}

func appendKind(lines, from []line, kind lineKind) []line {
	for i := range from {
		if from[i].kind == kind {
			lines = append(lines, from[i])
		}
	}
	return lines
}

func readContent(l line) (pattern string, stance Stance) {
	pattern, labels := splitContent(l.value)
	if l.kind == usageLine {
		return pattern, usageStance(labels)
	}
	return pattern, signalStance(labels)
}

func splitContent(value string) (pattern, labels string) {
	if strings.HasPrefix(value, "/") {
		return firstWord(value)
	}
	return "", value
}

func usageStance(labels string) Stance {
	switch reservation.UsageStance(labels) {
	case reservation.Allows:
		return Allow
	case reservation.Refuses:
		return Disallow
	default:
		return Silent
	}
}

// signalStance lets a no stand on a line that contradicts itself.
func signalStance(labels string) Stance {
	stance := Silent
	for pair := range strings.SplitSeq(labels, ",") {
		key, value, _ := strings.Cut(pair, "=")
		switch {
		case !equalFold(trim(key), "ai-train"):
		case equalFold(trim(value), "no"):
			return Disallow
		case equalFold(trim(value), "yes"):
			stance = Allow
		}
	}
	return stance
}
