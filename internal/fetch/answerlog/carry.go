package answerlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sort"
	"strings"

	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

// Asked is what another index remembers, on its way to the index that its captures are copied to.
type Asked struct {
	from   tableStore
	tables []*table
}

// ReadAsked must come before the index is opened, so that the index has the captures of every question that is read.
func ReadAsked(ctx context.Context, from robotsindex.Folder) (*Asked, error) {
	scratch, err := os.MkdirTemp("", "robotsieve-asked-")
	if err != nil {
		return nil, err
	}
	a := &Asked{from: newTableStore(from, scratch)}
	if err := a.read(ctx); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *Asked) read(ctx context.Context) error {
	names, err := a.from.index.AskedFiles(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !strings.HasSuffix(name, tableEnding) {
			continue
		}
		t, err := a.from.open(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue // it was not published, and what it remembers is asked again
		}
		if err != nil {
			return err
		}
		a.tables = append(a.tables, t)
		if !t.isSorted() {
			return fmt.Errorf("%s is not a table of keys in order: remove it, and what it remembers is asked again",
				storage.Public(t.name))
		}
	}
	return nil
}

// Close releases the tables.
func (a *Asked) Close() {
	unmap(a.tables)
	_ = os.RemoveAll(a.from.scratch)
}

// CarryTo is called once the captures are in an index. With a part, it carries over only what was asked about
// that part's origins. wholeCrawls are those of the index that was copied.
func (a *Asked) CarryTo(
	ctx context.Context, to robotsindex.Folder, part *robotsindex.Part, wholeCrawls []string,
) error {
	var runs [][]byte
	if part != nil {
		runs = append(runs, a.runAbout(part, wholeCrawls))
	} else {
		if err := to.AddWholeCrawls(ctx, wholeCrawls); err != nil {
			return err
		}
		for _, t := range a.tables {
			runs = append(runs, t.keys)
		}
	}
	if !slices.ContainsFunc(runs, func(run []byte) bool { return len(run) > 0 }) {
		return nil
	}

	written, err := newTableStore(to, a.from.scratch).write(ctx, runs)
	if err != nil {
		return err
	}
	unmap([]*table{written})
	return to.RecordAskedFiles(ctx)
}

func (a *Asked) runAbout(part *robotsindex.Part, wholeCrawls []string) []byte {
	if len(a.tables)+len(wholeCrawls) == 0 {
		return nil
	}
	var keys []key
	for origin := range part.Origins() {
		for _, crawl := range wholeCrawls {
			keys = append(keys, wholeCrawlKey(crawl, origin))
		}
		prefix := originPrefix(origin)
		for _, t := range a.tables {
			keys = t.appendStartingWith(keys, prefix[:])
		}
	}
	return runOf(keys)
}

func (t *table) appendStartingWith(keys []key, prefix []byte) []key {
	first := sort.Search(len(t.keys)/keySize, func(i int) bool { return bytes.Compare(t.at(i), prefix) >= 0 })
	for rest := t.keys[first*keySize:]; bytes.HasPrefix(rest, prefix); rest = rest[keySize:] {
		keys = append(keys, key(rest))
	}
	return keys
}

func (t *table) isSorted() bool {
	for i := 1; i < len(t.keys)/keySize; i++ {
		if bytes.Compare(t.at(i-1), t.at(i)) >= 0 {
			return false
		}
	}
	return len(t.keys)%keySize == 0
}
