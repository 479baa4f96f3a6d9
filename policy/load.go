package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/configs"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/internal/yamlfile"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	defaultPreset = "standard"
	// basePreset gives every other policy the keys that it leaves out.
	basePreset = "draft"
	// maxTokens bounds each list of tokens, so that a set of them is one word.
	maxTokens = 64
)

// Load reads a preset, or else a YAML file with its overrides. The empty name is the default preset.
func Load(ctx context.Context, name string) (*Policy, error) { return Loader{}.Load(ctx, name) }

// A Loader reads policies.
type Loader struct {
	// Store reaches the files. Nil is the default store.
	Store *storage.Store
}

// Load is the function Load, through the loader's store.
func (l Loader) Load(ctx context.Context, name string) (*Policy, error) {
	name = cmp.Or(name, defaultPreset)
	if p, ok, err := preset(name); ok {
		return p, err
	}

	store := cmp.Or(l.Store, storage.Default)
	settings, err := yamlfile.Read(ctx, store, name)
	if errors.Is(err, fs.ErrNotExist) {
		presets := strings.Join(configs.Presets(), ", ")
		return nil, fmt.Errorf("the policy %q is neither a file nor a preset: the presets are %s", name, presets)
	}
	if err != nil {
		return nil, err
	}
	return fromSettings(ctx, store, storage.Public(name), settings)
}

// Parse reads a policy from YAML. Errors, and a relative path of overrides, go by name.
func (l Loader) Parse(ctx context.Context, name string, text []byte) (*Policy, error) {
	settings, err := yamlfile.Parse(name, text)
	if err != nil {
		return nil, err
	}
	return fromSettings(ctx, cmp.Or(l.Store, storage.Default), name, settings)
}

func fromSettings(
	ctx context.Context, store *storage.Store, name string, settings []yamlfile.Setting,
) (*Policy, error) {
	if len(settings) == 0 {
		return nil, fmt.Errorf("%s: the policy sets no key: write one, such as \"extends: %s\"", name, defaultPreset)
	}

	p, err := startingPoint(settings)
	if err != nil {
		return nil, err
	}
	if err := p.apply(settings); err != nil {
		return nil, err
	}
	p.name = name

	lists, err := Loader{Store: store}.ReadLists(ctx, "", p.overridesFiles...)
	if err == nil {
		p, err = p.WithLists(lists...)
	}
	if err != nil {
		return nil, find(settings, "overrides").Errorf("%w", err)
	}
	return p, nil
}

func preset(name string) (p *Policy, ok bool, err error) {
	p = &Policy{name: strings.ToLower(name)}
	for _, layer := range []string{basePreset, p.name} {
		text, ok := configs.Preset(layer)
		if !ok {
			return nil, false, nil
		}
		settings, err := yamlfile.Parse(layer, text)
		if err != nil {
			return nil, true, err
		}
		if err := p.apply(settings); err != nil {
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
	name := basePreset
	if s := find(settings, "extends"); s != nil {
		name, err = oneOf(s, configs.Presets()...)
		if err != nil {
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

	for i := range signalTable {
		s := &signalTable[i]
		if p.signals&(1<<i) != 0 && s.lacksTokens(p) {
			culprit := cmp.Or(find(settings, s.Name), find(settings, "signals"))
			return culprit.Errorf("the signal %[1]s could drop nothing, since %[1]s lists no token: "+
				"list some, or take it out of signals", s.Name)
		}
	}

	p.derive()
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
		p.signals, err = signalSet(s)
	case "vendors":
		p.vendors, err = tokens(s, maxTokens, false)
	case "token_outranks_vendors":
		p.tokenOutranksVendors, err = s.Bool()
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
		p.asOf, err = optional(s, func(text string) (int64, error) { return timeparse.ParseTyped(text, true) })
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
	case "unwrap_archives":
		p.unwrapArchives, err = s.Bool()
	case "overrides":
		p.overridesFiles = paths(s)
	default:
		return s.Errorf("a policy has no such key: filter policy show draft lists the keys")
	}
	return err
}
