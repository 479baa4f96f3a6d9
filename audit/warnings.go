package audit

import (
	"fmt"
	"strings"

	"github.com/robotsieve/robotsieve/internal/humanize"
)

// ThinShare is the share of rows with no evidence, or with stale evidence, that passes without a warning.
const ThinShare = 0.05

func (s *Summary) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// warn gives the warnings, each of which asks for an action. What only informs belongs in the headline.
func (s *Summary) warn() {
	s.Warnings = []string{}
	if s.shareOf(s.unconsulted()) > ThinShare {
		s.warnOfUnknown()
	}

	stale := s.Coverage.Stale
	if stale != nil && s.shareOf(*stale) > ThinShare {
		s.warnf("The evidence for %s is stale: %s. %s", s.partOf(*stale), staleMeans, s.fetchAdvice())
	}

	if s.Provenance.Index.Pruned && s.Reason["no_capture"] > 0 {
		s.warnf("The index was pruned to the origins of a corpus, and has no capture for %s. "+
			"If that was another corpus, their captures were left out: add the sources again for this one.",
			s.someRows(s.Reason["no_capture"]))
	}

	s.warnOfListedShards()

	if len(s.Warnings) == 0 {
		s.Provenance.FetchCommand = ""
	}
}

// fetchAdvice ends with the command, so that it can be copied.
func (s *Summary) fetchAdvice() string {
	if len(s.Provenance.Fetch.Unasked()) == 0 {
		return "Every source has been asked: add captures of your own with filter index add, " +
			"or drop the rows without any with on_unknown in the policy."
	}
	if s.Provenance.FetchCommand == "" {
		return "Fetch the captures that this corpus lacks, and run the job again."
	}
	return "To get more evidence, run: " + s.Provenance.FetchCommand
}

var unknownReasons = []string{
	"no_capture", "no_earlier_capture", "unreachable", "too_old", "invalid_url", "invalid_time",
}

func (s *Summary) warnOfUnknown() {
	unknown := s.unconsulted()
	said := fmt.Sprintf("The wishes of the sites are unknown for %s: no capture was consulted", s.partOf(unknown))

	// Otherwise the reasons also count rows that need no evidence, or that the latest capture judged.
	explained := unknown == s.Preference["unknown"]
	if explained {
		said += " (" + s.listUnknownReasons() + ")"
	}

	var advice []string
	invalid := s.Reason["invalid_url"] + s.Reason["invalid_time"]
	if invalid > 0 {
		advice = append(advice, "Check the URL and time columns.")
	}
	if invalid < unknown || !explained {
		advice = append(advice, s.fetchAdvice())
	}
	s.warnf("%s. %s", said, strings.Join(advice, " "))
}

func (s *Summary) listUnknownReasons() string {
	var reasons []string
	for _, reason := range unknownReasons {
		if s.Reason[reason] > 0 {
			reasons = append(reasons, reason+" "+humanize.Number(s.Reason[reason]))
		}
	}
	return strings.Join(reasons, ", ")
}
