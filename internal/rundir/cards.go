package rundir

// This file carries the cards of Hugging Face datasets over to the folders of rows. They follow from the
// job's record and the inputs' checkpoints alone, so the step that ends a run writes them without the corpus.

import (
	"context"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// CopyingKinds returns those of the kinds that are copies of the inputs, and so take their cards.
func CopyingKinds(kinds []sinks.Kind) []sinks.Kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind sinks.Kind) bool {
		return kind != sinks.Kept && kind != sinks.Dropped && kind != sinks.Annotated
	})
}

// loadCards reads the cards among the files that are named like one, and adds one for each Delta table.
func loadCards(
	ctx context.Context, store *storage.Store, files []sources.File, likeCards []storage.Entry, kinds []sinks.Kind,
) ([]cards.Card, error) {
	found, err := cards.Load(ctx, store, likeCards)
	if err != nil {
		return nil, err
	}
	if slices.Contains(kinds, sinks.Annotated) {
		data := make([]storage.Entry, len(files))
		for i, file := range files {
			data[i] = storage.Entry{Info: file.Info, Rel: file.Rel}
		}
		if err := cards.Infer(ctx, store, found, data); err != nil {
			return nil, err
		}
	}

	tables, err := deltaCards(files)
	return append(found, tables...), err
}

// cardPaths names every file that a job can have carried over.
func cardPaths(settings *Settings, all []cards.Card) (paths []string) {
	for _, kind := range CopyingKinds(settings.Write) {
		for _, card := range all {
			paths = append(paths, string(kind)+"/"+card.Path)
		}
	}
	return paths
}

// CardTexts returns the texts of the files that go with the manifest's data, by their place below the run's folder.
func (m *Manifest) CardTexts() (map[string]string, error) {
	if len(m.Cards) == 0 {
		return map[string]string{}, nil
	}
	sums := SumsByPath(m.Outputs)

	texts := map[string]string{}
	for _, kind := range CopyingKinds(m.Settings.Write) {
		fitted, err := m.folderOf(kind, sums).Fit(slices.DeleteFunc(slices.Clone(m.Cards), isDeltaCard))
		if err != nil {
			return nil, err
		}
		logs, err := m.deltaLogs(kind)
		if err != nil {
			return nil, err
		}
		for _, card := range append(fitted, logs...) {
			texts[string(kind)+"/"+card.Path] = card.Text
		}
	}
	return texts, nil
}

func (m *Manifest) folderOf(kind sinks.Kind, sums map[string]storage.Sum) (f cards.Folder) {
	for i := range m.Inputs {
		in := &m.Inputs[i]
		f.Shards = append(f.Shards, cards.Shard{
			Path:   in.Path,
			Rows:   RowsOf(in, kind),
			SHA256: sums[OutputPath(in, kind)].SHA256,
		})
	}
	slices.SortFunc(f.Shards, func(a, b cards.Shard) int { return strings.Compare(a.Path, b.Path) })
	if kind == sinks.Kept { // the other folders hold the rows that it calls removed
		f.Disclosure = m.Disclosure
	}
	if kind == sinks.Annotated {
		f.Added = (&sinks.Target{Prefix: m.Settings.ColumnPrefix}).Fields()
	}
	return f
}

// WriteCards writes the cards, removes those that an earlier attempt wrote and this one does not, and
// returns the former.
func (d Dir) WriteCards(ctx context.Context, m *Manifest) ([]audit.Output, error) {
	texts, err := m.CardTexts()
	if err != nil {
		return nil, err
	}

	paths := cardPaths(&m.Settings, m.Cards)
	err = ordered.EachIO(ctx, len(paths), func(ctx context.Context, i int) error {
		text, wanted := texts[paths[i]]
		if !wanted {
			return d.Store.Remove(ctx, d.Join(paths[i]))
		}
		return d.Write(ctx, paths[i], []byte(text))
	})
	if err != nil {
		return nil, err
	}

	var outputs []audit.Output
	for rel, text := range texts {
		outputs = append(outputs, audit.Output{Path: rel, Sum: storage.SumOf([]byte(text))})
	}
	return outputs, nil
}
