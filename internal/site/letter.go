package site

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/storage"
)

var (
	//go:embed letter.html
	letterSource string
	//go:embed letter.css
	letterStyle template.CSS
)

var letterTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("letter").Funcs(template.FuncMap{
		"number": humanize.Number,
		"count":  humanize.Count[int64],
		"lines":  func(n int) string { return humanize.Count(n, "line") },
		"text":   func(text string) string { return humanize.Cut(humanize.Line(text), 300) },
		"day":    func(at time.Time) string { return at.UTC().Format("2 Jan 2006") },
		"moment": func(at time.Time) string { return at.UTC().Format("2 January 2006 at 15:04:05 UTC") },
		"signal": policy.PlainWords,
	}).Parse(letterSource))
})

// IsLetter reports whether a name for Options.Write asks for a page rather than a table.
func IsLetter(name string) bool {
	return slices.Contains([]string{".html", ".htm"}, strings.ToLower(path.Ext(name)))
}

// A letter is what letter.html shows. It holds nothing of another site, and no path of an input.
type letter struct {
	*Answer
	Style template.CSS
	Runs  []*letterRun
	Files []*letterFile
	// Unlisted counts the rows for which there is no room.
	Unlisted int64
}

type letterRun struct {
	Name, Job, Policy string
	Signals           []string
	// Time is the policy's setting of that name.
	Time                string
	Rows, Kept, Dropped int64
	// Removed is set if the run wrote a corpus without the dropped rows.
	Removed bool
	// Partial is set if some rows have no address that could be searched.
	Partial bool
	Entries []letterEntry

	// lacking counts the entries whose capture is not in the index.
	lacking int
}

// A letterEntry is a row as the letter lists it.
type letterEntry struct {
	URL               string
	Time, CapturedAt  time.Time
	Keep              bool
	Why, Caveat, Rule string
	// File is 0 if the letter does not have it.
	File, Line int
}

// writeLetter follows the search.
func (q *query) writeLetter(ctx context.Context, w io.Writer) error {
	page := &letter{Style: letterStyle}
	var files letterFiles
	listed := 0
	for _, run := range q.runs {
		part, err := run.letterPart(ctx, &files)
		if err != nil {
			return err
		}
		page.Runs = append(page.Runs, part)
		listed += len(part.Entries)
		if part.lacking > 0 {
			q.notes = append(q.notes, fmt.Sprintf("The letter lacks the robots.txt for %s of %s: "+
				"give the run's index with --index.", humanize.Count(part.lacking, "row"), run.folder))
		}
	}

	page.Answer = q.answer()
	page.Files = files.list
	page.Unlisted = page.Rows - int64(listed)
	if page.Unlisted > 0 {
		q.notes = append(q.notes, fmt.Sprintf("The letter lists %s of %s: --out with .csv gives them all.",
			humanize.Number(int64(listed)), humanize.Count(page.Rows, "row")))
	}

	out := bufio.NewWriter(w)
	if err := letterTemplate().Execute(out, page); err != nil {
		return err
	}
	return out.Flush()
}

func (s *siteSearch) letterPart(ctx context.Context, files *letterFiles) (*letterRun, error) {
	// The text leaves out the overrides, which no capture depends on.
	info := &s.manifest.Policy
	p, err := policy.Loader{Store: s.folder.Store}.Parse(ctx, info.Name, []byte(info.Text))
	if err != nil {
		return nil, fmt.Errorf("the policy stored in %s cannot be used: %w", s.folder, err)
	}

	part := &letterRun{
		Name:    path.Base(filepath.ToSlash(storage.Public(storage.Absolute(s.folder.Path)))),
		Job:     s.manifest.Job,
		Policy:  path.Base(filepath.ToSlash(info.Name)),
		Signals: info.Signals,
		Rows:    s.total.kept + s.total.dropped,
		Kept:    s.total.kept,
		Dropped: s.total.dropped,
		Removed: s.manifest.Settings.Writes(sinks.Kept),
		Partial: s.total.hostless > 0 || s.manifest.Rows.Rejected > 0,
	}
	for _, setting := range p.Settings() {
		if setting.Key == "time" {
			part.Time = strings.Join(setting.Values, "")
		}
	}

	t := &tracer{name: s.name, files: files, part: part}
	dir := s.indexDir()
	if dir == "" {
		return part, t.addAll(s.selection.rows)
	}

	index, err := robotsindex.Folder{Store: s.folder.Store, Dir: dir}.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer index.Close()
	t.decider = policy.NewDecider(p, index)
	t.history = index.NewHistory(false)
	defer t.history.Release()
	if err := t.addAll(s.selection.rows); err != nil {
		return nil, err
	}
	return part, t.history.Err()
}

