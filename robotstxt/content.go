package robotstxt

import (
	"strings"

	"github.com/dunglas/httpsfv"
)

// ContentUsage returns what the Content-Usage lines say about train-ai, or nil
// if there are none. They are agent's if the file names it, else the
// wildcard's. The agent may be empty.
func (f *File) ContentUsage(agent string) *RuleSet { return f.content(usageLine, agent) }

// ContentSignal is ContentUsage for the ai-train pair of Content-Signal lines.
func (f *File) ContentSignal(agent string) *RuleSet { return f.content(signalLine, agent) }

func (f *File) content(kind lineKind, agent string) *RuleSet {
	lines, named := f.contentOf(agent)
	if !named {
		lines, _ = f.contentOf(Wildcard)
		lines = append(lines, f.loose...)
	}
	var entries []entry
	for _, l := range lines {
		if l.kind == kind {
			pattern, stance := readContent(l)
			// On a tie a no beats a yes, and a yes beats silence: the order of the constants.
			entries = append(entries, newEntry(l, pattern, stance, uint8(stance)))
		}
	}
	if entries == nil {
		return nil
	}
	return compile(entries, false)
}

func (f *File) contentOf(token string) (lines []line, named bool) {
	for i := range f.blocks {
		if b := &f.blocks[i]; b.names(token) {
			lines, named = append(lines, b.content...), true
		}
	}
	return lines, named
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
	dictionary, err := httpsfv.UnmarshalDictionary([]string{labels})
	if err != nil {
		return Silent
	}
	member, _ := dictionary.Get("train-ai")
	item, _ := member.(httpsfv.Item)
	switch token, _ := item.Value.(httpsfv.Token); token {
	case "y":
		return Allow
	case "n":
		return Disallow
	}
	return Silent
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
