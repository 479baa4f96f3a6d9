package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/robotsieve/robotsieve/configs"
	"github.com/robotsieve/robotsieve/internal/resolve"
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
		if name := loaded.OverridesFile(); name != "" {
			text = fmt.Appendf(text, "overrides: %q\n", storage.Absolute(name))
		}
		for line := range strings.Lines(string(text)) {
			p.line("%s", strings.TrimSuffix(line, "\n"))
		}
	})
}
