package policy

import (
	"fmt"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// Period is a stretch of captures of one origin that all came to the same.
type Period struct {
	Origin string `json:"origin"`
	// Capture is the first of them.
	Capture
	Last     time.Time `json:"last_captured_at"`
	Captures int       `json:"captures"`
	// Home is the ruling on the path "/" by this capture alone. A failure has none.
	Home *Ruling `json:"home,omitempty"`
	// Added and Removed are the lines that differ from the file before, comments and blank lines aside.
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// Timeline tells how a site's robots.txt changed. A bare host stands for its
// http and https origins, with and without www.
func (d *Decider) Timeline(site string) ([]Period, error) {
	bare := !strings.Contains(site, "://")
	url := site
	if bare {
		url = "https://" + strings.TrimSpace(site)
	}
	origin, _, ok := weburl.Split(url)
	if !ok {
		return nil, fmt.Errorf("%q is neither a host nor an http or https origin", site)
	}

	history := d.index.NewHistory(d.policy.blockedFails)
	defer history.Release()
	periods := []Period{}
	for twin := range TwinCount {
		if twin == NoTwin || bare {
			periods = d.newEvaluation(history, TimedURL{URL: twin.Of(origin) + "/"}).appendPeriods(periods)
		}
	}
	return periods, history.Err()
}

func (v *evaluation) appendPeriods(periods []Period) []Period {
	history := v.evidence.history
	v.evidence.Has(Address{})
	var before []string
	captures := history.All()
	for i, c := range captures {
		// Most captures repeat the one before, which is plain without reading and hashing the file.
		if i > 0 && repeats(&c, &captures[i-1]) {
			periods[len(periods)-1].extend(c.Time)
			continue
		}

		// Two layers of the index may each hold the same file.
		capture, body := describe(history, &c)
		if i > 0 && periods[len(periods)-1].continuesWith(&capture) {
			periods[len(periods)-1].extend(c.Time)
			continue
		}

		period := Period{
			Origin:   v.row.Origin,
			Capture:  capture,
			Last:     capture.Time,
			Captures: 1,
		}
		if capture.Failure == "" {
			lines := statements(body)
			period.Home = v.rulingBy(&c)
			period.Added = without(lines, before)
			period.Removed = without(before, lines)
			before = lines
		}
		periods = append(periods, period)
	}
	return periods
}

func repeats(c, before *robotsindex.Capture) bool {
	return c.SameFile(before) && c.Status == before.Status && c.Failure() == before.Failure()
}

func (p *Period) extend(seconds int64) {
	p.Last = time.Unix(seconds, 0).UTC()
	p.Captures++
}

func (p *Period) continuesWith(c *Capture) bool {
	return p.Outcome == c.Outcome && p.SHA256 == c.SHA256 && p.Status == c.Status
}

// rulingBy decides the row's path by one capture alone.
func (v *evaluation) rulingBy(c *robotsindex.Capture) *Ruling {
	var r Result
	only := choice{fetch: v.evidence.keep(c), basis: onLatest}
	v.evaluator.byCapture(&only, c.Time, &outsideResult{}, &r)
	r.basis = onRetrieval
	r.grade = NoEvidence
	return new(v.evaluator.policy.Ruling(&r.Decision))
}

func statements(body []byte) (lines []string) {
	for _, line := range robotstxt.Lines(string(body)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// without takes out of lines one occurrence of each of others.
func without(lines, others []string) (rest []string) {
	counts := map[string]int{}
	for _, line := range others {
		counts[line]++
	}
	for _, line := range lines {
		counts[line]--
		if counts[line] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}