// indexDir is empty if there is no index to be had.
func (s *siteSearch) indexDir() string {
	if s.options.Index == "" && s.manifest.Evidence != "" {
		return s.folder.Join(rundir.EvidenceDir)
	}
	return s.options.Index
}

// A tracer finds the capture behind each row of one run.
type tracer struct {
	name  siteName
	files *letterFiles
	part  *letterRun
	// These are nil without an index.
	decider *policy.Decider
	history *robotsindex.History
}

func (t *tracer) addAll(rows []letterRow) error {
	for i := range rows {
		entry, err := t.entry(&rows[i])
		if err != nil {
			return err
		}
		t.part.Entries = append(t.part.Entries, entry)
	}
	return nil
}

func (t *tracer) entry(row *letterRow) (letterEntry, error) {
	entry := letterEntry{URL: row.url, Time: row.time, Keep: row.keep, Why: anotherAddress}
	if row.decidedBy == "override" {
		entry.Why = row.why()
		return entry, nil
	}

	origin := row.origin()
	if len(row.otherURLs) > 0 || !t.name.covers(looseHost(row.url)) {
		e, err := t.explainOwn(row)
		if err != nil || e == nil {
			return entry, err
		}
		entry.URL = e.URL
		if e.Capture != nil {
			origin, _, _ = weburl.Split(e.Capture.Chain[0].URL)
		}
	}

	entry.Why = row.why()
	entry.Caveat = row.caveat()
	entry.Rule = row.rule
	entry.CapturedAt = row.capturedAt
	if row.quotesRobots() {
		entry.Line = row.line
	}
	if row.capturedAt.IsZero() {
		return entry, nil
	}

	var capture *robotsindex.Capture
	if t.history != nil {
		capture = findCapture(t.history, origin, row)
	}
	if capture == nil {
		t.part.lacking++
		return entry, nil
	}
	entry.File = t.files.add(t.history, origin, capture, row)
	return entry, nil
}

// explainOwn is for a row whose verdict may be about another site. It explains the address on this site that comes
// to the same verdict, and returns nil if none does.
func (t *tracer) explainOwn(row *letterRow) (*policy.Explanation, error) {
	if t.decider == nil {
		t.part.lacking++
		return nil, nil
	}

	for _, url := range append([]string{row.url}, row.otherURLs...) {
		isOwn := t.name.covers(looseHost(url))
		if !isOwn && !t.name.coversOriginal(url) {
			continue
		}
		e, err := t.decider.Explain(url, row.time)
		if err != nil {
			return nil, err
		}
		for _, original := range e.Originals {
			if original.Used {
				isOwn = t.name.covers(looseHost(original.URL))
			}
		}
		if isOwn && sameVerdict(&e.Verdict, row) {
			return e, nil
		}
	}
	return nil, nil
}

func sameVerdict(v *policy.Verdict, row *letterRow) bool {
	sameRule := v.Rule == row.rule && v.Line == row.line
	sameCause := v.Keep == row.keep && v.Reason == row.reason && v.DecidedBy == row.decidedBy
	return sameRule && sameCause && v.CapturedAt.Equal(row.capturedAt) && v.Origin == row.twin
}
