package site

import (
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/policy"
)

const anotherAddress = "This entry joins several addresses, or is an archived copy. " +
	"The outcome was not traced to your site’s rules."

var deciderWords = map[string]string{
	"override":      "An entry in the collection’s own list, such as a licence or a takedown, decided.",
	"none":          "Your site stated no wish, and the policy leaves such pages out.",
	"unknown":       "Your wishes were not known, and the policy leaves such pages out.",
	"contested":     "The copies of your robots.txt from before and after this date disagree.",
	"no_allow_rule": "The policy keeps only pages that their site expressly allows.",
}

var unknownWords = map[string]string{
	"no_capture":         "No copy of your robots.txt was at hand.",
	"no_earlier_capture": "No copy of your robots.txt from that date or earlier was at hand.",
	"unreachable":        "Your robots.txt could not be fetched at the time.",
	"too_old":            "The copy of your robots.txt was too old to be used.",
	"invalid_url":        "The address could not be read as that of a web page.",
	"invalid_time":       "The date of the page is not known.",
}

// why says what decided a row whose verdict is about the site's own address.
func (r *letterRow) why() string {
	if words, found := deciderWords[r.decidedBy]; found {
		return words
	}
	if _, agent, found := strings.Cut(r.decidedBy, ":"); found {
		return "Your site refuses it by a rule that applies to " + agent + "."
	}
	if r.decidedBy != "" {
		return "Your site refuses it by " + policy.PlainWords(r.decidedBy) + "."
	}

	switch {
	case r.refusedInVain():
		return "Your site refuses it in a way that did not count under this policy."
	case r.evidence == policy.NotNeeded.String():
		return "The page is older than every kind of refusal that the policy acts on."
	case r.capturedAt.IsZero() && unknownWords[r.reason] != "":
		return unknownWords[r.reason]
	case r.reason == "no_robots_file":
		return "Your site had no robots.txt."
	}
	return "No refusal that the policy acts on was found."
}

func (r *letterRow) refusedInVain() bool {
	stances := []string{r.preference, r.contentUsage, r.contentSignal}
	return r.vendors != "" || r.otherSignals != "" || slices.Contains(stances, "disallow")
}

// caveat says how far the evidence for a row falls short, if it does.
func (r *letterRow) caveat() string {
	switch {
	case r.basis == "assumed":
		return "The page had no date, so one was assumed."
	case r.evidence == "stale":
		return "The copy is old, so a later refusal may have been missed."
	case r.evidence == "contested" && r.decidedBy != "contested":
		return "The next copy would decide otherwise."
	case !r.time.IsZero() && r.capturedAt.After(r.time):
		return "The copy is later than the page."
	}
	return ""
}

// quotesRobots reports whether the verdict's rule and line are those of the robots.txt.
func (r *letterRow) quotesRobots() bool {
	outside := r.decidedBy != "" && slices.Contains(strings.Split(r.otherSignals, ","), r.decidedBy)
	return r.line > 0 && !outside && r.decidedBy != "override"
}
