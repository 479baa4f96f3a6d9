package sources

// This file tells where a file has a column: stored, inside JSON text, or as a partition key.

import (
	"context"
	"iter"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// A locator looks for the columns of an open file.
type locator struct {
	file   *File
	reader table.Reader
	keys   constants
	// header holds names by which to know a CSV file's header.
	header []string
}

// byLine reports whether each line has its own keys, so that a column may first come on any line.
func (l *locator) byLine() bool {
	_, keyed := l.reader.(table.Keyed)
	return keyed
}

// find returns the first of the names that is a stored column, or "". It may have to read a whole file to tell.
func (l *locator) find(ctx context.Context, names []string) (string, error) {
	column := findColumn(l.reader.Columns(), names...)
	if column != "" {
		return column, nil
	}
	if !l.byLine() {
		return findColumn(listsOf(l.reader), names...), nil
	}

	// Searching uses a reader up, so it takes another.
	again, err := l.file.open(ctx)
	if err != nil {
		return "", err
	}
	defer again.Close()
	return again.(table.Keyed).Search(ctx, names)
}

// keyInstead returns the partition key that stands for a column, or "" if there is none or the file has the column.
func (l *locator) keyInstead(ctx context.Context, names []string) (string, error) {
	key := l.keys.find(names...)
	if key == "" {
		return "", nil
	}
	column, err := l.find(ctx, names)
	if err != nil || column != "" {
		return "", err
	}
	return key, nil
}

// splits yields the ways to cut a dotted name into a column and a key inside it, the longest column first.
func splits(name string) iter.Seq2[string, string] {
	return func(yield func(column, key string) bool) {
		for dot := strings.LastIndexByte(name, '.'); dot > 0; dot = strings.LastIndexByte(name[:dot], '.') {
			if dot+1 < len(name) && !yield(name[:dot], name[dot+1:]) {
				return
			}
		}
	}
}

// outerNames lists the columns that could hold the names as JSON text.
func outerNames(names ...string) (outer []string) {
	for _, name := range names {
		for column := range splits(name) {
			outer = append(outer, column)
		}
	}
	return outer
}

// hasHolder reports whether one of the known columns could hold the name as JSON text.
func (l *locator) hasHolder(name string) bool {
	return findColumn(storedColumns(l.reader), outerNames(name)...) != ""
}

// isInside reports whether the name leads into JSON text. It reads up to the first row that has the key, so that
// a misspelt one does not make every row invalid. A column with nothing but nulls and empty lists passes.
func (l *locator) isInside(ctx context.Context, name string) (bool, error) {
	hasHolder := l.hasHolder(name)
	if !hasHolder && (!l.byLine() || len(outerNames(name)) == 0) {
		return false, nil
	}
	again, err := l.file.open(ctx, l.header...)
	if err != nil {
		return false, err
	}
	defer again.Close()

	probe := selection{Plan: table.Plan{Reject: ignoreBadLine}}
	probe.add(again, name, []string{name}, true)
	if err := again.Start(probe.Plan); err != nil {
		return false, err
	}
	batches := batchLoop{reader: again}
	defer batches.release()
	var seen decoded
	for !seen.found {
		more, err := batches.decodeNext(ctx, func(batch table.Batch) (int, error) { return probe.decode(batch, &seen) })
		if err != nil {
			return false, err
		}
		if !more {
			return hasHolder && !seen.missed, nil
		}
	}
	return true, nil
}

// headerNames lists the names by which to know a CSV file's header, given those of some of its columns.
func headerNames(columns ...string) []string {
	return append(append(outerNames(columns...), columns...), urlNames...)
}
