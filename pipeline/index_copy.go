package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/fetch/answerlog"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

// sourceIndexes are the indexes among the sources of an IndexJob, each with what was asked for it.
type sourceIndexes struct {
	indexes []*robotsindex.Index
	asked   []*answerlog.Asked
}

// open opens the names that stand for an index, and returns the others.
func (s *sourceIndexes) open(ctx context.Context, store *storage.Store, names []string) (others []string, err error) {
	for _, name := range names {
		folder, err := locateIndex(ctx, store, name)
		if errors.Is(err, robotsindex.ErrNoIndex) {
			others = append(others, name)
			continue
		}
		if err != nil {
			return nil, err
		}

		asked, err := answerlog.ReadAsked(ctx, folder)
		if err != nil {
			return nil, err
		}
		s.asked = append(s.asked, asked)
		index, err := folder.Open(ctx)
		if err != nil {
			return nil, err
		}
		s.indexes = append(s.indexes, index)
	}
	return others, nil
}

// locateIndex makes no request for a name that is a crawl's or a data file's, of which a job may have very many.
func locateIndex(ctx context.Context, store *storage.Store, name string) (robotsindex.Folder, error) {
	public := storage.Public(name)
	isFile := !format.LacksEnding(public) && format.Detect(public).Known() && !robotsindex.IsManifestName(name)
	if isFile || strings.HasPrefix(name, "cc:") {
		return robotsindex.Folder{}, robotsindex.ErrNoIndex
	}
	return robotsindex.Locate(ctx, store, name)
}

func (s *sourceIndexes) close() {
	for _, index := range s.indexes {
		_ = index.Close() // it was only read
	}
	for _, asked := range s.asked {
		asked.Close()
	}
}

func (s *sourceIndexes) hasPages() bool {
	return slices.ContainsFunc(s.indexes, (*robotsindex.Index).HasPages)
}

// copyTo adds the captures, and only then what was asked.
func (s *sourceIndexes) copyTo(
	ctx context.Context, dir string, part *robotsindex.Part, options robotsindex.BuildOptions,
) (robotsindex.Added, error) {
	added, err := robotsindex.AddIndexes(ctx, dir, s.indexes, part, options)
	if err != nil {
		return added, err
	}
	to := robotsindex.Folder{Store: options.Store, Dir: dir}
	for i, asked := range s.asked {
		if err := asked.CarryTo(ctx, to, part, s.indexes[i].WholeCrawls()); err != nil {
			return added, err
		}
	}
	return added, nil
}
