package answerlog

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

func options() robotsindex.BuildOptions {
	return robotsindex.BuildOptions{Store: storage.New(storage.Options{})}
}

func open(t *testing.T, index, work string) *Log {
	t.Helper()
	l, err := Open(t.Context(), index, work, options())
	Check(t, err)
	t.Cleanup(l.Close)
	return l
}

func question(n int) string { return fmt.Sprint("test ", n) }

func answer(n int) *provider.Answer {
	capture := provider.Capture{
		URL:    fmt.Sprintf("https://site%d.example/robots.txt", n),
		Time:   1_700_000_000,
		Status: 200,
		Body:   []byte("User-agent: *\nDisallow: /\n"),
		Place:  int64(n),
	}
	return &provider.Answer{
		Source:   fmt.Sprintf("file%d.warc", n%2),
		Captures: []provider.Capture{capture},
		Settles:  []string{question(n)},
	}
}

func info(t *testing.T, dir string) robotsindex.Info {
	t.Helper()
	index, err := robotsindex.Open(t.Context(), dir)
	Check(t, err)
	defer index.Close()
	Check(t, index.Verify())
	return index.Info()
}

// syncedJournal is what a process leaves that is killed after some answers.
func syncedJournal(t *testing.T, answers int) (name, data string) {
	t.Helper()
	l := open(t, t.TempDir(), t.TempDir())
	for n := range answers {
		Check(t, l.Put(t.Context(), answer(n)))
	}
	Check(t, l.Sync())
	path := l.journal.file.Name()
	return filepath.Join("journal", filepath.Base(path)), Read(path)
}

func TestTornJournalGivesWholeAnswers(t *testing.T) {
	name, data := syncedJournal(t, 3)
	seen := map[int64]bool{}
	for cut := len(data); cut >= 0; cut -= 31 {
		index := t.TempDir()
		work := t.TempDir()
		Write(t, work, name, data[:cut]+string(make([]byte, cut%2*64)))
		l := open(t, index, work)
		Check(t, l.Commit(t.Context()))

		captures := info(t, index).Captures
		seen[captures] = true
		for n := range 3 {
			Equal(t, question(n), l.Asked(question(n)), int64(n) < captures)
		}
	}
	Equal(t, "numbers of captures", len(seen), 4)
}

func TestKillBetweenLayerAndTable(t *testing.T) {
	name, data := syncedJournal(t, 5)
	index := t.TempDir()
	for range 2 {
		Check(t, os.RemoveAll(filepath.Join(index, robotsindex.AskedDir)))
		work := t.TempDir()
		Write(t, work, name, data)
		l := open(t, index, work)
		Check(t, l.Commit(t.Context()))
		Equal(t, "captures", info(t, index).Captures, 5)
		Equal(t, "asked", l.Asked(question(4)), true)
	}
}

func TestRemembersAcrossMergesAndCompaction(t *testing.T) {
	const answers = maxTables + 3
	index := t.TempDir()
	l := open(t, index, t.TempDir())
	for n := range answers {
		Check(t, l.Put(t.Context(), answer(n)))
		Equal(t, "asked before the commit", l.Asked(question(n)), true)
		Check(t, l.Commit(t.Context()))
	}
	Equal(t, "tables", len(Must(filepath.Glob(filepath.Join(index, robotsindex.AskedDir, "*.keys")))), 3)
	identity := info(t, index).Identity
	Must(robotsindex.Compact(t.Context(), index, options()))

	later := open(t, index, t.TempDir())
	for n := range answers {
		Equal(t, question(n), later.Asked(question(n)), true)
		Check(t, later.Put(t.Context(), answer(n)))
	}
	Equal(t, "a new question", later.Asked(question(answers)), false)
	Check(t, later.Commit(t.Context()))
	Equal(t, "identity after the same answers again", info(t, index).Identity, identity)
}

func TestEachCaptureKeepsItsSource(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir, t.TempDir())
	for n := range 4 {
		Check(t, l.Put(t.Context(), answer(n)))
	}
	Check(t, l.Commit(t.Context()))

	index := Must(robotsindex.Open(t.Context(), dir))
	defer index.Close()
	history := index.NewHistory(false)
	defer history.Release()
	for n := range 4 {
		history.Load(robotsindex.NewOrigin(fmt.Sprintf("https://site%d.example", n)))
		hop := history.Chain(&history.All()[0])[0]
		Equal(t, "source", hop.Source, answer(n).Source)
		Equal(t, "place", hop.Place, int64(n))
	}
}

func TestMemoryThatCannotBeTrustedIsRefused(t *testing.T) {
	index := t.TempDir()
	l := open(t, index, t.TempDir())
	Check(t, l.Put(t.Context(), answer(0)))
	Check(t, l.Commit(t.Context()))

	Check(t, os.RemoveAll(filepath.Join(index, "layers")))
	Check(t, os.Remove(filepath.Join(index, "index.json")))
	_, err := Open(t.Context(), index, t.TempDir(), options())
	Fails(t, err, "an index that is gone")

	Write(t, "", l.tables[0].name, "sixteen bytes...")
	_, err = Open(t.Context(), index, t.TempDir(), options())
	Fails(t, err, "does not match its checksum")
}
