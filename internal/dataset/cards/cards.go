package cards

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/storage"
)

// The files that describe a dataset.
const (
	Readme     = "README.md"
	StateFile  = "state.json"
	SplitsFile = "dataset_dict.json"
	InfoFile   = "dataset_info.json"
	InfosFile  = "dataset_infos.json"
)

const (
	maxSize     = 16 << 20
	blankHeader = "{}\n"
)

var licences = []string{"LICENSE", "LICENSE.md", "LICENSE.txt"}

// Names lists what a card can be called.
func Names() []string {
	return append([]string{Readme, StateFile, SplitsFile, InfoFile, InfosFile}, licences...)
}

// A Card is a file that describes a dataset, less its prose, its counts and whatever else can tell of a row.
type Card struct {
	// Path is like an input's: the card's outputs take it as their name.
	Path string `json:"path"`
	Text string `json:"text"`
}

// Load returns the cards among files that are named like one, by path. An entry's Rel is its card's path.
func Load(ctx context.Context, store *storage.Store, files []storage.Entry) ([]Card, error) {
	all := make([]Card, len(files))
	err := ordered.EachIO(ctx, len(files), func(ctx context.Context, i int) (err error) {
		all[i].Path = files[i].Rel
		all[i].Text, err = readReduced(ctx, store, files[i].Info, path.Base(files[i].Rel))
		return err
	})
	if err != nil {
		return nil, err
	}

	isCard := map[string]bool{} // by the file's own name, as several folders may share their paths
	for i, card := range all {
		isCard[storage.Absolute(files[i].Name)] = card.Text != ""
	}

	var found []Card
	taken := map[string]int{}
	for i, card := range all {
		folder, base := storage.Split(storage.Absolute(files[i].Name))
		if !isCard[storage.Join(folder, leader(base))] || card.Text == "" {
			continue
		}
		other, again := taken[card.Path]
		if again && all[other] != card {
			return nil, fmt.Errorf("%s and %s describe two datasets, which would share one output folder: "+
				"name a folder above both, or filter each by itself",
				storage.Public(files[other].Name), storage.Public(files[i].Name))
		}
		if !again {
			taken[card.Path] = i
			found = append(found, card)
		}
	}
	found = withReadmes(found)
	slices.SortFunc(found, func(a, b Card) int { return strings.Compare(a.Path, b.Path) })
	return found, nil
}

// withReadmes gives an older repository a README if it has none, as the place to name the files that have rows.
func withReadmes(found []Card) []Card {
	present := map[string]bool{}
	for _, card := range found {
		present[card.Path] = true
	}
	for _, card := range found {
		if dir, base := path.Split(card.Path); base == InfosFile && !present[dir+Readme] {
			found = append(found, Card{Path: dir + Readme, Text: blankHeader})
		}
	}
	return found
}

// leader names the card without which a file of this name is none.
func leader(base string) string {
	switch {
	case base == InfoFile:
		return StateFile
	case slices.Contains(licences, base):
		return Readme
	}
	return base
}

// readReduced returns nothing for another program's file of the same name.
func readReduced(ctx context.Context, store *storage.Store, file storage.Info, base string) (string, error) {
	stream := store.Open(ctx, file)
	defer stream.Close()
	text, err := io.ReadAll(io.LimitReader(stream, maxSize))
	if err != nil {
		return "", err
	}

	reduced, err := reduce(base, bytes.TrimPrefix(text, []byte("\ufeff")))
	if err != nil && len(text) == maxSize {
		err = fmt.Errorf("it is past the limit of %d MiB", maxSize>>20)
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be carried over to the outputs (%w): mend it, or move it away",
			storage.Public(file.Name), err)
	}
	if reduced == "" && base == Readme && storage.TraitsOf(file.Name).Repository {
		return blankHeader, nil // on the Hub it is a card even without a header
	}
	return strings.ToValidUTF8(reduced, "\ufffd"), nil
}

func reduce(base string, text []byte) (string, error) {
	switch base {
	case Readme:
		return reduceReadme(text)
	case StateFile:
		return reduceState(text)
	case SplitsFile:
		return reduceSplits(text)
	case InfoFile:
		return reduceInfo(text)
	case InfosFile:
		return reduceInfos(text)
	}
	return string(text), nil
}
