package dataset

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/storage"
)

// The files in which Hugging Face's save_to_disk says what belongs to a Dataset and to a DatasetDict.
const (
	stateFile  = cards.StateFile
	splitsFile = cards.SplitsFile

	maxStateSize = 16 << 20
)

var dataMarks = regexp.MustCompile(`(?i):\\?/|user-agent`)

type savedState struct {
	Data    []struct{ Filename string } `json:"_data_files"`
	Indices []struct{ Filename string } `json:"_indices_data_files"`
}

// savedFolders is what is known of the save_to_disk folders among some files. All names are absolute.
type savedFolders struct {
	store   *storage.Store
	found   map[string]bool // the files at hand
	folders map[string]bool // of datasets and of dicts of them
	listed  map[string]bool // the data files of the datasets
	splits  map[string]bool // for each dict, its own folder and those of its splits
	notData map[string]bool // state files of other programs
}

// keepSaved leaves, of the files in a save_to_disk folder, those that the folder lists.
// The others are caches of map and filter, and shards or splits of an earlier save.
func keepSaved(ctx context.Context, store *storage.Store, files []File) ([]File, error) {
	saved := savedFolders{
		store:   store,
		found:   map[string]bool{},
		folders: map[string]bool{},
		listed:  map[string]bool{},
		splits:  map[string]bool{},
		notData: map[string]bool{},
	}
	for _, f := range files {
		saved.found[storage.Absolute(f.Name)] = true
	}

	asked := map[string]bool{}
	for _, f := range files {
		var err error
		folder, base := f.place()
		switch {
		case base == splitsFile:
			err = saved.readSplits(ctx, folder)
		case !asked[folder] && (base == stateFile || f.Kind.Is(format.Arrow)):
			asked[folder] = true
			err = saved.readState(ctx, folder)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(files, saved.excludes), nil
}

func (s *savedFolders) excludes(f File) bool {
	name := storage.Absolute(f.Name)
	folder, _ := storage.Split(name)
	parent, _ := storage.Split(folder)
	isOldSplit := s.folders[folder] && s.splits[parent] && !s.splits[folder]
	if s.notData[name] || isOldSplit {
		return true
	}

	for folder != "" && !s.folders[folder] {
		folder, _ = storage.Split(folder)
	}
	return folder != "" && !s.listed[name]
}

func (s *savedFolders) readState(ctx context.Context, folder string) error {
	name := storage.Join(folder, stateFile)
	text, err := s.readStart(ctx, name)
	if !s.found[name] && (errors.Is(err, fs.ErrNotExist) || isForbidden(err)) {
		return nil
	}
	if err != nil {
		return err
	}

	var state savedState
	err = json.Unmarshal(text, &state)
	looksSaved := bytes.Contains(text, []byte(`"_data_files"`)) || s.found[storage.Join(folder, cards.InfoFile)]
	switch {
	case err != nil && looksSaved:
		return fmt.Errorf("%s is damaged (%w), so the dataset's files are not known: fetch or save it again", name, err)
	case state.Data == nil:
		// A corpus can have a file of this name too. It is passed over only if it holds no URL and no robots.txt.
		s.notData[name] = !dataMarks.Match(text)
		return nil
	case len(state.Indices) > 0:
		return fmt.Errorf("%s picks rows by a file of indices: call flatten_indices() and save the dataset again", name)
	}

	s.folders[folder] = true
	for _, file := range state.Data {
		data := storage.Join(folder, file.Filename)
		s.listed[data] = true
		if err := s.require(ctx, data, name); err != nil {
			return err
		}
	}
	return nil
}

func (s *savedFolders) readSplits(ctx context.Context, folder string) error {
	name := storage.Join(folder, splitsFile)
	text, err := s.readStart(ctx, name)
	if err != nil {
		return err
	}
	var dict struct{ Splits []string }
	if err := json.Unmarshal(text, &dict); err != nil {
		return fmt.Errorf("%s is damaged (%w), so the dataset's splits are not known: fetch or save it again",
			name, err)
	}

	s.splits[folder] = dict.Splits != nil
	for _, split := range dict.Splits {
		s.splits[storage.Join(folder, split)] = true
		if err := s.require(ctx, storage.Join(folder, split, stateFile), name); err != nil {
			return err
		}
	}
	return nil
}

// require fails if a file is missing, as opposed to left out by a glob.
func (s *savedFolders) require(ctx context.Context, name, listedIn string) error {
	if s.found[name] {
		return nil
	}
	_, err := s.store.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing, though %s calls for it: fetch or save the dataset again", name, listedIn)
	}
	return err
}

func (s *savedFolders) readStart(ctx context.Context, name string) ([]byte, error) {
	file := File{Info: storage.Info{Name: name, Size: -1}, store: s.store}
	return file.readStart(ctx, maxStateSize)
}
