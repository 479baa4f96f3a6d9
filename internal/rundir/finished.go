package rundir

// This file finds the parts of a finished run again: its manifest, its outputs and its inputs.

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// TableAt finds a file of rows below the folder.
func (d Dir) TableAt(ctx context.Context, rel string) (*sources.File, error) {
	if !filepath.IsLocal(rel) {
		return nil, fmt.Errorf("%s names a file outside the folder: %s", d.Join(ManifestPath), rel)
	}
	info, err := d.Store.Stat(ctx, d.Join(rel))
	return new(sources.NewFile(d.Store, info, rel)), err
}

// ReadTable is told the job's CSVEscape, since an output keeps the dialect of its input.
func (d Dir) ReadTable(ctx context.Context, rel, escape string, columns ...string) (*sources.Cursor, error) {
	return d.ReadWithURLs(ctx, rel, escape, nil, columns...)
}

// ReadWithURLs is ReadTable with the rows' URLs too.
func (d Dir) ReadWithURLs(
	ctx context.Context, rel, escape string, urlColumns []string, columns ...string,
) (*sources.Cursor, error) {
	file, err := d.TableAt(ctx, rel)
	if err != nil {
		return nil, err
	}
	rows, err := sources.NewURLCursor(ctx, file.EscapedBy(escape), urlColumns, columns...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.Join(rel), err)
	}
	return rows, nil
}

// ReadOutput is ReadTable for one output of an input.
func (d Dir) ReadOutput(
	ctx context.Context, in *audit.Input, kind sinks.Kind, escape string, columns ...string,
) (*sources.Cursor, error) {
	return d.ReadTable(ctx, OutputPath(in, kind), escape, columns...)
}

// IsTrue reads a boolean as any format's reader spells it.
func IsTrue(text string) bool { return text == "1" || text == "true" }

// An InputFinder finds the inputs of a finished run.
type InputFinder struct {
	store *storage.Store
	moved map[string]*sources.File // by path; nil if the corpus is where it was
	// These are the run's. Without them an input can be known only by its fingerprint or its bytes.
	run      Dir
	settings *Settings
}

// Of returns a finder for the inputs of one run.
func (f *InputFinder) Of(run Dir, m *Manifest) *InputFinder {
	return &InputFinder{store: f.store, moved: f.moved, run: run, settings: &m.Settings}
}

// NewInputFinder looks among names, or where the run read its inputs if there are none.
func NewInputFinder(ctx context.Context, store *storage.Store, names []string) (*InputFinder, error) {
	finder := &InputFinder{store: store}
	if len(names) == 0 {
		return finder, nil
	}
	files, err := sources.FindCorpus(ctx, store, names)
	if err != nil {
		return nil, err
	}
	finder.moved = map[string]*sources.File{}
	for i := range files {
		finder.moved[files[i].Rel] = &files[i]
	}
	return finder, nil
}

// place is where an input should be now.
func (f *InputFinder) place(in *audit.Input) string {
	if file := f.moved[in.Path]; file != nil {
		return file.Name
	}
	return in.Source
}

// Places returns where the inputs should be now.
func (f *InputFinder) Places(inputs []audit.Input) []string {
	places := make([]string, len(inputs))
	for i := range inputs {
		places[i] = f.place(&inputs[i])
	}
	return places
}

// Find fails if the input is not there, or is known to have changed. It is for a caller that checks every row itself.
func (f *InputFinder) Find(ctx context.Context, in *audit.Input) (*sources.File, error) {
	return f.findAtLeast(ctx, in, Unproven)
}

// FindSame fails unless the input is there, and known to have the rows that it had in the run.
func (f *InputFinder) FindSame(ctx context.Context, in *audit.Input) (*sources.File, error) {
	return f.findAtLeast(ctx, in, SameRows)
}

func (f *InputFinder) findAtLeast(ctx context.Context, in *audit.Input, least Match) (*sources.File, error) {
	found, err := f.Locate(ctx, in)
	if err != nil {
		return nil, err
	}
	like, err := f.compare(ctx, found, in)
	switch {
	case err != nil:
		return nil, err
	case like == Different:
		return nil, errors.New("it has changed since the run")
	case like < least:
		return nil, fmt.Errorf("it was copied or written to since the run, whose release noted too little to tell " +
			"that it is the same: run the job again with --update")
	}
	if !found.file.RestorePartition(in.Fingerprint) {
		return nil, errors.New("its partition values have changed since the run")
	}
	return found.file, nil
}

// Locate finds an input's file, and does not compare it with what the run read.
func (f *InputFinder) Locate(ctx context.Context, in *audit.Input) (*FoundInput, error) {
	file := f.moved[in.Path]
	if f.moved == nil {
		info, err := f.store.Stat(ctx, in.Source)
		if err != nil {
			return nil, err
		}
		file = new(sources.NewFile(f.store, info, in.Path))
	}
	if file == nil {
		return nil, errors.New("it is not among the files given")
	}
	return newFoundInput(ctx, f.store, file)
}

func (f *InputFinder) compare(ctx context.Context, found *FoundInput, in *audit.Input) (Match, error) {
	if f.settings == nil || found.MatchesManifest(in) {
		return found.Compare(ctx, PastInput{Identity: identityOf(in)})
	}
	was, err := f.run.PastInput(ctx, f.settings, in)
	if err != nil {
		return Unproven, err
	}
	return found.Compare(ctx, was)
}
