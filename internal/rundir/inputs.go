package rundir

import (
	"context"
	"path"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// An InputRequest names a job's inputs, and says what it writes of each.
type InputRequest struct {
	Names     []string
	FilesFrom string
	Layout    sources.Layout
	Kinds     []sinks.Kind
	SkipBad   bool
}

// An inputSet is a job's inputs. Files, Found and Records are in one order.
type inputSet struct {
	Files   []sources.File
	Found   []*FoundInput
	Records []audit.Input
	Cards   []cards.Card
}

// FindInputs finds and fingerprints the inputs of a job that writes to this folder.
func (d Dir) FindInputs(ctx context.Context, request InputRequest) (*inputSet, error) {
	files, likeCards, err := resolve.Corpus(ctx, d.Store, request.Names, request.FilesFrom)
	if err != nil {
		return nil, err
	}
	if err := d.checkOutsideOut(files); err != nil {
		return nil, err
	}
	if err := checkNames(files, request); err != nil {
		return nil, err
	}

	set := &inputSet{Files: files, Found: make([]*FoundInput, len(files)), Records: make([]audit.Input, len(files))}
	if len(CopyingKinds(request.Kinds)) > 0 {
		set.Cards, err = loadCards(ctx, d.Store, files, likeCards, request.Kinds)
		if err != nil {
			return nil, err
		}
	}
	return set, ordered.EachIO(ctx, len(files), func(ctx context.Context, i int) error {
		file := &files[i]
		found, err := newFoundInput(ctx, d.Store, file)
		set.Found[i] = found
		set.Records[i] = audit.Input{
			Path:        file.Rel,
			Source:      found.Identity.Source,
			Size:        file.Size,
			Fingerprint: found.Identity.Fingerprint + file.PartitionFingerprint(&request.Layout),
		}
		return err
	})
}

// checkOutsideOut covers the files that a list names, which CheckDestination does not see.
// It lets a link in the output folder lead to another disk, but not to the input.
func (d Dir) checkOutsideOut(files []sources.File) error {
	if d.Path == "" { // a dry run needs none
		return nil
	}
	out := storage.Resolve(d.Path)
	folders := map[string]storage.Resolved{}
	for i := range files {
		file := &files[i]
		input := storage.Resolve(file.Name)
		if out.Contains(input) {
			return errs.Usagef("the input %s is inside the output folder %s: choose another", file.Name, d.Path)
		}

		for _, kind := range sinks.Kinds() {
			rel := path.Dir(kind.Path(file.Names))
			if folders[rel] == "" {
				folders[rel] = storage.Resolve(d.Join(rel))
			}
			if folders[rel].Contains(input) {
				return errs.Usagef("%s leads to the input %s through a link: remove the link, or choose another --out",
					d.Join(rel), file.Name)
			}
		}
	}
	return nil
}

// checkNames makes sure that no output would take the place of another.
func checkNames(files []sources.File, request InputRequest) error {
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
		for _, kind := range kinds {
			name := kind.Path(file.Names)
			if other := taken[name]; other != nil {
				return errs.Usagef("the inputs %s and %s would share the output name %s: "+
					"rename one, or name a folder above both",
					storage.Public(other.Name), storage.Public(file.Name), name)
			}
			taken[name] = file
		}
	}
	return nil
}

// SourceInput is what package sources needs of a run's input, to read a file as the run did.
func SourceInput(in *audit.Input) *sources.Input {
	return &sources.Input{Source: in.Source, Fingerprint: in.Fingerprint, Columns: sources.Columns(in.Columns)}
}
