package demand

import (
	"context"
	"errors"
	"iter"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// errStopped ends a merge whose reader wants no more.
var errStopped = errors.New("stopped")

// OriginRequests yields each wanted origin once, those with the most rows first, and ties in a fixed order.
// A want's rows are all that it may decide: its own, and those of the origins that fall back on it.
// The index is nil if there is none yet. An error is the last thing yielded.
func (p *Plan) OriginRequests(ctx context.Context, index *robotsindex.Index) iter.Seq2[*provider.Request, error] {
	return p.wants(ctx, index, lister{own: true, twins: allTwins})
}

// OwnRequests is OriginRequests without any fallback on twins, for a service at which each origin costs requests.
func (p *Plan) OwnRequests(ctx context.Context, index *robotsindex.Index) iter.Seq2[*provider.Request, error] {
	return p.wants(ctx, index, lister{own: true})
}

// TwinRequests follows OwnRequests. It yields the twins that the policy would consult, given what the index has
// of the origins themselves, each with only the spans that fall back on it.
func (p *Plan) TwinRequests(
	ctx context.Context, index *robotsindex.Index, now int64,
) iter.Seq2[*provider.Request, error] {
	return p.wants(ctx, index, lister{twins: consultedTwins, now: now})
}

// twinChoice says which of the rows that may fall back on a twin are passed to it.
type twinChoice int

const (
	noTwins twinChoice = iota
	consultedTwins
	allTwins
)

func (p *Plan) wants(ctx context.Context, index *robotsindex.Index, how lister) iter.Seq2[*provider.Request, error] {
	return func(yield func(*provider.Request, error) bool) {
		l := how
		l.grader = newGrader(&p.needs, index)
		l.siteFiles = siteFilesOf(&p.needs)
		l.yield = yield
		defer l.grader.release()

		err := extsort.Merge(ctx, p.ranking, extsort.All, func(key uint64, record []byte) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return l.list(key, record)
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func siteFilesOf(needs *policy.Needs) (files []robotsindex.SiteFile) {
	if needs.TDMRep {
		files = append(files, robotsindex.TDMRep)
	}
	if needs.AITxt {
		files = append(files, robotsindex.AITxt)
	}
	return files
}

// A lister turns the records of a ranking into wants.
type lister struct {
	// own says whether an origin is wanted for its own rows.
	own   bool
	twins twinChoice
	now   int64

	grader    grader
	siteFiles []robotsindex.SiteFile
	yield     func(*provider.Request, error) bool

	siteGroup siteGroup
	spans     []span
	// rows are those for which the file that was last graded is wanted.
	rows int64
}

// list yields those of a site group's wants that rank at the key.
func (l *lister) list(key uint64, record []byte) error {
	l.siteGroup.reset(0)
	l.siteGroup.add(record)

	for _, t := range l.siteGroup.targets(l.grader.needs) {
		if rankKey(t.rows) != key {
			continue
		}

		want := l.want(&t)
		if err := l.grader.fault(); err != nil {
			return err
		}
		if want != nil && !l.yield(want, nil) {
			return errStopped
		}
	}
	return nil
}

// want returns nil for a twin whose files are all spared.
func (l *lister) want(t *target) *provider.Request {
	l.grader.siteFile = nil
	robots, needed := l.file(t)
	want := &provider.Request{
		Origin: t.origin,
		Rows:   l.rows,
		Spans:  robots.Spans,
		Newest: robots.Newest,
		Spared: !needed,
	}
	if own := t.own(); own != nil && l.own {
		want.OwnRows = own.rows
		want.OwnSpans = l.grader.gradeAll(timed(own.spans))
		want.Twins = twinsOf(t.origin, l.grader.needs)
	}

	for i, siteFile := range l.siteFiles {
		l.grader.siteFile = &l.siteFiles[i]
		file, needed := l.file(t)
		if needed {
			want.Rows = max(want.Rows, l.rows)
			file.Path = siteFile.Path()
			file.Parses = siteFile.Parses
			want.SiteFiles = append(want.SiteFiles, file)
		}
	}
	if want.Spared && len(want.SiteFiles) == 0 {
		return nil
	}
	return want
}

// file grades the target's evidence of the grader's file, unless it is a twin that is spared that file.
func (l *lister) file(t *target) (file provider.File, needed bool) {
	l.spans = l.spans[:0]
	l.rows = 0
	for _, user := range t.users {
		if l.addUser(user, user.origin == t.origin) {
			l.rows += user.rows
			needed = true
		}
	}
	if !needed {
		return provider.File{Newest: provider.Never}, false
	}

	l.grader.load(t.origin)
	file.Newest = l.grader.newest()
	file.Spans = l.grader.gradeAll(l.spans)
	return file, true
}

// addUser takes the spans for which a member wants the target, and reports whether it wants it at all.
func (l *lister) addUser(user *member, isTarget bool) bool {
	switch {
	case isTarget && !l.own, !isTarget && l.twins == noTwins:
		return false
	case !isTarget && l.twins == consultedTwins:
		return l.addLacking(user)
	}

	for _, s := range timed(user.spans) {
		l.spans = addSpan(l.spans, s)
	}
	return true
}

// addLacking takes the spans in which a member may fall back on a twin, and reports whether it may at any time.
func (l *lister) addLacking(user *member) (lacks bool) {
	l.grader.load(user.origin)
	for _, s := range timed(user.spans) {
		if l.grader.grade(s).Grade == provider.None {
			l.spans = addSpan(l.spans, s)
			lacks = true
		}
	}
	return lacks || l.grader.mayUseTwinAtLatest(l.now)
}

func timed(spans []span) []span {
	if spans[0].period == 0 {
		return spans[1:]
	}
	return spans
}
