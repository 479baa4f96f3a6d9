package policy

// This file reads the signals outside robots.txt. Their refusals are applied after those of robots.txt, so the
// columns that describe its capture are the same whether one of them refuses or not.

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// siteFiles are the files beside robots.txt that a signal reads.
var siteFiles = [...]robotsindex.SiteFile{robotsindex.TDMRep, robotsindex.AITxt}

// afterAll is later than any capture.
const afterAll = 1 << 40

// holdings says which kinds of evidence outside robots.txt an index may have.
type holdings struct {
	files [robotsindex.SiteFileCount]bool
	pages bool
	any   bool
}

func holdingsOf(index *robotsindex.Index) holdings {
	h := holdings{pages: index.HasPages()}
	h.any = h.pages
	for _, file := range siteFiles {
		h.files[file] = index.MayHave(file)
		h.any = h.any || h.files[file]
	}
	return h
}

// SiteRules is what a policy reads in a tdmrep.json or an ai.txt. It is safe for concurrent use.
type SiteRules struct {
	tdmrep pagemeta.TDMRep
	aiTxt  *robotstxt.RuleSet // nil if the file has no group for the agent or for all
}

// SiteRulesOf should not fail on a capture, since to the index a body that does not parse is no file.
func (p *Policy) SiteRulesOf(file robotsindex.SiteFile, body []byte) (*SiteRules, error) {
	body = robotstxt.Clip(body)
	if file == robotsindex.AITxt {
		return &SiteRules{aiTxt: robotstxt.Parse(body).CrawlRules(cmp.Or(p.agent, robotstxt.Wildcard))}, nil
	}
	tdmrep, err := pagemeta.ParseTDMRep(body)
	return &SiteRules{tdmrep: tdmrep}, err
}

// pageEvidence is the evidence outside robots.txt for one row at one time.
type pageEvidence struct {
	files [robotsindex.SiteFileCount]choice
	// rules are nil where the site has no such file. Expired are those of the first that was passed over for its age.
	rules, expired [robotsindex.SiteFileCount]*SiteRules
	page           pagemeta.Page
	// checked is the signals of which at least one source was seen.
	checked Signals
	hasPage bool
	// pageSpeaks is set unless page is empty.
	pageSpeaks bool
	// stored is where page came from, if isStored.
	stored   robotsindex.Page
	isStored bool
}

// gatherAtRetrieval takes the row's own page, or else the fetch of its URL that is nearest to its time.
func (e *Evaluator) gatherAtRetrieval(row *Row, into *pageEvidence) {
	if row.Page != nil {
		e.readPage(row, row.Page, into)
	}
	if !row.Time.Known || row.Origin == "" {
		return
	}

	if row.Page == nil && e.holds.pages {
		into.isStored = e.evidence.NearestPage(row.Time.Seconds, &into.stored)
	}
	if into.isStored {
		e.readPage(row, &into.stored, into)
	}
	e.gatherFiles(row.Time.Seconds, row.Time.basis(), into)
}

// OutsideAsOf is AsOf for the evidence outside robots.txt. Without as_of that may be newer than any robots.txt.
func (p *Policy) OutsideAsOf() int64 {
	if p.asOf != nil {
		return *p.asOf
	}
	return afterAll
}

// gatherAtLatest takes the newest fetch of the URL, which may be the row's own.
func (e *Evaluator) gatherAtLatest(row *Row, into *pageEvidence) {
	until := e.policy.OutsideAsOf()
	if row.Origin != "" && e.holds.pages {
		found := e.evidence.NewestPage(until, &into.stored)
		into.isStored = found && (row.Page == nil || row.Time.Known && into.stored.Time > row.Time.Seconds)
	}
	if into.isStored {
		e.readPage(row, &into.stored, into)
	} else if row.Page != nil {
		e.readPage(row, row.Page, into)
	}

	if row.Origin != "" {
		e.gatherFiles(until, onLatest, into)
	}
}

func (e *Evaluator) readPage(row *Row, fetch *robotsindex.Page, into *pageEvidence) {
	into.hasPage = true
	into.checked |= pageSignals
	if fetch.Says == "" {
		return
	}

	page, _, err := pagemeta.Decode([]byte(fetch.Says))
	if err != nil {
		e.fault = fmt.Errorf("the index's page %s%s: %w", row.Origin, row.Path, err)
	}
	into.page = page
	into.pageSpeaks = !page.IsZero()
}

func (e *Evaluator) gatherFiles(time int64, b basis, into *pageEvidence) {
	for _, file := range siteFiles {
		if !e.holds.files[file] {
			continue
		}

		c := e.choose(file, time, b)
		into.files[file] = c
		if c.basis != noBasis {
			into.checked |= fileSignals[file]
			into.rules[file] = e.siteRules(&c)
		}
		for i := range e.expired {
			into.expired[file] = cmp.Or(into.expired[file], e.siteRules(&e.expired[i]))
		}
	}
}

