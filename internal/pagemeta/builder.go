package pagemeta

import (
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/labels"
)

const (
	// maxLine is the longest line that is kept as written. Of a longer one, only what counts is kept.
	maxLine = 200
	// maxAgent is the longest name of an agent, and maxAddressed how many directives to agents are kept.
	// Those to everyone are always kept.
	maxAgent     = 64
	maxAddressed = 128
)

// A Builder gathers the header lines and meta tags of one fetch. The strings that it is given must hold until Page
// is called. The zero Builder is ready.
type Builder struct {
	page   Page
	usage  []string
	signal []string
	seen   []directive
}

// Header takes one line of the HTTP header, with any folding undone.
func (b *Builder) Header(name, value string) {
	switch {
	case is(name, tdmName):
		// A proxy may have joined repeated lines. Where they disagree, the reservation stands.
		for part := range strings.SplitSeq(value, ",") {
			b.page.TDMHeader = max(b.page.TDMHeader, tdmStance(part))
		}
	case is(name, "content-usage") && strings.TrimSpace(value) != "":
		b.usage = append(b.usage, strings.TrimSpace(value))
	case is(name, "content-signal"):
		b.signal = append(b.signal, oneLine(value))
	case is(name, "x-robots-tag"):
		for _, line := range b.robotsLines(everyone, value) {
			b.page.RobotsHeader += line + "\n"
		}
	}
}

// Meta takes the name and content of one meta tag, with character references resolved.
func (b *Builder) Meta(name, content string) {
	name = strings.TrimSpace(name)
	if is(name, tdmName) {
		b.page.TDMMeta = max(b.page.TDMMeta, tdmStance(content))
		return
	}
	if !mayAddress(name) {
		return
	}
	for _, line := range b.robotsLines(addressee(name), content) {
		b.page.RobotsMeta += name + "\t" + line + "\n"
	}
}

// mayAddress reports whether the name of a meta tag is "robots", or could be that of an agent.
func mayAddress(name string) bool {
	if name == "" || len(name) > maxAgent || is(name, "description") || is(name, "keywords") {
		return false
	}
	return !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == ':' || r == '/' })
}

// robotsLines returns what is to be kept of a list of directives, which is nothing unless one of them is new.
func (b *Builder) robotsLines(agent, list string) []string {
	known := len(b.seen)
	for d := range directives(agent, list) {
		fits := d.agent == everyone || len(b.seen) < maxAddressed && len(d.agent) <= maxAgent
		if fits && !slices.Contains(b.seen, d) {
			b.seen = append(b.seen, d)
		}
	}
	added := b.seen[known:]
	if len(added) == 0 {
		return nil
	}
	if len(list) <= maxLine {
		return []string{oneLine(list)}
	}

	var lines []string
	for _, d := range added {
		if d.agent == agent {
			lines = append(lines, d.word)
		} else {
			lines = append(lines, oneLine(d.agent)+": "+d.word)
		}
	}
	return lines
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ", "\t", " ")

func oneLine(text string) string { return strings.TrimSpace(lineBreaks.Replace(text)) }

// Page returns what the lines and tags say. image is whether the page is an image.
func (b *Builder) Page(image bool) Page {
	page := b.page
	page.Image = image && len(b.seen) > 0

	page.Usage = keptValue(b.usage, labels.Usage, "train-ai=y", "train-ai=n")
	page.Signal = keptValue(b.signal, labels.Signal, "ai-train=yes", "ai-train=no")
	return page
}

// keptValue joins the lines of a header, if they speak. In the place of a long value it returns yes or no.
func keptValue(lines []string, read func(string) Stance, yes, no string) string {
	value := strings.Join(lines, ", ")
	stance := read(value)
	switch {
	case stance == Silent:
		return ""
	case len(value) <= maxLine:
		return strings.Clone(value)
	case stance == Refuses:
		return no
	}
	return yes
}

// Reading is Page for a fetch of which some may have been unreadable. Unless it is complete it is not checked, but
// an opt-out in the part that was read stands.
func (b *Builder) Reading(image, complete bool) Reading {
	page := b.Page(image)
	if complete || len(b.seen) > 0 || page.TDM(Finding{}).Refuses() || page.ContentUsage().Refuses() {
		return Reading{Page: page, Checked: true}
	}
	return Reading{}
}

// is compares a name with one in lower case. With equal lengths, no letter outside ASCII can fold to one inside.
func is(name, lower string) bool { return len(name) == len(lower) && strings.EqualFold(name, lower) }
