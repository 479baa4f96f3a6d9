package pipeline

import (
	"bufio"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// An inputRequest names a job's inputs, and says what it writes of each.
type inputRequest struct {
	Names     []string
	FilesFrom string
	Layout    sources.Layout
	Kinds     []sinks.Kind
	SkipBad   bool
}

// An inputSet is a job's inputs. Files, Found and Records are in one order.
type inputSet struct {
	Files   []sources.File
	Found   []*foundInput
	Records []audit.Input
	Cards   []cards.Card
}

// findInputs finds and fingerprints the inputs of a job that writes to this folder.
func (f folder) findInputs(ctx context.Context, request inputRequest) (*inputSet, error) {
	files, likeCards, err := findCorpus(ctx, f.store, request.Names, request.FilesFrom)
	if err != nil {
		return nil, err
	}
	if err := f.checkNames(files, request); err != nil {
		return nil, err
	}

	set := &inputSet{Files: files, Found: make([]*foundInput, len(files)), Records: make([]audit.Input, len(files))}
	if len(carrying(request.Kinds)) > 0 {
		set.Cards, err = loadCards(ctx, f.store, files, likeCards, request.Kinds)
		if err != nil {
			return nil, err
		}
	}
	return set, storage.Each(ctx, len(files), func(ctx context.Context, i int) error {
		file := &files[i]
		found, err := newFoundInput(ctx, f.store, file)
		set.Found[i] = found
		set.Records[i] = audit.Input{
			Path:        file.Rel,
			Source:      found.identity.Source,
			Size:        file.Size,
			Fingerprint: found.identity.Fingerprint + file.PartitionFingerprint(&request.Layout),
		}
		return err
	})
}

// checkOutsideOut covers the files that a list names, which checkDestination does not see.
// It lets a link in the output folder lead to another disk, but not to the input.
func (f folder) checkOutsideOut(file *sources.File) error {
	if f.dir == "" { // a dry run needs none
		return nil
	}
	if storage.Contains(f.dir, file.Name) {
		return usagef("the input %s is inside the output folder %s: choose another", file.Name, f.dir)
	}
	for _, kind := range sinks.Kinds() {
		dir := f.at(path.Dir(kind.Path(file.Names)))
		if storage.Contains(dir, file.Name) {
			return usagef("%s leads to the input %s through a link: remove the link, or choose another --out",
				dir, file.Name)
		}
	}
	return nil
}

// checkNames makes sure that no output would take the place of an input, or of another output.
func (f folder) checkNames(files []sources.File, request inputRequest) error {
	kinds := []sinks.Kind{sinks.Kept}
	if slices.Contains(request.Kinds, sinks.Verdicts) {
		kinds = append(kinds, sinks.Verdicts)
	}
	if request.SkipBad {
		kinds = append(kinds, sinks.Rejected)
	}

	taken := map[string]*sources.File{}
	for i := range files {
		file := &files[i]
		if err := f.checkOutsideOut(file); err != nil {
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
