package policy

import (
	"cmp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// The signals outside robots.txt are heard before it is, and their refusals applied after. So the columns that
// describe the robots.txt capture are the same whether one of them refuses or not.

// An outsideSet is Signals that are all outside robots.txt, in one byte.
type outsideSet uint8

func packOutside(s Signals) outsideSet { return outsideSet(s / TDMRep) }
func (o outsideSet) signals() Signals  { return Signals(o) * TDMRep }

func hearTDMRep(d *dossier, path robotstxt.Path, _ string) pagemeta.Finding {
	var file pagemeta.Finding
	if rules := d.files[tdmrepFile].rules; rules != nil {
		file = rules.tdmrep.Match(string(path))
	}
	return d.page.Page.TDM(file)
}

func hearUsageHeader(d *dossier, _ robotstxt.Path, _ string) pagemeta.Finding {
	return d.page.Page.ContentUsage()
}

func hearNoAI(d *dossier, _ robotstxt.Path, agent string) pagemeta.Finding {
	return d.page.Page.NoAI(agent)
}

// fromAITxt is the source of what hearAITxt finds.
const fromAITxt pagemeta.Source = "ai.txt"

// hearAITxt gives an Allows without a text for a path that no rule of the group matches.
func hearAITxt(d *dossier, path robotstxt.Path, _ string) pagemeta.Finding {
	rules := d.files[aiTxtFile].rules
	if rules == nil || rules.aiTxt == nil {
		return pagemeta.Finding{}
	}

	found := pagemeta.Finding{Stance: pagemeta.Allows, Source: fromAITxt}
	rule := rules.aiTxt.Match(path)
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

// A testimony is what the signals outside robots.txt say of a row at one time.
type testimony struct {
	checked, refusing Signals
	// These count only the signals that the policy acts on.
	leniency
	expired bool // a file past max_age would have refused
	cause   cause
	rule    *robotstxt.Rule
}

// A leniency is what bears on on_none and require_allow_rule.
type leniency struct{ speaks, allows bool }

// hearOutside sets the judge's testimonies, from the annex if that covers the row.
func (j *judge) hearOutside(time int64, timing Timing) {
	j.then = testimony{}
	j.now = testimony{}
	if checked, quiet := j.quietly(time, timing); quiet {
		j.then.checked = checked.signals()
		return
	}

	j.particular = true
	if !j.latestOnly {
		j.testify(j.gatherAtRetrieval(time, timing), &j.then)
	}
	if j.needsLatest {
		j.testify(j.gatherAtLatest(time, timing), &j.now)
	}
}

func (j *judge) testify(d *dossier, t *testimony) {
	t.checked = d.checked()
	if d.isSilent() {
		return
	}

	path := j.normalPath()
	for _, v := range outsideVoices {
		found := v.hear(d, path, j.agent)
		if found.Refuses() {
			t.refusing |= v.bit
		}
		if j.signals&v.bit == 0 {
			continue
		}

		t.speaks = t.speaks || found.Stance != pagemeta.Silent
		t.allows = t.allows || found.Stance == pagemeta.Allows && found.Text != ""
		if found.Refuses() && t.cause == byNothing {
			t.cause = v.cause
			t.rule = &robotstxt.Rule{Text: ruleText(found), Line: int32(found.Line), Stance: robotstxt.Disallow}
		}
	}
	t.expired = j.refusesIfAgeless(d, path)
}

// ruleText is fit for a column of strings, whatever bytes the site sent.
func ruleText(found pagemeta.Finding) string { return strings.ToValidUTF8(found.Text, "\uFFFD") }

// refusesIfAgeless reports whether the row would be dropped if the files that are past max_age counted.
func (j *judge) refusesIfAgeless(d *dossier, path robotstxt.Path) bool {
	if j.maxAge == nil {
		return false
	}

	ageless := *d
	for i := range ageless.files {
		ageless.files[i].rules = cmp.Or(d.files[i].expired, d.files[i].rules)
	}
	for _, v := range outsideVoices {
		if j.signals&v.bit != 0 && v.hear(&ageless, path, j.agent).Refuses() {
			return true
		}
	}
	return false
}

// relent lifts a drop for want of a statement, if a signal outside robots.txt makes one.
func (j *judge) relent(s *shape) {
	if !j.lenient.speaks || s.cause != byNone && s.cause != byNoAllowRule {
		return
	}
	s.cause = byNothing
	if j.requireAllow && !j.lenient.allows {
		s.cause = byNoAllowRule
	}
}

// applyOutside takes a finding by robots.txt alone. A signal of robots.txt that drops the row keeps the credit.
func (j *judge) applyOutside(f *finding) {
	f.checked = packOutside(j.then.checked | j.now.checked)
	f.refusing |= j.then.refusing | j.now.refusing
	if f.cause.isSignal() {
		return
	}

	first := &j.then
	if first.cause == byNothing || j.now.cause != byNothing && j.now.cause < first.cause {
		first = &j.now
	}
	if first.cause == byNothing {
		f.expired = f.expired || j.then.expired || j.now.expired
		return
	}
	f.cause = first.cause
	f.rule = first.rule
	f.expired = false
}
