package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/configs"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/when"
	"github.com/robotsieve/robotsieve/internal/yamlfile"
)

const (
	defaultPreset = "draft"
	// maxTokens bounds each list of tokens, so that a set of them is one word.
	maxTokens = 64
)

// Load reads a preset, or else a YAML file with its overrides. The empty name is the default preset.
func Load(ctx context.Context, name string) (*Policy, error) {
	name = cmp.Or(name, defaultPreset)
	if p, ok, err := preset(name); ok {
		return p, err
	}
	settings, err := yamlfile.Read(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the policy %q is neither a file nor a preset: the presets are %s", name, strings.Join(configs.Presets(), ", "))
	} else if err != nil {
		return nil, err
	}
	return fromSettings(ctx, storage.Public(name), settings)
}

// Parse reads a policy from YAML. Errors, and a relative path of overrides, go by name.
func Parse(ctx context.Context, name string, text []byte) (*Policy, error) {
	settings, err := yamlfile.Parse(name, text)
	if err != nil {
		return nil, err
	}
	return fromSettings(ctx, name, settings)
}

func fromSettings(ctx context.Context, name string, settings []yamlfile.Setting) (*Policy, error) {
	p, err := startingPoint(settings)
	if err != nil {
		return nil, err
	}
	if err := p.apply(settings); err != nil {
		return nil, err
	}
	if p.name = name; p.overridesFile != "" {
		if p.overrides, err = loadOverrides(ctx, p.overridesFile); err != nil {
			return nil, find(settings, "overrides").Errorf("%w", err)
		}
	}
	return p, nil
}

func preset(name string) (p *Policy, ok bool, err error) {
	p = &Policy{name: strings.ToLower(name)}
	for _, layer := range []string{defaultPreset, p.name} {
		text, ok := configs.Preset(layer)
		if !ok {
			return nil, false, nil
		}
		settings, err := yamlfile.Parse(layer, text)
		if err == nil {
			err = p.apply(settings)
		}
		if err != nil {
			return nil, true, err
		}
	}
	return p, true, nil
}

func find(settings []yamlfile.Setting, key string) *yamlfile.Setting {
	if i := slices.IndexFunc(settings, func(s yamlfile.Setting) bool { return s.Key == key }); i >= 0 {
		return &settings[i]
	}
	return nil
}

func startingPoint(settings []yamlfile.Setting) (p *Policy, err error) {
	name := defaultPreset
	if s := find(settings, "extends"); s != nil {
		if name, err = oneOf(s, configs.Presets()...); err != nil {
			return nil, err
		}
	}
	p, _, err = preset(name)
	return p, err
}

func (p *Policy) apply(settings []yamlfile.Setting) error {
	for i := range settings {
		if err := p.set(&settings[i]); err != nil {
			return err
		}
	}
	for key, empty := range map[string]bool{"crawlers": p.signals&Crawlers != 0 && len(p.crawlers) == 0, "vendors": p.signals&Vendors != 0 && len(p.vendors) == 0} {
		if empty {
			return cmp.Or(find(settings, key), find(settings, "signals")).Errorf("the signal %[1]s could drop nothing, since %[1]s lists no token: list some, or take it out of signals", key)
		}
	}
	return nil
}

func (p *Policy) set(s *yamlfile.Setting) (err error) {
	isSecond := func(first, second string) (bool, error) {
		word, err := oneOf(s, first, second)
		return word == second, err
	}
	switch s.Key {
	case "extends":
	case "signals":
		var names []string
		names, err = someOf(s, signalNames...)
		p.signals = 0
		for _, name := range names {
			p.signals |= 1 << slices.Index(signalNames, name)
		}
	case "vendors":
		p.vendors, err = tokens(s, maxTokens, false)
	case "crawlers":
		p.crawlers, err = tokens(s, maxTokens, true)
	case "own_tokens":
		p.ownTokens, err = tokens(s, maxTokens, false)
	case "agent":
		var agents []string
		agents, err = tokens(s, 1, true)
		p.agent = strings.Join(agents, "")
	case "time":
		p.time, err = oneOf(s, retrieval, latest, either)
	case "as_of":
		p.asOf, err = optional(s, func(text string) (int64, error) { return parseTime(text, true) })
	case "max_age":
		p.maxAge, err = optional(s, parseDuration)
	case "lookahead":
		var seconds *int64
		seconds, err = optional(s, parseDuration)
		p.lookahead = *cmp.Or(seconds, new(int64))
	case "blocked_answers":
		p.blockedFails, err = isSecond("no_file", "failure")
	case "fallback":
		p.fallback, err = someOf(s, "scheme", "www")
	case "on_none":
		p.dropNone, err = isSecond("keep", "drop")
	case "on_unknown":
		p.dropUnknown, err = isSecond("keep", "drop")
	case "on_contested":
		p.dropContested, err = isSecond("keep", "drop")
	case "require_allow_rule":
		p.requireAllow, err = s.Bool()
	case "overrides":
		if p.overridesFile, err = s.One(); isNone(s) {
			p.overridesFile = ""
		} else {
			p.overridesFile = s.Path(p.overridesFile)
		}
	default:
		return s.Errorf("a policy has no such key: filter policy show draft lists the keys")
	}
	return err
}

func isNone(s *yamlfile.Setting) bool {
	return len(s.Values) == 0 || !s.IsList && strings.EqualFold(s.Values[0], "none")
}

// items also takes a list that was typed as one value with commas.
func items(s *yamlfile.Setting) (list []string) {
	if isNone(s) {
		return nil
	}
	for item := range strings.SplitSeq(strings.Join(s.Values, ","), ",") {
		if item = strings.TrimSpace(item); item != "" {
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

func parseTime(text string, endOfDay bool) (int64, error) {
	seconds, err := when.Parser{EndOfDay: endOfDay}.Parse(text)
	if errors.Is(err, when.ErrAmbiguous) {
		return 0, fmt.Errorf("in %q day and month could be swapped: write the year first, as in 2026-11-30", text)
	} else if err != nil {
		return 0, fmt.Errorf("%q is not a time: write it as 2026-11-30 or 2026-11-30T12:00:00Z", text)
	}
	return seconds, nil
}

var (
	durationPart  = regexp.MustCompile(`^(\d{1,9}(?:\.\d+)?)\s*(weeks?|days?|hours?|minutes?|seconds?|[wdhms])\s*`)
	durationUnits = map[byte]float64{'w': 7 * when.Day, 'd': when.Day, 'h': 3600, 'm': 60, 's': 1}
)

func parseDuration(text string) (seconds int64, err error) {
	for rest := strings.ToLower(text); rest != "" && text != "0"; {
		m := durationPart.FindStringSubmatch(rest)
		if m == nil || seconds > 1<<50 {
			return 0, fmt.Errorf("%q is not a duration: write it as 48h or 30d", text)
		}
		n, _ := strconv.ParseFloat(m[1], 64)
		seconds, rest = seconds+int64(n*durationUnits[m[2][0]]), rest[len(m[0]):]
	}
	return seconds, nil
}
