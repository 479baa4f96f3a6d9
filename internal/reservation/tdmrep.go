package reservation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/robotsieve/robotsieve/internal/ruleset"
)

// MaxTDMRep is the size of the largest tdmrep.json that is read, in bytes of UTF-8.
const MaxTDMRep = 500 << 10

// TDMRep is the rules of a /.well-known/tdmrep.json, in the file's order.
type TDMRep []TDMRule

// A TDMRule is what the file says of the paths that match one location.
type TDMRule struct {
	// Finding is zero if the rule's tdm-reservation is neither 0 nor 1.
	Finding Finding
	// Pattern is the location, made normal.
	Pattern string
}

// ParseTDMRep reads a whole file. An empty list is a file without rules. Anything else that holds no valid rule is
// an error, so that an error page, in HTML or JSON, is never taken for a withdrawal.
func ParseTDMRep(body []byte) (TDMRep, error) {
	text := asUTF8(body)
	if len(text) > MaxTDMRep {
		return nil, fmt.Errorf("tdmrep.json is larger than %d KiB", MaxTDMRep>>10)
	}
	var items []json.RawMessage
	err := json.Unmarshal(text, &items)
	if err != nil || items == nil {
		return nil, errors.New("tdmrep.json is not a JSON array")
	}

	var rules TDMRep
	speaks := false
	line := 1
	for _, item := range items {
		// Only a bracket, a comma and white space stand before an item.
		before := 1 + bytes.Index(text[1:], item)
		line += bytes.Count(text[:before], []byte("\n"))
		rule, ok := readRule(item, line)
		if ok {
			rules = append(rules, rule)
			speaks = speaks || rule.Finding.Stance != Silent
		}
		line += bytes.Count(item, []byte("\n"))
		text = text[before+len(item)-1:]
	}
	if len(items) > 0 && !speaks {
		return nil, errors.New("tdmrep.json has no rule with a location and a tdm-reservation of 0 or 1")
	}
	return rules, nil
}

func readRule(item []byte, line int) (TDMRule, bool) {
	var fields struct {
		Location    string          `json:"location"`
		Reservation json.RawMessage `json:"tdm-reservation"`
	}
	err := json.Unmarshal(item, &fields)
	location := strings.TrimSpace(fields.Location)
	if err != nil || location == "" {
		return TDMRule{}, false
	}

	rule := TDMRule{Pattern: ruleset.NormalPattern(location)}
	stance := tdmStance(strings.TrimSuffix(strings.Trim(string(fields.Reservation), `"`), ".0"))
	if stance == Silent {
		return rule, true
	}
	rule.Finding = Finding{
		Stance: stance,
		Source: FromFile,
		Text:   fmt.Sprintf(`{"location": %q, "tdm-reservation": %s}`, location, tdmValue(stance)),
		Line:   line,
	}
	return rule, true
}

// Match gives the finding of the first rule that matches a normal path, such as a robotstxt.Path.
func (t TDMRep) Match(path string) Finding {
	for i := range t {
		if ruleset.Matches(t[i].Pattern, path) {
			return t[i].Finding
		}
	}
	return Finding{}
}
