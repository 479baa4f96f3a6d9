package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
	"github.com/robotsieve/robotsieve/sources"
)

// explainOptions holds the flags of filter explain.
type explainOptions struct {
	index, policy, run, at, origin string

	fetched time.Time // at, once it is checked
}

func (a *app) explainCommand() *cobra.Command {
	var o explainOptions
	c := &cobra.Command{
		Use:   "explain (--index DIR | --run OUT) [--at TIME] URL...",
		Short: "Show why a URL is kept or dropped, or how a site's robots.txt changed",
		Long: `Show why a URL is kept or dropped, or how a site's robots.txt changed.

With --json, several URLs give a list. In signals, one from outside robots.txt has says (disallow, allow, none
or not_checked), source, rule, line, basis, and its capture or page. An archived copy has originals.`,
		Example: `  filter explain --index idx --at 2026-11-20T08:00:00Z https://example.com/news/1
  filter explain --index idx https://example.com/a https://example.org/b
  filter explain --run out --at 2026-11-20 https://example.com/news/1
  filter explain --index idx --origin example.com`,
		Args: func(_ *cobra.Command, args []string) error { return o.check(args) },
		RunE: a.action(func(ctx context.Context, args []string) error { return a.explain(ctx, &o, args) }),
	}
	c.Flags().Var(nameFlag{&o.index}, "index", "the index's `folder`")
	c.Flags().Var(nameFlag{&o.run}, "run", "a run's `folder`: take its policy and, without --index, its evidence")
	addPolicyFlag(c, &o.policy)
	c.Flags().StringVar(&o.at, "at", "", "the `time` at which the page was fetched (default: now)")
	c.Flags().StringVar(&o.origin, "origin", "", "print the timeline of this `host` or origin instead")
	return c
}

func (o *explainOptions) check(args []string) error {
	if o.origin == "" && len(args) == 0 || o.origin != "" && len(args) != 0 {
		return errors.New("give one URL, or several, or --origin HOST")
	}
	if o.index == "" && o.run == "" {
		return errors.New("name the index with --index, or a run with --run")
	}
	if o.run != "" && o.policy != "" {
		return errors.New("--run takes the run's policy: leave out --policy, or give --index OUT/evidence instead")
	}
	if o.at == "" {
		return nil
	}

	seconds, err := timeparse.Parser{EndOfDay: true}.Parse(o.at)
	if err != nil {
		return fmt.Errorf("--at %q is not a time with one meaning: "+
			"write it as 2026-11-30 or 2026-11-30T12:00:00Z", o.at)
	}
	o.fetched = time.Unix(seconds, 0)
	return nil
}

func (a *app) explain(ctx context.Context, o *explainOptions, args []string) error {
	p, index, err := a.openForExplain(ctx, o)
	if err != nil {
		return err
	}
	defer index.Close()
	decider := policy.NewDecider(p, index)

	if o.origin != "" {
		t, err := timelineOf(ctx, decider, index, o.origin)
		return show(a, t, err, printTimeline)
	}

	fetched := o.fetched
	if o.at == "" {
		fetched = time.Unix(max(time.Now().Unix(), index.Info().Newest), 0)
		if o.run != "" {
			a.warn([]string{"This is the verdict on a page fetched now. The run went by each row's time: " +
				"give it with --at, or see the run's own verdicts with filter site."})
		}
	}
	if len(args) == 1 {
		explanation, err := decider.Explain(args[0], fetched)
		return show(a, explanation, err, printExplanation)
	}

	explanations := make([]*policy.Explanation, len(args))
	for i, url := range args {
		explanations[i], err = decider.Explain(url, fetched)
		if err != nil {
			return err
		}
	}
	return show(a, &explanations, nil, printExplanations)
}

