// Package configs holds the policy presets, which are built into the binary.
package configs

import "embed"

//go:embed standard.yaml draft.yaml cautious.yaml opt-in.yaml retroactive.yaml strict.yaml
var presets embed.FS

// Presets lists the presets' names, the default first.
func Presets() []string {
	return []string{"standard", "draft", "cautious", "opt-in", "retroactive", "strict"}
}

// Preset returns a preset's YAML.
func Preset(name string) (text []byte, ok bool) {
	text, err := presets.ReadFile(name + ".yaml")
	return text, err == nil
}
