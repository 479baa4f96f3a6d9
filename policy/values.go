package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/internal/yamlfile"
)

func isNone(s *yamlfile.Setting) bool {
	return len(s.Values) == 0 || !s.IsList && strings.EqualFold(s.Values[0], "none")
}

// items also takes a list that was typed as one value with commas.
func items(s *yamlfile.Setting) (list []string) {
	if isNone(s) {
		return nil
	}
	for item := range strings.SplitSeq(strings.Join(s.Values, ","), ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			list = append(list, item)
		}
	}
	return list
}

func choose(s *yamlfile.Setting, value string, allowed []string) (string, error) {
	for _, word := range allowed {
		if strings.EqualFold(strings.ReplaceAll(word, "-", "_"), strings.ReplaceAll(value, "-", "_")) {
			return word, nil
		}
	}
	return "", s.Errorf("%q is not one of %s", value, strings.Join(allowed, ", "))
}

func oneOf(s *yamlfile.Setting, allowed ...string) (string, error) {
	return choose(s, strings.Join(s.Values, ", "), allowed)
}

// someOf returns the words in the order of allowed.
func someOf(s *yamlfile.Setting, allowed ...string) ([]string, error) {
	chosen := map[string]bool{}
	for _, item := range items(s) {
		word, err := choose(s, item, allowed)
		if err != nil {
			return nil, err
		}
		chosen[word] = true
	}
	return slices.DeleteFunc(slices.Clone(allowed), func(word string) bool { return !chosen[word] }), nil
}

func tokens(s *yamlfile.Setting, most int, wildcard bool) (list []string, err error) {
	for _, token := range items(s) {
		switch {
		case token == "*" && !wildcard:
			return nil, s.Errorf("\"*\" never counts here: list it under crawlers")
		case strings.ContainsAny(token, "#;\r\n"):
			return nil, s.Errorf("%q is no user agent's token: part tokens with commas", token)
		case slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(other, token) }):
		case len(list) == most:
			return nil, s.Errorf("give at most %d", most)
		default:
			list = append(list, token)
		}
	}
	return list, nil
}

func signalSet(s *yamlfile.Setting) (Signals, error) {
	all := (^Signals(0)).Names()
	names, err := someOf(s, all...)
	if err != nil {
		return 0, err
	}

	var set Signals
	for _, name := range names {
		set |= 1 << slices.Index(all, name)
	}
	return set, nil
}

func paths(s *yamlfile.Setting) (names []string) {
	if isNone(s) {
		return nil
	}
	for _, name := range s.Values {
		names = append(names, s.Path(name))
	}
	return names
}

func optional(s *yamlfile.Setting, parse func(string) (int64, error)) (*int64, error) {
	text, err := s.One()
	if err != nil || isNone(s) || s.Key == "as_of" && strings.EqualFold(text, "newest") {
		return nil, err
	}
	n, err := parse(text)
	if err != nil {
		return nil, s.Errorf("%w", err)
	}
	return &n, nil
}

var (
	durationPart  = regexp.MustCompile(`^(\d{1,9}(?:\.\d+)?)\s*(weeks?|days?|hours?|minutes?|seconds?|[wdhms])\s*`)
	durationUnits = map[byte]float64{'w': 7 * timeparse.Day, 'd': timeparse.Day, 'h': 3600, 'm': 60, 's': 1}
)

func parseDuration(text string) (seconds int64, err error) {
	for rest := strings.ToLower(text); rest != "" && text != "0"; {
		m := durationPart.FindStringSubmatch(rest)
		if m == nil || seconds > 1<<50 {
			return 0, fmt.Errorf("%q is not a duration: write it as 48h or 30d", text)
		}
		n, _ := strconv.ParseFloat(m[1], 64)
		seconds += int64(n * durationUnits[m[2][0]])
		rest = rest[len(m[0]):]
	}
	return seconds, nil
}