func printExplanations(p *printer, explanations *[]*policy.Explanation) {
	for i, e := range *explanations {
		if i > 0 {
			p.line("")
		}
		printExplanation(p, e)
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func outcome(c *policy.Capture) string {
	switch {
	case c.Failure != "":
		return fmt.Sprintf("HTTP %d, a failure: %s", c.Status, c.Failure)
	case c.SHA256 == "":
		return fmt.Sprintf("HTTP %d, no file", c.Status)
	}
	return fmt.Sprintf("HTTP %d, file %s", c.Status, c.SHA256[:12])
}

func decision(e *policy.Explanation) string {
	overridden := e.DecidedBy == "override"
	switch {
	case !e.Keep:
		return "drop,"
	case e.NoEvidence && !overridden:
		return "no evidence, kept"
	}
	return "keep,"
}

func printExplanation(p *printer, e *policy.Explanation) {
	p.line("URL         %s", e.URL)
	p.line("Fetched     %s", stamp(e.At))
	p.line("Verdict     %s under the policy %s: %s", decision(e), e.Policy, e.Why)
	printOriginals(p, e.Originals)
	p.line("Preference  %s (%s)", e.Preference, e.Reason)
	p.line("Evidence    %s", e.Evidence)
	if e.Capture != nil {
		printEvidence(p, e)
	}
	printSignals(p, e.Signals)
	printFile(p, e.RobotsTxt, robotsLine(e))
	printCaptures(p, e)
}

func printEvidence(p *printer, e *policy.Explanation) {
	c := e.Capture
	certainty := cmp.Or(e.Certainty, "not known")
	p.line("Capture     %s, HTTP %d; basis %s, certainty %s", stamp(c.Time), c.Status, e.Basis, certainty)
	if e.Origin != "" {
		p.line("Fallback    %s", e.Origin)
	}
	printChain(p, c.Chain)
	if c.SHA256 != "" {
		p.line("SHA-256     %s", c.SHA256)
	}
	if len(c.Notes) > 0 {
		p.line("Notes       %s", strings.Join(c.Notes, ", "))
	}
}

// robotsLine is the verdict's line, unless that is one of another file.
func robotsLine(e *policy.Explanation) int {
	if slices.Contains(strings.Split(e.OtherSignals, ","), e.DecidedBy) && e.DecidedBy != "" {
		return 0
	}
	return e.Line
}

func printChain(p *printer, chain []policy.Hop) {
	for i, hop := range chain {
		label := "Redirect"
		if i == 0 {
			label = "Source"
		}
		if hop.Source == "" {
			p.line("%-11s %s, which was not captured", label, hop.URL)
			continue
		}
		p.line("%-11s %s, HTTP %d at %s", label, hop.URL, hop.Status, stamp(hop.Time))
		p.line("            from %s", describeSource(hop))
	}
}

// describeSource gives no place in a source that has none, such as a service.
func describeSource(hop policy.Hop) string {
	place := sources.PlaceName(hop.Source)
	if place == "file" && hop.Place == 0 {
		return hop.Source
	}
	return fmt.Sprintf("%s, %s %d", hop.Source, place, hop.Place)
}

func printSignals(p *printer, readings []policy.Reading) {
	p.line("")
	p.line("Signals (* the policy acts on it)")
	for _, r := range readings {
		mark := " "
		if r.Acts {
			mark = "*"
		}
		p.line("  %s %-38s %-9s %s", mark, r.Signal, strings.ReplaceAll(r.Says, "_", " "), statement(&r))
		printOutsideEvidence(p, &r)
	}
}

// statement gives a reading's rule, and where it stands.
func statement(r *policy.Reading) string {
	rule := humanize.Cut(r.Rule, 200)
	switch {
	case r.Rule == "":
		return ""
	case r.Source == "":
		return fmt.Sprintf("line %d: %s", r.Line, rule)
	case r.Line == 0:
		return r.Source + ": " + rule
	}
	return fmt.Sprintf("%s, line %d: %s", r.Source, r.Line, rule)
}

// printOutsideEvidence says what the reading of a signal outside robots.txt rests on.
func printOutsideEvidence(p *printer, r *policy.Reading) {
	if c := r.Capture; c != nil {
		p.line("      %s at %s: %s; basis %s", c.Chain[0].URL, stamp(c.Time), outcome(c), r.Basis)
		if last := c.Chain[len(c.Chain)-1]; len(c.Chain) > 1 {
			p.line("        by way of %s", last.URL)
		}
		p.line("        from %s", describeSource(c.Chain[len(c.Chain)-1]))
	}
	if r.Page != nil {
		p.line("      the page at %s; basis %s", stamp(r.Page.Time), r.Basis)
		p.line("        from %s", describeSource(*r.Page))
	}
	if r.Lacking != "" {
		p.line("      not checked: %s", r.Lacking)
	}
}

// shown is how many lines or captures are printed on each side of the one that matters. JSON has them all.
const shown = 150

func printFile(p *printer, text string, deciding int) {
	if text == "" {
		return
	}
	p.line("")
	p.line("robots.txt")
	hidden := 0
	for number, line := range robotstxt.Lines(text) {
		mark := " "
		if number == deciding {
			mark = ">"
		}
		if max(number-deciding, deciding-number) <= shown {
			p.line("%s %5d  %s", mark, number, humanize.Cut(line, 500))
		} else {
			hidden++
		}
	}
	if hidden > 0 {
		p.line("  (%s more: --json has the whole file)", humanize.Count(hidden, "line"))
	}
}

func printCaptures(p *printer, e *policy.Explanation) {
	if len(e.Captures) == 0 {
		return
	}
	p.line("")
	p.line("Captures of this origin (%d)", len(e.Captures))
	middle, _ := slices.BinarySearchFunc(e.Captures, e.At, func(c policy.Capture, at time.Time) int {
		return c.Time.Compare(at)
	})
	for i := max(middle-shown, 0); i < min(middle+shown, len(e.Captures)); i++ {
		c := &e.Captures[i]
		mark := " "
		if c.Used {
			mark = ">"
		}
		via := ""
		if len(c.Chain) > 1 {
			via = ", by way of " + c.Chain[len(c.Chain)-1].URL
		}
		p.line("%s %s  %s%s", mark, stamp(c.Time), outcome(c), via)
	}
}

type timeline struct {
	Site    string          `json:"site"`
	Periods []policy.Period `json:"timeline"`
	// Subdomains is nil if the site was given as an origin.
	Subdomains     []string `json:"subdomains,omitzero"`
	MoreSubdomains bool     `json:"more_subdomains,omitempty"`
}

const maxSubdomains = 200

func timelineOf(
	ctx context.Context, decider *policy.Decider, index *robotsindex.Index, site string,
) (*timeline, error) {
	periods, err := decider.Timeline(site)
	if err != nil {
		return nil, err
	}

	t := &timeline{Site: site, Periods: periods}
	if strings.Contains(site, "://") {
		return t, nil
	}

	origin, _, _ := weburl.Split("https://" + strings.TrimSpace(site)) // Timeline has checked it
	t.Subdomains, t.MoreSubdomains, err = index.Subdomains(ctx, weburl.Host(origin), maxSubdomains)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func printSubdomains(p *printer, t *timeline) {
	if len(t.Subdomains) == 0 {
		return
	}

	p.line("")
	p.line("Subdomains in the index, each with its own robots.txt")
	for _, host := range t.Subdomains {
		p.line("  %s", host)
	}
	if t.MoreSubdomains {
		p.line("  (and more: filter index export lists every capture)")
	}
}

func printTimeline(p *printer, t *timeline) {
	if len(t.Periods) == 0 {
		p.line("The index has no capture of %s.", t.Site)
	}
	for i, period := range t.Periods {
		if i == 0 || period.Origin != t.Periods[i-1].Origin {
			p.line("%s", period.Origin)
		}
		p.line("  %s  %s", stamp(period.Time), outcome(&period.Capture))
		if period.Captures > 1 {
			p.line("      the same in %d captures, until %s", period.Captures, stamp(period.Last))
		}
		if period.Home != nil {
			p.line("      for /: %s", spellSignals(period.Home))
		}
		printChanges(p, "-", period.Removed)
		printChanges(p, "+", period.Added)
	}
	printSubdomains(p, t)
}

// spellSignals gives the preference and each signal's column in one line.
func spellSignals(r *policy.Ruling) string {
	parts := []string{"token " + r.Preference}
	for _, signal := range policy.AllSignals() {
		if signal.Field != nil {
			parts = append(parts, signal.Label+" "+cmp.Or(*signal.Field(r), "none"))
		}
	}
	return strings.Join(parts, ", ")
}

func printChanges(p *printer, sign string, lines []string) {
	const few = 20
	for _, line := range lines[:min(len(lines), few)] {
		p.line("      %s %s", sign, humanize.Cut(line, 200))
	}
	if len(lines) > few {
		p.line("      %s (%s more)", sign, humanize.Count(len(lines)-few, "line"))
	}
}
