// Package answerlog makes the answers of a fetch last. An answer goes to a local journal first. A commit turns the
// journal into a layer of the index, then remembers the questions that it settles, and then removes the journal.
// Each of these steps can be done twice, so a kill at any moment loses only what the journal had not synced.
package answerlog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	// A journal with this many keys or bytes is committed without waiting for its time.
	maxJournalKeys  = 1 << 20
	maxJournalBytes = 1 << 30
	// maxTables is how many tables there may be before they are merged.
	maxTables = 16
)

// Log is safe for concurrent use.
type Log struct {
	index      string
	journals   string
	options    robotsindex.BuildOptions
	tableStore tableStore
	captures   atomic.Int64
	// wholeCrawls count as asked about every origin.
	wholeCrawls []string

	// committing is held by a commit, which alone changes tables. Syncing is held to sync or close the journal.
	committing, syncing sync.Mutex

	mu      sync.RWMutex
	journal *journal         // nil until the next answer
	recent  map[key]struct{} // the keys of that journal
	closed  map[key]struct{} // the keys of the journals that are being committed
	tables  []*table
}

// Open reads what the index remembers. The local folder workDir must be this process's alone.
// The journals that a killed process left there count from the first Commit on.
func Open(ctx context.Context, index, workDir string, options robotsindex.BuildOptions) (*Log, error) {
	folder := robotsindex.Folder{Store: options.Store, Dir: index}
	l := &Log{
		index:      index,
		journals:   filepath.Join(workDir, "journal"),
		options:    options,
		tableStore: newTableStore(folder, filepath.Join(workDir, "tables")),
		recent:     map[key]struct{}{},
		closed:     map[key]struct{}{},
	}
	if err := os.RemoveAll(l.tableStore.scratch); err != nil {
		return nil, err
	}

	tables, err := l.tableStore.load(ctx)
	if err != nil {
		return nil, err
	}
	l.tables = tables
	if err := l.checkIndex(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// checkIndex refuses tables whose captures are gone, since they would keep those from being fetched again.
func (l *Log) checkIndex(ctx context.Context) error {
	index, err := l.tableStore.index.Open(ctx)
	switch {
	case err == nil:
		l.wholeCrawls = index.WholeCrawls()
		return index.Close()
	case !errors.Is(err, robotsindex.ErrNoIndex):
		return err
	case len(l.tables) > 0:
		return fmt.Errorf("%s remembers the questions of an index that is gone: remove that folder",
			storage.Public(l.tableStore.dir))
	}
	return nil
}

// Close leaves what is not committed in the journal.
func (l *Log) Close() {
	_ = l.closeJournal() // what is lost is asked again
	unmap(l.tables)
	l.tables = nil
	_ = os.RemoveAll(l.tableStore.scratch)
}

// Captures counts those that commits have added to the index.
func (l *Log) Captures() int64 { return l.captures.Load() }

// Asked reports whether an answer, or a crawl that was added whole, has settled the question.
func (l *Log) Asked(question string) bool {
	origin := originOf(question)
	crawl := crawlOf(question)
	l.mu.RLock()
	defer l.mu.RUnlock()

	if l.has(plainKey(question)) {
		return true
	}
	if origin == "" {
		return false
	}
	if crawl != "" && (slices.Contains(l.wholeCrawls, crawl) || l.has(wholeCrawlKey(crawl, origin))) {
		return true
	}
	return l.has(keyAbout(origin, question))
}

// MayHaveAsked is false only if no question about the origin is settled. It overlooks those of earlier releases.
func (l *Log) MayHaveAsked(origin string) bool {
	prefix := originPrefix(origin)
	l.mu.RLock()
	defer l.mu.RUnlock()

	if len(l.recent)+len(l.closed) > 0 {
		return true
	}
	return slices.ContainsFunc(l.tables, func(t *table) bool { return t.hasPrefix(prefix[:]) })
}

func (l *Log) has(k key) bool {
	_, isRecent := l.recent[k]
	_, isClosed := l.closed[k]
	return isRecent || isClosed || slices.ContainsFunc(l.tables, func(t *table) bool { return t.hasPrefix(k[:]) })
}

// Put takes an answer. It leaves out the captures that an earlier answer had, which would change the index's identity.
func (l *Log) Put(ctx context.Context, answer *provider.Answer) error {
	keys := make([]key, 0, len(answer.Captures)+len(answer.Settles))
	for i := range answer.Captures {
		keys = append(keys, captureKey(&answer.Captures[i]))
	}
	for _, question := range answer.Settles {
		keys = append(keys, questionKey(question))
	}

	full, err := l.record(answer, keys)
	if err != nil || !full {
		return err
	}
	return l.commitIfFull(ctx)
}

// record is given the keys of the answer's captures, and then those of its questions.
func (l *Log) record(answer *provider.Answer, keys []key) (full bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.journal == nil {
		l.journal, err = createJournal(l.journals)
		if err != nil {
			return false, err
		}
	}

	e := entry{Source: answer.Source}
	for i, k := range keys {
		if l.has(k) {
			continue
		}
		l.recent[k] = struct{}{}
		e.Keys = append(e.Keys, k)
		if i < len(answer.Captures) {
			e.Captures = append(e.Captures, answer.Captures[i])
		}
	}
	if len(e.Keys) == 0 {
		return false, nil
	}
	err = l.journal.append(&e)
	return l.isFull(), err
}

func (l *Log) isFull() bool {
	return l.journal != nil && (len(l.recent) >= maxJournalKeys || l.journal.size >= maxJournalBytes)
}

// Sync makes the answers so far outlast a kill or a power cut.
func (l *Log) Sync() (err error) {
	l.syncing.Lock()
	defer l.syncing.Unlock()

	l.mu.Lock()
	journal := l.journal
	if journal != nil {
		err = journal.writer.Flush()
	}
	l.mu.Unlock()

	if journal == nil || err != nil {
		return err
	}
	return journal.file.Sync()
}

func (l *Log) closeJournal() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()

	journal := l.journal
	if journal == nil {
		return nil
	}
	l.journal = nil
	maps.Copy(l.closed, l.recent)
	clear(l.recent)
	return journal.close()
}

// Commit puts the answers so far into the index.
func (l *Log) Commit(ctx context.Context) error {
	l.committing.Lock()
	defer l.committing.Unlock()
	return l.commit(ctx)
}

// commitIfFull lets just the first commit, of all the callers that found the journal full.
func (l *Log) commitIfFull(ctx context.Context) error {
	l.committing.Lock()
	defer l.committing.Unlock()

	l.mu.RLock()
	full := l.isFull()
	l.mu.RUnlock()
	if !full {
		return nil
	}
	return l.commit(ctx)
}

func (l *Log) commit(ctx context.Context) error {
	if err := l.closeJournal(); err != nil {
		return err
	}
	names, err := l.closedJournals()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := l.commitJournal(ctx, name); err != nil {
			return err
		}
	}

	l.mu.Lock()
	clear(l.closed)
	l.mu.Unlock()
	if len(l.tables) > maxTables {
		if err := l.mergeTables(ctx); err != nil {
			return err
		}
	}
	return l.tableStore.index.RecordAskedFiles(ctx)
}

