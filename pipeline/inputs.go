package pipeline

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/formats/textfile"
	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/sources"
)

// findCorpus lists the files that are named, and those in a list if there is one.
func findCorpus(ctx context.Context, names []string, list string) ([]sources.File, error) {
	files, err := sources.FindCorpus(ctx, names)
	if err != nil || list == "" {
		return files, err
	}
	names, err = readList(ctx, list)
	if err != nil {
		return nil, err
	}
	listed, err := sources.FindListed(ctx, names)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", storage.Public(list), err)
	}
	files = append(files, listed...)
	slices.SortStableFunc(files, func(a, b sources.File) int { return strings.Compare(a.Rel, b.Rel) })
	return files, nil
}

// readList returns the lines of a file that are not blank.
func readList(ctx context.Context, list string) ([]string, error) {
	text := textfile.Open(ctx, storage.Info{Name: list, Size: -1}, squeeze.None)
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
