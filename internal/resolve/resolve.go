// Package resolve turns the options that commands share into values.
package resolve

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
	"github.com/robotsieve/robotsieve/internal/overrides"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// Corpus lists the files that are named, and those in a list if there is one.
// It also returns the files beside the former that are named like cards.
func Corpus(
	ctx context.Context, store *storage.Store, names []string, list string,
) ([]sources.File, []storage.Entry, error) {
	files, likeCards, err := sources.FindDataset(ctx, store, names)
	if err != nil || list == "" {
		return files, likeCards, err
	}
	names, err = FileList(ctx, store, list)
	if err != nil {
		return nil, nil, err
	}
	listed, err := sources.FindListed(ctx, store, names)
	if err != nil {
		return nil, nil, errs.InFile(list, err)
	}
	files = append(files, listed...)
	slices.SortStableFunc(files, func(a, b sources.File) int { return strings.Compare(a.Rel, b.Rel) })
	return files, likeCards, nil
}

// FileList returns the lines of a file that are not blank.
func FileList(ctx context.Context, store *storage.Store, list string) ([]string, error) {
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

// DefaultPrefix starts the names of the verdict columns, unless a job gives another.
const DefaultPrefix = "robots_"

// Workers returns n, or the number of cores if n is not positive.
func Workers(n int) int { return cmp.Or(max(n, 0), runtime.GOMAXPROCS(0)) }

// Policy is policy.Load, with a mistake in the policy marked as ErrUsage.
func Policy(ctx context.Context, store *storage.Store, name string) (*policy.Policy, error) {
	p, err := policy.Loader{Store: store}.Load(ctx, name)
	return p, usageUnlessStorage(err)
}

// WithLists adds the files of --drop-list and --keep-list to a policy, with a mistake in one marked as ErrUsage.
func WithLists(
	ctx context.Context, store *storage.Store, p *policy.Policy, drop, keep []string,
) (*policy.Policy, error) {
	loader := policy.Loader{Store: store}
	drops, err := loader.ReadLists(ctx, overrides.Drop, drop...)
	if err != nil {
		return nil, usageUnlessStorage(fmt.Errorf("--drop-list: %w", err))
	}
	keeps, err := loader.ReadLists(ctx, overrides.Keep, keep...)
	if err != nil {
		return nil, usageUnlessStorage(fmt.Errorf("--keep-list: %w", err))
	}

	p, err = p.WithLists(slices.Concat(drops, keeps)...)
	return p, usageUnlessStorage(err)
}

func usageUnlessStorage(err error) error {
	if err == nil || errs.OfStorage(err) {
		return err
	}
	return errs.Usagef("%w", err)
}
