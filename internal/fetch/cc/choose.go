package cc

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// rowWeight is the weight of one row of the corpus, which several records may share.
const rowWeight = 1 << 10

// A choice is what one site still needs.
type choice struct {
	*fetcher
	site *site

	// lookups are those that it waits for, each with the rows that wait.
	lookups map[lookup]int64
	// wanted are the index rows to store, with their weights.
	wanted map[*indexRow]int64
	// questions are those to settle before any of them is stored.
	questions []string
	tally

	outcomes map[hop]*outcome
}

// An outcome is what an index row comes to, by the index alone.
type outcome struct {
	// lacking are the rows that it rests on, itself included, that are yet to be stored.
	lacking []*indexRow
	// answers says that it promises a capture that is no failure.
	answers bool
	// lookups are yet to be made for it. A lookup that has failed makes it incomplete.
	lookups    []lookup
	incomplete bool
}

func (o *outcome) restOn(other *outcome) {
	for _, h := range other.lacking {
		if !slices.Contains(o.lacking, h) {
			o.lacking = append(o.lacking, h)
		}
	}
	for _, l := range other.lookups {
		if !slices.Contains(o.lookups, l) {
			o.lookups = append(o.lookups, l)
		}
	}
	o.incomplete = o.incomplete || other.incomplete
}

// isUnknown reports whether some rows that it rests on may not have been found.
func (o *outcome) isUnknown() bool { return o.incomplete || len(o.lookups) > 0 }

func (o *outcome) isDone() bool { return len(o.lacking) == 0 && !o.isUnknown() }

func (f *fetcher) choose(s *site) *choice {
	c := &choice{
		fetcher:  f,
		site:     s,
		lookups:  map[lookup]int64{},
		wanted:   map[*indexRow]int64{},
		outcomes: map[hop]*outcome{},
	}
	for _, req := range s.requests {
		c.addRequest(req)
	}
	return c
}

// addRequest shares the weight of an origin's rows among its needs.
func (c *choice) addRequest(req *request) {
	needs := c.service.needsOf(&req.Request)
	var total, open int64
	for _, n := range needs {
		total += n.Rows
	}

	newest := int64(provider.Never)
	for _, n := range needs {
		if n.latest && newest <= n.First {
			n.InEffect = max(n.InEffect, newest)
		}
		o := &outcome{}
		inEffect := c.seek(n, o)
		newest = max(newest, inEffect)
		if !o.isUnknown() {
			c.seekTwins(n, req.Twins, inEffect, o)
		}

		// What the readable part of an index shows is evidence, though the question stays open.
		if len(o.lacking) > 0 || len(o.lookups) > 0 || o.incomplete && !c.service.isRecent(n, inEffect) {
			open += n.Rows
			c.want(o, n.Rows, int64(float64(n.Rows)/float64(total)*float64(req.OwnRows*rowWeight)))
		}
	}
	if open > 0 {
		c.openOrigins++
		c.openRows += min(open, req.OwnRows)
	}
}

// isRecent reports whether a capture is from the newest crawl that began by a need's time.
func (s *service) isRecent(n need, capture int64) bool {
	newest := s.begunBy(n.First)
	return newest >= 0 && capture >= s.crawls[newest].from
}

// want shares a need's weight among the records that must be read for it.
func (c *choice) want(o *outcome, rows, weight int64) {
	c.openWeight += weight
	for _, l := range o.lookups {
		c.lookups[l] += max(rows, 1)
	}

	var records []*indexRow
	for _, h := range o.lacking {
		c.wanted[h] += 0
		if h.needsRecord() {
			records = append(records, h)
		}
	}
	if len(records) == 0 {
		records = o.lacking
	}
	for _, h := range records {
		c.wanted[h] += weight / int64(len(records))
	}
}

// seekTwins seeks the twins that the policy would consult, given the time of the origin's own capture.
func (c *choice) seekTwins(n need, twins []string, own int64, o *outcome) {
	mayExpire := c.service.settings.HasMaxAge && (n.latest || n.Grade == provider.None)
	if own != provider.Never && !mayExpire && !n.latest {
		return
	}
	for _, twin := range twins {
		other := n.forTwin(&c.site.request(twin).Request)
		if own != provider.Never && !mayExpire {
			other.InEffect = max(other.InEffect, own+policy.MovedAfter)
		}
		found := c.seek(other, o) != provider.Never
		if o.isUnknown() || found && own == provider.Never && !mayExpire {
			return
		}
	}
}

// seek adds to o what a need lacks. It returns the time of the capture that will then be in effect at its start.
func (c *choice) seek(n need, o *outcome) (inEffect int64) {
	inEffect = n.InEffect
	for _, place := range c.crawlsToSeek(n) {
		from := c.service.crawls[place]
		if c.service.supersedes(inEffect, from) {
			break
		}
		if n.isSettled(c.job, from) {
			continue
		}

		var taken *outcome
		taken, inEffect = c.seekIn(from, n, inEffect)
		o.restOn(taken)
		if taken.isUnknown() && !c.service.isNamed() {
			break // a failure is no lack, so the crawl before is not asked
		}
	}
	return inEffect
}

