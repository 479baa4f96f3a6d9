package robotstxt

import (
	"regexp"
	"strings"
)

// Notes is a set of observations about a file. They are reported, and never
// change what the file says.
type Notes uint8

const (
	// NearMiss marks a user agent that resembles the policy token, in a file that does not name the token.
	NearMiss Notes = 1 << iota
	// BadLabel marks a content line that seems to refuse training and fails to: its key or label is misspelt, or it
	// stands apart at the end of the file, where it falls to the last group's agents and not to everyone.
	BadLabel
	// SlidToken marks a policy token line that stands apart but has no rules, so that it joins the next group.
	SlidToken
	// WebPage marks an HTML page with no User-agent line, such as a bot wall.
	WebPage
	// License marks a License line, by which RSL points to a licence. The licence is not read.
	License
)

type noteTaker struct {
	notes              Notes
	sawAgent, sawToken bool
	sawLabel           bool // a content line refuses training properly
	afterToken, apart  bool
	strays             strayFinder
}

var (
	refusal = regexp.MustCompile(`(?i)(^|[\s,;])` +
		`(ai|tdm|all|bots|genai|(gen)?ai[-_ ]?train(ing)?|train(ing)?([-_ ]?(gen)?ai)?)` +
		`\s*[=:]\s*"?(no?|false|\?0|disallow)\b`)
	htmlTag = regexp.MustCompile(`(?i)<(!doctype\s+html|html|head|body|script|title|meta)\b`)
)

func (t *noteTaker) see(l *line) {
	t.strays.see(l)
	switch {
	case l.kind == agentLine:
		t.seeAgent(l.value)
	case l.kind.isRule():
		t.afterToken = false
		t.apart = false
	case l.kind != commentLine:
		t.apart = t.afterToken
		t.seeLabels(l)
		if isLicense(l) {
			t.notes |= License
		}
	}
}

// isLicense asks for an address, since a page or a script in the place of a robots.txt may name its own licence.
func isLicense(l *line) bool {
	if !strings.EqualFold(l.key, "license") {
		return false
	}
	return strings.Contains(l.value, "://") || strings.HasPrefix(l.value, "/")
}

func (t *noteTaker) seeAgent(value string) {
	t.sawAgent = true
	if names(value, PolicyToken) {
		t.sawToken = true
		t.afterToken = true
		t.apart = false
		return
	}

	if t.apart {
		t.notes |= SlidToken
	}
	if resemblesToken(value) {
		t.notes |= NearMiss
	}
}

func resemblesToken(agent string) bool {
	if len(agent) < len("aitraining") {
		return false
	}
	var buffer [64]byte
	letters := squash(buffer[:0], agent)
	return letters == "aitraining" ||
		strings.Contains(letters, "usageaitrain") ||
		withinEdits(letters, "usageaitraining", 2)
}

func (t *noteTaker) seeLabels(l *line) {
	if l.kind == otherLine && resemblesDisallowTraining(l) {
		t.notes |= BadLabel
		return
	}

	if l.kind.isContent() {
		_, stance := readContent(*l)
		if stance != Silent {
			t.sawLabel = t.sawLabel || stance == Disallow
			return
		}
	} else if !resemblesContent(l) {
		return
	}

	if refusal.MatchString(l.value) {
		t.notes |= BadLabel
	}
}

func resemblesDisallowTraining(l *line) bool {
	if len(l.key) < len(disallowTrainingKey)-2 || !strings.HasPrefix(l.value, "/") {
		return false
	}
	return withinEdits(squash(nil, l.key), disallowTrainingKey, 2)
}

func resemblesContent(l *line) bool {
	if len(l.key) < len("contentusage")-2 || !strings.Contains(l.value, "=") {
		return false
	}
	key := squash(nil, l.key)
	return withinEdits(key, "contentusage", 2) || withinEdits(key, "contentsignal", 2)
}

func (t *noteTaker) finish(text string) Notes {
	if t.sawToken {
		t.notes &^= NearMiss
	}
	if t.sawLabel {
		t.notes &^= BadLabel
	}
	if t.strays.found() {
		t.notes |= BadLabel
	}
	if !t.sawAgent {
		start := strings.TrimSpace(skipByteOrderMark(text))
		if strings.HasPrefix(start, "<") && htmlTag.MatchString(start[:min(len(start), 4096)]) {
			t.notes |= WebPage
		}
	}
	return t.notes
}

// squash keeps the letters and digits of text, in lower case.
func squash(buffer []byte, text string) string {
	for i := range len(text) {
		if isAlphanumeric(text[i]) {
			buffer = append(buffer, toLower(text[i]))
		}
	}
	return string(buffer)
}

// withinEdits reports whether at most n insertions, deletions or changes turn a into b.
func withinEdits(a, b string, n int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a = a[1:]
		b = b[1:]
	}
	switch {
	case a == "" || b == "":
		return len(a)+len(b) <= n
	case n == 0 || len(a)-len(b) > n || len(b)-len(a) > n:
		return false
	}
	return withinEdits(a[1:], b, n-1) || withinEdits(a, b[1:], n-1) || withinEdits(a[1:], b[1:], n-1)
}

// Names names the notes as the report does.
func (n Notes) Names() (names []string) {
	for i, name := range []string{"near_miss", "bad_label", "slid_token", "web_page", "license"} {
		if n&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}
