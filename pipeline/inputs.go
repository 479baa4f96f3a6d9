package pipeline

import (
	"bufio"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

func (j *Job) checkOutIsNoInput() error {
	for _, name := range j.Inputs {
		if j.Out != "" && storage.Contains(name, j.Out) {
			return usagef("the output folder %s is inside the input %s, where it would be read as input: "+
				"choose another", j.Out, name)
		}
	}
	return nil
}

func (p *plan) findInputs(ctx context.Context) (err error) {
	if err := p.checkOutIsNoInput(); err != nil {
		return err
	}
	var likeCards []storage.Entry
	p.files, likeCards, err = findCorpus(ctx, p.Store, p.Inputs, p.FilesFrom)
	if err != nil {
		return err
	}
	if err := p.checkNames(); err != nil {
		return err
	}
	if len(carrying(p.target.Kinds)) > 0 {
		p.record.Cards, err = p.loadCards(ctx, likeCards)
		if err != nil {
			return err
		}
		tables, err := deltaCards(p.files)
		if err != nil {
			return err
		}
		p.record.Cards = append(p.record.Cards, tables...)
	}

	p.record.Inputs = make([]audit.Input, len(p.files))
	p.found = make([]*foundInput, len(p.files))
	return storage.Each(ctx, len(p.files), func(ctx context.Context, i int) error {
		file := &p.files[i]
		found, err := newFoundInput(ctx, p.Store, file)
		p.found[i] = found
		p.record.Inputs[i] = audit.Input{
			Path:        file.Rel,
			Source:      found.identity.Source,
			Size:        file.Size,
			Fingerprint: found.identity.Fingerprint + file.PartitionFingerprint(&p.Layout),
		}
		return err
	})
}

// checkOutsideOut lets a link in the output folder lead to another disk, but not to the input.
func (p *plan) checkOutsideOut(file *sources.File) error {
	if p.Out == "" {
		return nil
	}
	if storage.Contains(p.Out, file.Name) {
		return usagef("the input %s is inside the output folder %s: choose another", file.Name, p.Out)
	}
	for _, kind := range sinks.Kinds() {
		dir := storage.Join(p.Out, path.Dir(kind.Path(file.Names)))
		if storage.Contains(dir, file.Name) {
			return usagef("%s leads to the input %s through a link: remove the link, or choose another --out",
				dir, file.Name)
		}
	}
	return nil
}

// checkNames makes sure that no output would take the place of an input, or of another output.
func (p *plan) checkNames() error {
	kinds := []sinks.Kind{sinks.Kept}
	if slices.Contains(p.target.Kinds, sinks.Verdicts) {
		kinds = append(kinds, sinks.Verdicts)
	}
	if p.SkipBad {
		kinds = append(kinds, sinks.Rejected)
	}

	taken := map[string]*sources.File{}
	for i := range p.files {
		file := &p.files[i]
		if err := p.checkOutsideOut(file); err != nil {
			return err
		}
		for _, kind := range kinds {
			name := kind.Path(file.Names)
			if other := taken[name]; other != nil {
				return usagef("the inputs %s and %s would share the output name %s: "+
					"rename one, or name a folder above both",
					storage.Public(other.Name), storage.Public(file.Name), name)
			}
			taken[name] = file
		}
	}
	return nil
}

// findCorpus lists the files that are named, and those in a list if there is one.
// It also returns the files beside the former that are named like cards.
func findCorpus(
	ctx context.Context, store *storage.Store, names []string, list string,
) ([]sources.File, []storage.Entry, error) {
	files, likeCards, err := sources.FindDataset(ctx, store, names)
	if err != nil || list == "" {
		return files, likeCards, err
	}
	names, err = readList(ctx, store, list)
	if err != nil {
		return nil, nil, err
	}
	listed, err := sources.FindListed(ctx, store, names)
	if err != nil {
		return nil, nil, inFile(list, err)
	}
	files = append(files, listed...)
	slices.SortStableFunc(files, func(a, b sources.File) int { return strings.Compare(a.Rel, b.Rel) })
	return files, likeCards, nil
}

// readList returns the lines of a file that are not blank.
func readList(ctx context.Context, store *storage.Store, list string) ([]string, error) {
	text := textfile.New(ctx, table.Source{Store: store, File: storage.Info{Name: list, Size: -1}})
	defer text.Close()

	var names []string
	lines := bufio.NewScanner(text)
	for lines.Scan() {
		if name := strings.TrimSpace(lines.Text()); name != "" {
			names = append(names, name)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("reading the list of files %s: %w", storage.Public(list), err)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s lists no files: give one name a line", storage.Public(list))
	}
	return names, nil
}

// recorded is what package sources needs of a run's input, to read a file as the run did.
func recorded(in *audit.Input) *sources.Input {
	return &sources.Input{Source: in.Source, Fingerprint: in.Fingerprint, Columns: sources.Columns(in.Columns)}
}
