package main

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/robotsieve/robotsieve/configs"
	"github.com/robotsieve/robotsieve/internal/yamlfile"
	"github.com/robotsieve/robotsieve/storage"
)

// pathKeys are the settings that name files, which a config file does from its own folder.
var pathKeys = []string{
	"inputs", "files_from", "out", "index", "robots", "policy", "drop_list", "keep_list",
	"cache_dir", "cc_base", "cc_collinfo",
}

// applyConfig gives each flag that is not on the command line its value from a file, and returns the file's inputs.
func (a *app) applyConfig(ctx context.Context, name string, flags *pflag.FlagSet) (inputs []string, err error) {
	store := storage.New(a.storage)
	defer store.Close()
	settings, err := yamlfile.Read(ctx, store, name)
	if err != nil {
		return nil, err
	}

	for _, s := range settings {
		if s.Key == "input" {
			s.Key = "inputs"
		}
		resolvePaths(&s)
		if s.Key == "inputs" {
			inputs = append(inputs, s.Values...)
			continue
		}
		if err := applySetting(&s, flags); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// resolvePaths makes the files that a setting names relative to the config file.
func resolvePaths(s *yamlfile.Setting) {
	if !slices.Contains(pathKeys, s.Key) {
		return
	}
	for i, value := range s.Values {
		_, isPreset := configs.Preset(strings.ToLower(value))
		if strings.HasPrefix(value, "cc:") || s.Key == "policy" && isPreset {
			continue
		}
		s.Values[i] = s.Path(value)
	}
}

func applySetting(s *yamlfile.Setting, flags *pflag.FlagSet) error {
	flag := flags.Lookup(strings.ReplaceAll(s.Key, "_", "-"))
	if flag == nil || s.Key == "config" || s.Key == "help" {
		return s.Errorf("a job has no such key: the keys are inputs and the flags of filter run")
	}

	// Either of these two on the command line replaces both in the file.
	namesIndex := s.Key == "index" || s.Key == "robots"
	hasIndex := flags.Changed("index") || flags.Changed("robots")
	if flag.Changed || namesIndex && hasIndex {
		return nil
	}
	return setFlag(flag, s)
}

func setFlag(flag *pflag.Flag, s *yamlfile.Setting) error {
	if flag.Value.Type() == "bool" {
		yes, err := s.Bool()
		if err != nil {
			return err
		}
		return flag.Value.Set(strconv.FormatBool(yes))
	}
	if _, isList := flag.Value.(pflag.SliceValue); !isList {
		if _, err := s.One(); err != nil {
			return err
		}
	}
	for _, value := range s.Values {
		if err := flag.Value.Set(value); err != nil {
			return s.Errorf("%w", err)
		}
	}
	return nil
}