func (e *Evaluator) siteRules(c *choice) *SiteRules {
	if !c.fetch.Answer.HasFile {
		return nil
	}
	return e.evidence.SiteRules(c.address, c.fetch)
}

// isSilent reports whether no signal can speak, whatever the path.
func (v *pageEvidence) isSilent() bool {
	for _, file := range siteFiles {
		if v.rules[file] != nil || v.expired[file] != nil {
			return false
		}
	}
	return !v.pageSpeaks
}

// outsideSources is what a signal outside robots.txt reads.
type outsideSources struct {
	rules [robotsindex.SiteFileCount]*SiteRules
	page  pagemeta.Page
	path  robotstxt.Path
	agent string
}

func (e *Evaluator) sourcesOf(row *Row, v *pageEvidence) *outsideSources {
	return &outsideSources{rules: v.rules, page: v.page, path: robotstxt.NewPath(row.Path), agent: e.policy.agent}
}

func readTDMRep(s *outsideSources) pagemeta.Finding {
	var file pagemeta.Finding
	if rules := s.rules[robotsindex.TDMRep]; rules != nil {
		file = rules.tdmrep.Match(string(s.path))
	}
	return s.page.TDM(file)
}

func readUsageHeader(s *outsideSources) pagemeta.Finding { return s.page.ContentUsage() }

func readNoAI(s *outsideSources) pagemeta.Finding { return s.page.NoAI(s.agent) }

// fromAITxt is the source of what readAITxt finds.
const fromAITxt pagemeta.Source = "ai.txt"

// readAITxt gives an Allows without a text for a path that no rule of the group matches.
func readAITxt(s *outsideSources) pagemeta.Finding {
	rules := s.rules[robotsindex.AITxt]
	if rules == nil || rules.aiTxt == nil {
		return pagemeta.Finding{}
	}

	found := pagemeta.Finding{Stance: pagemeta.Allows, Source: fromAITxt}
	rule := rules.aiTxt.Match(s.path)
	if rule == nil {
		return found
	}
	found.Text = rule.Text
	found.Line = int(rule.Line)
	if rule.Stance == robotstxt.Disallow {
		found.Stance = pagemeta.Refuses
	}
	return found
}

// An outsideResult is what the signals outside robots.txt say of a row at one time.
type outsideResult struct {
	checked, refusing Signals

	// The rest count only the signals that the policy acts on.
	speaks, allows bool
	expired        bool // a file past max_age would have refused
	// drops is set if one refuses. The first that does gives the other fields.
	drops  bool
	signal uint8
	line   int32
	rule   string
}

func (e *Evaluator) readOutside(row *Row, then, now *outsideResult) {
	if e.policy.atRetrieval {
		e.gathered = pageEvidence{}
		e.gatherAtRetrieval(row, &e.gathered)
		e.readSignals(row, &e.gathered, then)
	}
	if e.policy.atLatest {
		e.gathered = pageEvidence{}
		e.gatherAtLatest(row, &e.gathered)
		e.readSignals(row, &e.gathered, now)
	}
}

func (e *Evaluator) readSignals(row *Row, v *pageEvidence, r *outsideResult) {
	r.checked = v.checked
	if v.isSilent() {
		return
	}

	sources := e.sourcesOf(row, v)
	e.policy.readSources(sources, r)
	if e.policy.maxAge == nil {
		return
	}

	var ageless outsideResult
	for _, file := range siteFiles {
		sources.rules[file] = cmp.Or(v.expired[file], v.rules[file])
	}
	e.policy.readSources(sources, &ageless)
	r.expired = ageless.drops
}

func (p *Policy) readSources(sources *outsideSources, r *outsideResult) {
	for i := range signalTable {
		if !signalTable[i].Outside {
			continue
		}
		bit := Signals(1) << i
		found := signalTable[i].read(sources)
		if found.Refuses() {
			r.refusing |= bit
		}
		if p.signals&bit == 0 {
			continue
		}

		r.speaks = r.speaks || found.Stance != pagemeta.Silent
		r.allows = r.allows || found.Stance == pagemeta.Allows && found.Text != ""
		if found.Refuses() && !r.drops {
			r.drops = true
			r.signal = uint8(i)
			r.rule = ruleText(found)
			r.line = int32(found.Line)
		}
	}
}

// ruleText is fit for a column of strings, whatever bytes the site sent.
func ruleText(found pagemeta.Finding) string { return strings.ToValidUTF8(found.Text, "\uFFFD") }

// applyOutside takes a result by robots.txt alone. A signal of robots.txt that drops the row keeps the credit.
func applyOutside(then, now *outsideResult, r *Result) {
	r.checked = then.checked | now.checked
	r.refusing |= then.refusing | now.refusing
	if r.cause.isRefusal() {
		return
	}

	first := then
	if !then.drops || now.drops && now.signal < then.signal {
		first = now
	}
	if !first.drops {
		r.expired = r.expired || then.expired || now.expired
		return
	}
	r.cause = bySignal
	r.signal = first.signal
	r.rule = first.rule
	r.line = first.line
	r.expired = false
}
