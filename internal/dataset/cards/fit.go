package cards

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// A Shard is what became of one input in a folder of outputs.
type Shard struct {
	Path string
	Rows int64
	// SHA256 is empty if the file was not written.
	SHA256 string
}

// Folder is a folder of outputs, such as kept.
type Folder struct {
	// Shards are sorted by path.
	Shards []Shard
	// Added are the columns that the files have gained.
	Added []table.Field
	// Disclosure is Markdown for the end of each README.
	Disclosure string
}

// Fit returns the files that describe the folder. A saved dataset of which it has no file gets none.
func (f Folder) Fit(all []Card) ([]Card, error) {
	texts := map[string]string{}
	for _, card := range all {
		texts[card.Path] = card.Text
	}

	var fitted []Card
	for _, card := range all {
		text, err := f.fit(card, texts)
		if err != nil {
			return nil, fmt.Errorf("carrying over %s: %w", card.Path, err)
		}
		if text != "" {
			fitted = append(fitted, Card{Path: card.Path, Text: text})
		}
	}
	return fitted, nil
}

func (f Folder) fit(card Card, texts map[string]string) (string, error) {
	dir, base := path.Split(card.Path)
	here := f.below(dir)
	switch base {
	case Readme:
		return here.fitReadme(card.Text)
	case StateFile:
		return here.fitState(card.Text, texts[dir+InfoFile])
	case SplitsFile:
		return here.fitSplits(card.Text)
	case InfosFile:
		return here.fitInfos(card.Text)
	case InfoFile:
		if !here.hasFiles() {
			return "", nil
		}
		return here.fitInfo(card.Text)
	}
	return card.Text, nil
}

// startingWith returns the shards whose paths have a prefix.
func (f Folder) startingWith(prefix string) []Shard {
	start, _ := slices.BinarySearchFunc(f.Shards, prefix, func(s Shard, prefix string) int {
		return strings.Compare(s.Path, prefix)
	})
	end := start
	for end < len(f.Shards) && strings.HasPrefix(f.Shards[end].Path, prefix) {
		end++
	}
	return f.Shards[start:end]
}

// below returns a folder within this one.
func (f Folder) below(dir string) Folder {
	prefix := path.Clean(dir) + "/"
	if prefix == "./" {
		return f
	}
	shards := slices.Clone(f.startingWith(prefix))
	for i := range shards {
		shards[i].Path = shards[i].Path[len(prefix):]
	}
	f.Shards = shards
	return f
}

func (s Shard) written() bool { return s.SHA256 != "" }
func (s Shard) empty() bool   { return s.Rows == 0 }

func (f Folder) hasFiles() bool { return slices.ContainsFunc(f.Shards, Shard.written) }

// fingerprint changes with any byte of the folder's files, and with the texts.
func (f Folder) fingerprint(texts ...string) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q", texts) // a hash takes every write
	for _, shard := range f.Shards {
		_, _ = fmt.Fprintf(hash, "\n%q %s", shard.Path, shard.SHA256)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}
