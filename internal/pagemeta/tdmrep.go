package pagemeta

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/ruleset"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

// maxTDMRep is the size of the largest tdmrep.json that is read, in bytes of UTF-8.
const maxTDMRep = 500 << 10

// TDMRep is the rules of a /.well-known/tdmrep.json, in the file's order.
type TDMRep []TDMRule

// A TDMRule is what the file says of the paths that match one location.
type TDMRule struct {
	// Finding is zero if the rule's tdm-reservation is neither 0 nor 1.
	Finding Finding
	// Pattern is the location, made normal.
	Pattern string
}

// reserves matches a reservation in a file that is not valid JSON, or not of the right shape.
var reserves = regexp.MustCompile(`(?i)tdm[-_]?reservation["'“”]?\s*[:=]\s*["'“”]?(1|true)\b`)

// ParseTDMRep reads a whole file. An empty list is a file without rules. A malformed file that plainly reserves does
// so for the whole site. Anything else that holds no valid rule is an error, so that an error page, in HTML or JSON,
// is never taken for a withdrawal.
func ParseTDMRep(body []byte) (TDMRep, error) {
	text := asUTF8(body)
	rules, err := parseRules(text)
	if err == nil {
		return rules, nil
	}

	at := reserves.FindIndex(text)
	isMarkup := bytes.HasPrefix(bytes.TrimSpace(text), []byte("<"))
	if at == nil || isMarkup {
		return nil, err
	}
	line := 1 + bytes.Count(text[:at[0]], []byte("\n"))
	found := Finding{Stance: Refuses, Source: FromFile, Text: `"tdm-reservation": 1, in a malformed file`, Line: line}
	return TDMRep{{Finding: found, Pattern: "/"}}, nil
}

func parseRules(text []byte) (TDMRep, error) {
	if len(text) > maxTDMRep {
		return nil, fmt.Errorf("tdmrep.json is larger than %d KiB", maxTDMRep>>10)
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		text = fmt.Appendf(nil, "[%s]", text) // a rule without the list round it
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
	_ = json.Unmarshal(item, &fields) // a field of another type stays empty
	location := strings.TrimSpace(fields.Location)
	stance := tdmStance(strings.TrimSuffix(strings.Trim(string(fields.Reservation), `"`), ".0"))
	if stance == Refuses || stance == Silent && reserves.Match(item) {
		stance = Refuses
		location = reservedPath(location)
	}
	if location == "" {
		return TDMRule{}, false
	}

	rule := TDMRule{Pattern: ruleset.NormalPattern(location)}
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

// reservedPath makes a pattern of a location that is missing, is a whole URL or lacks its first slash.
func reservedPath(location string) string {
	if strings.HasPrefix(location, "/") || strings.HasPrefix(location, "*") {
		return location
	}
	_, path, isURL := weburl.Split(location)
	if isURL {
		location = path
	}
	return "/" + strings.TrimPrefix(location, "/")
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
