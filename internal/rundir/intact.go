package rundir

// This file tells whether the outputs in a folder are still the bytes that were written.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// stamps holds the storage.Info.Stamp of some outputs, by path.
type stamps map[string]string

// StampsOf returns the stamps that the outputs have now.
func (d Dir) StampsOf(ctx context.Context, outputs []audit.Output) (stamps, error) {
	found := stamps{}
	for _, output := range outputs {
		info, err := d.Store.Stat(ctx, d.Join(output.Path))
		if err != nil {
			return nil, err
		}
		found[output.Path] = info.Stamp()
	}
	return found, nil
}

// Intact reads only the outputs that lack the stamp that they were written with. It also returns their stamps now.
func (d Dir) Intact(ctx context.Context, outputs []audit.Output, written stamps) (bool, stamps, error) {
	now, err := d.StampsOf(ctx, outputs)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil, nil
	}
	if err != nil {
		return false, nil, err
	}

	for _, output := range outputs {
		if stamp := now[output.Path]; stamp != "" && stamp == written[output.Path] {
			continue
		}
		sum, err := d.Store.Copy(ctx, io.Discard, d.Join(output.Path))
		if err != nil || sum != output.Sum {
			return false, nil, err
		}
	}
	return true, now, nil
}

// ErrOutputChanged marks the error for an output that is not the one that the run wrote.
var ErrOutputChanged = errors.New("not the run's file")

// OutputChanged returns an ErrOutputChanged that says how.
func (d Dir) OutputChanged(rel, how string) error {
	const message = "%s %s: restore it or run the job again, and check the run with filter verify"
	return errs.Mark(fmt.Errorf(message, d.Join(rel), how), ErrOutputChanged)
}

// CheckedOutput returns an output in the version that was found to have the manifest's checksum.
func (d Dir) CheckedOutput(ctx context.Context, rel string, sums map[string]storage.Sum) (*sources.File, error) {
	listed, isListed := sums[rel]
	if !isListed || !filepath.IsLocal(rel) {
		return nil, fmt.Errorf("%s does not list %s: check the run with filter verify", d.Join(ManifestPath), rel)
	}
	file, err := d.TableAt(ctx, rel)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, d.OutputChanged(rel, "is missing")
	}
	if err != nil {
		return nil, err
	}

	stream := d.Store.Open(ctx, file.Info)
	defer stream.Close()
	summer := storage.NewSummer(io.Discard)
	if err := buffers.Copy(summer, stream); err != nil {
		return nil, err
	}
	if summer.Sum() != listed {
		return nil, d.OutputChanged(rel, "has changed since the run")
	}
	return file, nil
}
