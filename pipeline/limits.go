package pipeline

import (
	"errors"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
)

func (j *Job) limits() audit.Limits {
	return audit.Limits{MaxUnknown: j.MaxUnknown, MaxStale: j.MaxStale}
}

func (j *Job) hasLimits() bool { return j.limits() != audit.Limits{} }

func checkLimits(limits audit.Limits) error {
	const message = "%s is a share from 0 to 1, such as 0.2 or 20%%"
	switch {
	case !isShareOrNil(limits.MaxUnknown):
		return errs.Usagef(message, "--max-unknown")
	case !isShareOrNil(limits.MaxStale):
		return errs.Usagef(message, "--max-stale")
	}
	return nil
}

func isShareOrNil(x *float64) bool { return x == nil || 0 <= *x && *x <= 1 }

// gateWords gives each gate's option, and what it holds against a row.
var gateWords = map[string]struct {
	option string
	fault  string
}{
	"max_unknown": {"--max-unknown", "have no evidence"},
	"max_stale":   {"--max-stale", "have stale evidence"},
}

// enforce fails with ErrCheck if the rows that a summary counts exceed a limit.
func enforce(limits audit.Limits, summary *audit.Summary, which string) error {
	s := *summary
	s.SetLimits(limits)

	var failures []error
	for _, gate := range s.Gates {
		words := gateWords[gate.Name]
		switch {
		case gate.Value == nil:
			failures = append(failures, errs.Checkf("%s cannot be checked, since the release that made this run "+
				"did not count it: run the job again with --overwrite", words.option))
		case !gate.Passed:
			failures = append(failures, errs.Checkf("%.1f%% of the %s %s, above %s %g: "+
				"get more evidence with filter fetch", 100**gate.Value, which, words.fault, words.option, gate.Limit))
		}
	}
	return errors.Join(failures...)
}