// closedJournals returns the files that nothing more is written to, oldest first.
func (l *Log) closedJournals() (names []string, err error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	files, err := os.ReadDir(l.journals)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	for _, file := range files {
		name := filepath.Join(l.journals, file.Name())
		isOpen := l.journal != nil && name == l.journal.file.Name()
		if !isOpen && strings.HasSuffix(name, journalEnding) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (l *Log) commitJournal(ctx context.Context, name string) error {
	var keys []key
	read := func(add func(string, *robotsindex.Record) error) error {
		return readJournal(name, func(e *entry) error {
			keys = append(keys, e.Keys...)
			for i := range e.Captures {
				if err := add(e.Source, recordOf(&e.Captures[i])); err != nil {
					return err
				}
			}
			return nil
		})
	}
	batch := robotsindex.Batch{Name: filepath.Base(name), Read: read}
	added, err := robotsindex.AddBatch(ctx, l.index, batch, l.options)
	if err != nil {
		return err
	}
	l.captures.Add(added.Captures)

	if len(keys) > 0 {
		t, err := l.tableStore.write(ctx, [][]byte{runOf(keys)})
		if err != nil {
			return err
		}
		l.mu.Lock()
		l.tables = append(l.tables, t)
		l.mu.Unlock()
	}
	return os.Remove(name)
}

func recordOf(c *provider.Capture) *robotsindex.Record {
	return &robotsindex.Record{
		URL:      c.URL,
		Time:     c.Time,
		Status:   c.Status,
		Location: c.Location,
		Body:     func() ([]byte, bool) { return c.Body, !c.Partial },
		Digest:   c.Digest,
		Revisit:  c.Revisit,
		Place:    c.Place,
	}
}

func (l *Log) mergeTables(ctx context.Context) error {
	parts := l.tables
	var runs [][]byte
	for _, t := range parts {
		runs = append(runs, t.keys)
	}
	whole, err := l.tableStore.write(ctx, runs)
	if err != nil {
		return err
	}

	l.mu.Lock()
	l.tables = []*table{whole}
	l.mu.Unlock()
	unmap(parts)

	for _, t := range parts {
		if t.name != whole.name {
			_ = l.options.Store.Remove(ctx, t.name) // one that stays is merged again
		}
	}
	return nil
}
