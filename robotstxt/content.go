package robotstxt

import (
	"strings"

	"github.com/robotsieve/robotsieve/internal/labels"
)

// ContentUsage returns what the Content-Usage and DisallowAITraining lines say
// about training, or nil if there are none. They are agent's if the file names
// it, else the wildcard's. The agent may be empty.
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

var stances = [...]Stance{labels.Silent: Silent, labels.Allows: Allow, labels.Refuses: Disallow}

// readContent returns an empty pattern for a line about every path.
func readContent(l line) (pattern string, stance Stance) {
	if equalFold(l.key, disallowTrainingKey) {
		if l.value == "" {
			return "", Silent
		}
		return l.value, Disallow
	}

	pattern, value := splitContent(l.value)
	if l.kind == usageLine {
		return pattern, stances[labels.Usage(value)]
	}
	return pattern, stances[labels.Signal(value)]
}

func splitContent(value string) (pattern, rest string) {
	if strings.HasPrefix(value, "/") {
		return firstWord(value)
	}
	return "", value
}
