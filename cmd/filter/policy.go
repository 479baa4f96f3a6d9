package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/robotsieve/robotsieve/configs"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

type presetInfo struct {
	Name  string `json:"name"`
	About string `json:"about"`
}

type shownPolicy struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	Text   string `json:"text"`
}

func (a *app) policyCommand() *cobra.Command {
	list := &cobra.Command{
		Use:     "list",
		Short:   "List the presets",
		Example: "  filter policy list",
		Args:    cobra.NoArgs,
		RunE:    a.action(a.listPresets),
	}
	showOne := &cobra.Command{
		Use:               "show NAME|FILE",
		Short:             "Print a preset, or check a policy file and print it with every key set",
		Example:           "  filter policy show cautious > ours.yaml",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(configs.Presets(), cobra.ShellCompDirectiveDefault),
		RunE:              a.action(a.showPolicy),
	}
	return group("policy", "List and print policies", "  filter policy list\n  filter policy show draft", list, showOne)
}

func (a *app) listPresets(context.Context, []string) error {
	var presets []presetInfo
	for _, name := range configs.Presets() {
		text, _ := configs.Preset(name)
		about, _, _ := strings.Cut(string(text), "\n")
		presets = append(presets, presetInfo{name, strings.TrimPrefix(about, "# ")})
	}

	return show(a, &presets, nil, func(p *printer, presets *[]presetInfo) {
		for _, preset := range *presets {
			p.line("%-12s %s", preset.Name, preset.About)
		}
	})
}

func (a *app) showPolicy(ctx context.Context, args []string) error {
	loaded, err := resolve.Policy(ctx, a.store, args[0])
	if err != nil {
		return err
	}

	shown := &shownPolicy{Name: loaded.Name(), SHA256: loaded.Hash(), Text: loaded.Text()}
	return show(a, shown, nil, func(p *printer, shown *shownPolicy) {
		text, isPreset := configs.Preset(shown.Name)
		if !isPreset {
			text = []byte(shown.Text)
		}
		text = append(text, overridesKey(loaded.Lists())...)
		for line := range strings.Lines(string(text)) {
			p.line("%s", strings.TrimSuffix(line, "\n"))
		}
	})
}

// overridesKey spells the line of a policy file that names the lists, from wherever that file lies.
func overridesKey(lists []policy.List) string {
	var names []string
	for _, list := range lists {
		names = append(names, strconv.Quote(storage.Absolute(list.Name)))
	}

	switch len(names) {
	case 0:
		return ""
	case 1:
		return "overrides: " + names[0] + "\n"
	}
	return "overrides: [" + strings.Join(names, ", ") + "]\n"
}
