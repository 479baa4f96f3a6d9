package pipeline

// This file tells whether the outputs in a folder are still the bytes that were written.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// stamps holds the storage.Info.Stamp of some outputs, by path.
type stamps map[string]string

func (f folder) stampsOf(ctx context.Context, outputs []audit.Output) (stamps, error) {
	found := stamps{}
	for _, output := range outputs {
		info, err := f.store.Stat(ctx, f.at(output.Path))
		if err != nil {
			return nil, err
		}
		found[output.Path] = info.Stamp()
	}
	return found, nil
}

// intact reads only the outputs that lack the stamp that they were written with. It also returns their stamps now.
func (f folder) intact(ctx context.Context, outputs []audit.Output, written stamps) (bool, stamps, error) {
	now, err := f.stampsOf(ctx, outputs)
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
		sum, err := f.store.Copy(ctx, io.Discard, f.at(output.Path))
		if err != nil || sum != output.Sum {
			return false, nil, err
		}
	}
	return true, now, nil
}

func sumsByPath(outputs []audit.Output) map[string]storage.Sum {
	sums := make(map[string]storage.Sum, len(outputs))
	for _, output := range outputs {
		sums[output.Path] = output.Sum
	}
	return sums
}

// errSpoiled marks the error for an output that is not the one that the run wrote.
var errSpoiled = errors.New("not the run's file")

func (f folder) spoiled(rel, how string) error {
	const message = "%s %s: restore it or run the job again, and check the run with filter verify"
	return withMark(fmt.Errorf(message, f.at(rel), how), errSpoiled)
}

// checkedOutput returns an output in the version that was found to have the manifest's checksum.
func (f folder) checkedOutput(ctx context.Context, rel string, sums map[string]storage.Sum) (*sources.File, error) {
	listed, isListed := sums[rel]
	if !isListed || !filepath.IsLocal(rel) {
		return nil, fmt.Errorf("%s does not list %s: check the run with filter verify", f.at(manifestPath), rel)
	}
	file, err := f.tableAt(ctx, rel)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, f.spoiled(rel, "is missing")
	}
	if err != nil {
		return nil, err
	}

	stream := f.store.Open(ctx, file.Info)
	defer stream.Close()
	summer := storage.NewSummer(io.Discard)
	if _, err := io.Copy(summer, stream); err != nil {
		return nil, err
	}
	if summer.Sum() != listed {
		return nil, f.spoiled(rel, "has changed since the run")
	}
	return file, nil
}
