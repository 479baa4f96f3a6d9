package cards

// This file has the cards that are JSON: those of save_to_disk, and the dataset_infos.json of older repositories.

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/internal/format/schemas"
)

// An object leaves its values as they are, so that the features keep their order.
type object map[string]json.RawMessage

// infoKeys leave out the splits, sizes and checksums, which the library checks if they are there.
var infoKeys = []string{
	"features", "config_name", "builder_name", "dataset_name", "version", "supervised_keys",
	"license", "homepage", "citation",
}

type savedFile struct {
	Filename string `json:"filename"`
}

type savedState struct {
	Files       []savedFile     `json:"_data_files"`
	Fingerprint string          `json:"_fingerprint,omitempty"`
	Columns     json.RawMessage `json:"_format_columns"`
	Options     json.RawMessage `json:"_format_kwargs"`
	Type        json.RawMessage `json:"_format_type"`
	AllColumns  json.RawMessage `json:"_output_all_columns"`
	Split       json.RawMessage `json:"_split"`
}

type savedSplits struct {
	Splits []string `json:"splits"`
}

func spell[T object | map[string]object | savedState | savedSplits](value T) (string, error) {
	text, err := json.MarshalIndent(value, "", "  ")
	return string(text) + "\n", err
}

func reduceState(text []byte) (string, error) {
	if !bytes.Contains(text, []byte(`"_data_files"`)) {
		return "", nil
	}
	var state savedState
	if err := json.Unmarshal(text, &state); err != nil {
		return "", err
	}
	state.Fingerprint = ""
	return spell(state)
}

// fitState gives a new fingerprint, by which the library finds the cached results of map and filter.
func (f Folder) fitState(text, info string) (string, error) {
	var state savedState
	if err := json.Unmarshal([]byte(text), &state); err != nil || !f.hasFiles() {
		return "", err
	}

	written := map[string]bool{}
	for _, shard := range f.Shards {
		written[shard.Path] = shard.written()
	}
	state.Files = slices.DeleteFunc(state.Files, func(file savedFile) bool { return !written[file.Filename] })
	state.Fingerprint = f.fingerprint(text, info)
	return spell(state)
}

func reduceSplits(text []byte) (string, error) {
	var dict savedSplits
	if err := json.Unmarshal(text, &dict); err != nil || dict.Splits == nil {
		return "", err
	}
	return spell(dict)
}

// fitSplits leaves out a split without files, which the library cannot load.
func (f Folder) fitSplits(text string) (string, error) {
	var dict savedSplits
	if err := json.Unmarshal([]byte(text), &dict); err != nil {
		return "", err
	}
	dict.Splits = slices.DeleteFunc(dict.Splits, func(split string) bool { return !f.below(split).hasFiles() })
	return spell(dict)
}

func (info object) reduce() {
	maps.DeleteFunc(info, func(key string, _ json.RawMessage) bool { return !slices.Contains(infoKeys, key) })
}

func reduceInfo(text []byte) (string, error) {
	if !bytes.Contains(text, []byte(`"features"`)) {
		return "{}\n", nil
	}
	var info object
	if err := json.Unmarshal(text, &info); err != nil {
		return "", err
	}
	info.reduce()
	return spell(info)
}

func (f Folder) fitInfo(text string) (string, error) {
	var info object
	if err := json.Unmarshal([]byte(text), &info); err != nil {
		return "", err
	}
	if err := f.addFeatures(info); err != nil {
		return "", err
	}
	return spell(info)
}

func reduceInfos(text []byte) (string, error) {
	if !bytes.Contains(text, []byte(`"features"`)) {
		return "", nil
	}
	var infos map[string]object
	if err := json.Unmarshal(text, &infos); err != nil {
		return "", err
	}
	for _, info := range infos {
		info.reduce()
	}
	return spell(infos)
}

func (f Folder) fitInfos(text string) (string, error) {
	var infos map[string]object
	if err := json.Unmarshal([]byte(text), &infos); err != nil {
		return "", err
	}
	for _, info := range infos {
		if err := f.addFeatures(info); err != nil {
			return "", err
		}
	}
	return spell(infos)
}

func (f Folder) addFeatures(info object) error {
	features := info["features"]
	if len(f.Added) == 0 || !bytes.HasPrefix(features, []byte("{")) {
		return nil
	}
	extended, ok := schemas.ExtendFeatures(string(features), f.addedAsRead())
	if !ok {
		return errors.New("its features cannot take more columns")
	}
	info["features"] = json.RawMessage(extended)
	return nil
}
