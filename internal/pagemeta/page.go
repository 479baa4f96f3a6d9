package pagemeta

import (
	"fmt"
	"strings"

	"github.com/robotsieve/robotsieve/internal/labels"
)

// A Stance is what a source says about a use. The values are stored in the index.
type Stance = labels.Stance

// The stances.
const (
	Silent  = labels.Silent
	Allows  = labels.Allows
	Refuses = labels.Refuses
)

// A Source is the kind of place where a statement stands, in words for a reader.
type Source string

// The sources.
const (
	FromFile   Source = "tdmrep.json"
	FromHeader Source = "header"
	FromMeta   Source = "meta tag"
)

// A Finding is a signal's stance, and the line that decided. It is zero if the signal is silent.
type Finding struct {
	Stance Stance
	Source Source
	// Text comes from a site, and must be escaped wherever it is shown.
	Text string
	// Line counts from 1 in tdmrep.json, and is 0 for the other sources.
	Line int
}

// Refuses reports whether the finding is an opt-out.
func (f Finding) Refuses() bool { return f.Stance == Refuses }

// A Page is what one fetch of one page says. The zero Page says nothing. A Builder makes the others, which own
// their strings and take less than maxEncoded bytes.
type Page struct {
	// TDMHeader and TDMMeta are the tdm-reservation header and meta tag: 1 refuses, and 0 allows.
	TDMHeader, TDMMeta Stance
	// Image is set only if one of the robots lines is.
	Image bool
	// Usage is the Content-Usage lines, joined, if they say yes or no to training. Signal is that for Content-Signal.
	Usage, Signal string
	// RobotsHeader is the values of the X-Robots-Tag lines that refuse AI, each ended by a newline.
	RobotsHeader string
	// RobotsMeta is the same for meta tags. Each line is the tag's name, a tab and its content.
	RobotsMeta string
}

// A Reading tells a page that was checked and is silent from one that was not checked, which is the zero Reading.
type Reading struct {
	Page    Page
	Checked bool
}

// IsZero reports whether the page says nothing.
func (p Page) IsZero() bool { return p == Page{} }

// TDM gives the strongest statement on text and data mining: the meta tag, else the header, else file, which is
// what tdmrep.json says of the page's path, or zero.
func (p Page) TDM(file Finding) Finding {
	switch {
	case p.TDMMeta != Silent:
		return Finding{Stance: p.TDMMeta, Source: FromMeta, Text: metaText(tdmName, tdmValue(p.TDMMeta))}
	case p.TDMHeader != Silent:
		return Finding{Stance: p.TDMHeader, Source: FromHeader, Text: tdmName + ": " + tdmValue(p.TDMHeader)}
	}
	return file
}

// ContentUsage gives what the headers Content-Usage and Content-Signal say of training. A yes in one never cancels
// a no in the other.
func (p Page) ContentUsage() Finding {
	usage := labels.Usage(p.Usage)
	signal := labels.Signal(p.Signal)
	switch {
	case signal > usage:
		return Finding{Stance: signal, Source: FromHeader, Text: "Content-Signal: " + p.Signal}
	case usage != Silent:
		return Finding{Stance: usage, Source: FromHeader, Text: "Content-Usage: " + p.Usage}
	}
	return Finding{}
}

// NoAI gives the first line that says noai, ai-training:disallow, or noimageai of an image, to everyone or to agent,
// which may be empty.
func (p Page) NoAI(agent string) Finding {
	for line := range strings.Lines(p.RobotsHeader) {
		value := strings.TrimSuffix(line, "\n")
		if p.refuses(everyone, value, agent) {
			return Finding{Stance: Refuses, Source: FromHeader, Text: "X-Robots-Tag: " + value}
		}
	}
	for line := range strings.Lines(p.RobotsMeta) {
		name, content, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if p.refuses(addressee(name), content, agent) {
			return Finding{Stance: Refuses, Source: FromMeta, Text: metaText(name, content)}
		}
	}
	return Finding{}
}

func (p Page) refuses(addressed, list, agent string) bool {
	for d := range directives(addressed, list) {
		if (d.word != noImageAI || p.Image) && (d.agent == everyone || d.agent == lowerASCII(agent)) {
			return true
		}
	}
	return false
}

func metaText(name, content string) string {
	return fmt.Sprintf(`<meta name="%s" content="%s">`, name, content)
}

const tdmName = "tdm-reservation"

func tdmValue(stance Stance) string {
	if stance == Refuses {
		return "1"
	}
	return "0"
}

func tdmStance(value string) Stance {
	switch strings.TrimSpace(value) {
	case "0":
		return Allows
	case "1":
		return Refuses
	}
	return Silent
}