// seekIn returns what a need takes from one crawl, and the time of the capture that will then be in effect.
func (c *choice) seekIn(from crawl, n need, inEffect int64) (*outcome, int64) {
	taken := &outcome{}
	rows := c.rowsOf(from.id, n.origin+robotsPath, taken)
	for _, h := range rows {
		// A stored row promises nothing: n.InEffect already tells whether it was a failure.
		if o := c.outcomeOf(h, 0); h.time <= n.First && o.answers && !o.isDone() {
			inEffect = max(inEffect, h.time)
		}
	}

	chosen := rows
	if !c.takesAll() && c.needsSeveralBodies(rows) {
		chosen = c.deciding(rows, n, inEffect)
	}
	for _, h := range chosen {
		taken.restOn(c.outcomeOf(h, 0))
	}

	switch {
	case len(taken.lacking) > 0:
		c.questions = append(c.questions, from.begun(n.origin))
	case taken.isUnknown():
	case len(chosen) == len(rows):
		c.questions = append(c.questions, from.question(n.origin))
	default:
		c.questions = append(c.questions, n.question(from))
	}
	return taken, inEffect
}

// needsSeveralBodies reports whether storing all of some rows would take more than one record.
func (c *choice) needsSeveralBodies(rows []*indexRow) bool {
	var first *indexRow
	for _, row := range rows {
		for _, h := range c.outcomeOf(row, 0).lacking {
			switch {
			case !h.needsRecord() || h == first:
			case first == nil:
				first = h
			case !h.mayShare() || !first.mayShare() || h.digest != first.digest:
				return true
			}
		}
	}
	// Where some are stored, they were chosen from several.
	isStored := func(h *indexRow) bool { return c.outcomeOf(h, 0).isDone() }
	return first != nil && slices.ContainsFunc(rows, isStored)
}

// deciding returns the rows from the capture in effect at a need's start to its end. Unless that leaves the end
// with a fresh capture, it adds those up to the next answer, which confirms or contests it.
func (c *choice) deciding(rows []*indexRow, n need, inEffect int64) (chosen []*indexRow) {
	atEnd := inEffect
	for _, h := range rows {
		if h.time < inEffect {
			continue
		}
		if h.time > n.Last && (n.latest || atEnd >= n.Last-timeparse.Day) {
			break
		}
		chosen = append(chosen, h)
		if c.outcomeOf(h, 0).answers {
			atEnd = h.time
		}
	}
	return chosen
}

// rowsOf returns the index rows of an address, and notes in o if they may not be all.
func (c *choice) rowsOf(crawl, url string, o *outcome) []*indexRow {
	if !c.isFound(addressLookup(crawl, c.site.key, url), o) {
		return nil
	}
	return c.site.indexRows[crawlKey{crawl, urlKey(url)}]
}

func (c *choice) isFound(l lookup, o *outcome) bool {
	complete, made := c.site.lookups[crawlKey{l.crawl, l.key()}]
	switch {
	case !made:
		o.lookups = append(o.lookups, l)
	case !complete:
		o.incomplete = true
	}
	return made
}

// A hop is an index row that so many redirects have led to.
type hop struct {
	row  *indexRow
	hops int
}

func (c *choice) outcomeOf(h *indexRow, hops int) *outcome {
	if o := c.outcomes[hop{h, hops}]; o != nil {
		return o
	}
	o := &outcome{answers: c.promisesAnswer(h)}
	c.outcomes[hop{h, hops}] = o

	leads := &reference{}
	if h.hidesReference() {
		leads = c.site.references[h.id()]
	}
	if leads == nil || !c.job.Asked(h.question()) {
		o.lacking = []*indexRow{h}
	}
	if leads == nil {
		return o
	}
	if leads.digest != "" {
		c.addOriginals(h.crawl, leads.digest, o)
	}
	if h.isRedirect() {
		c.follow(h, leads, hops, o)
	}
	return o
}

func (c *choice) promisesAnswer(h *indexRow) bool {
	if h.status == http.StatusUnauthorized || h.status == http.StatusForbidden {
		return !c.service.settings.BlockedFails
	}
	return h.mayCount() && (h.status/100 != 2 || h.truncated == "" || h.truncated == truncationUnknown)
}

// follow makes a redirect's outcome that of the target's capture which is nearest in time.
func (c *choice) follow(h *indexRow, leads *reference, hops int, o *outcome) {
	target := leads.target
	if h.redirect != "" {
		target = targetOf(h.url, h.redirect)
	}
	o.answers = false
	if target == "" || hops == robotsindex.MaxHops {
		return
	}

	rows := c.rowsOf(h.crawl, target, o)
	if len(rows) == 0 {
		return
	}
	distance := func(row *indexRow) int64 { return max(row.time-h.time, h.time-row.time) }
	nearest := slices.MinFunc(rows, func(a, b *indexRow) int { return cmp.Compare(distance(a), distance(b)) })
	if distance(nearest) > robotsindex.MaxHopGap {
		return
	}

	// A 304 repeats an earlier capture.
	isRepeat := func(row *indexRow) bool { return row.time == nearest.time && row.status == http.StatusNotModified }
	repeats := slices.ContainsFunc(rows, isRepeat)
	for _, row := range rows {
		if row.time == nearest.time || repeats && row.time < nearest.time {
			next := c.outcomeOf(row, hops+1)
			o.restOn(next)
			o.answers = o.answers || next.answers
		}
	}
}

// addOriginals adds the responses from which a revisit may take its body.
func (c *choice) addOriginals(crawl, digest string, o *outcome) {
	c.isFound(lookup{crawl: crawl, site: c.site.key, digest: digest}, o)
	for key, rows := range c.site.indexRows {
		for _, h := range rows {
			if key.crawl == crawl && h.digest == digest && h.mayCount() && !c.job.Asked(h.question()) {
				o.lacking = append(o.lacking, h)
			}
		}
	}
}
