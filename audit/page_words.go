package audit

import (
	"html/template"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/policy"
)

// monthKey is the layout of a month in a table.
const monthKey = "2006-01"

// pageFuncs spell values out. Text from sites and users goes through text or line.
var pageFuncs = template.FuncMap{
	"number": humanize.Number,
	"share":  humanize.Share,
	"size":   humanize.Size,
	"count":  humanize.Count[int64],
	"int64":  func(n int) int64 { return int64(n) },
	"join":   strings.Join,
	"text":   shortText,
	"line":   func(text string) string { return humanize.Cut(humanize.Line(text), 3000) },
	"day":    dayOf,
	"month":  monthOf,
	"span":   func(first, last string) span { return span{First: first, Last: last} },
	"signal": policy.PlainWords,
	"agent":  agentOf,
	"kept":   keptPart,
}

func shortText(text string) string { return humanize.Cut(humanize.Line(text), 300) }
func dayOf(text string) string     { return respell(text, time.RFC3339, "2 January 2006") }
func monthOf(text string) string   { return respell(text, monthKey, "January 2006") }

// respell leaves a time as it is if it has another layout.
func respell(text, from, to string) string {
	at, err := time.Parse(from, text)
	if err != nil {
		return text
	}
	return at.Format(to)
}

// agentOf finds the user agent in a value of decided_by such as vendor:GPTBot.
func agentOf(decider string) string {
	_, agent, _ := strings.Cut(decider, ":")
	return agent
}

// policySettings is a policy as the run recorded it, for the template to put into words.
type policySettings struct {
	// Signals drop a row. Those that are Ignored are only looked at.
	Signals, Ignored []string

	values map[string][]string
}

func newPolicySettings(info *PolicyInfo) *policySettings {
	acts := func(name string) bool { return slices.Contains(info.Signals, name) }
	return &policySettings{
		Signals: info.Signals,
		Ignored: slices.DeleteFunc(slices.Clone(info.Evaluated), acts),
		values:  settingsIn(info.Text),
	}
}

// settingsIn reads the text that a run recorded of its policy. One that is no YAML mapping has no settings.
func settingsIn(text string) map[string][]string {
	var nodes map[string]yaml.Node
	if yaml.Unmarshal([]byte(text), &nodes) != nil {
		return nil
	}

	values := map[string][]string{}
	for key, node := range nodes {
		if node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
			values[key] = []string{node.Value}
		}
		for _, item := range node.Content {
			values[key] = append(values[key], item.Value)
		}
	}
	return values
}

// List is empty for a key that is null or missing.
func (p *policySettings) List(key string) []string { return p.values[key] }

// Value is List for a key that takes one value.
func (p *policySettings) Value(key string) string { return strings.Join(p.values[key], ", ") }

// Is reports whether a key has the value.
func (p *policySettings) Is(key, value string) bool { return p.Value(key) == value }

// Duration spells out a value such as 30d. It is empty for a key that is null or missing.
func (p *policySettings) Duration(key string) string {
	value := p.Value(key)
	for suffix, unit := range map[string]string{"d": "day", "h": "hour", "s": "second"} {
		n, err := strconv.ParseInt(strings.TrimSuffix(value, suffix), 10, 64)
		if err == nil {
			return humanize.Count(n, unit)
		}
	}
	return value
}
