package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch"
	"github.com/robotsieve/robotsieve/internal/fetchjob"
	"github.com/robotsieve/robotsieve/internal/humanize"
)

// clearLine goes to the start of a terminal's line, and empties it.
const clearLine = "\r\x1b[K"

// fetchProgress shows one service after another.
type fetchProgress struct {
	*app
	terminal    bool
	endReading  func()
	source      string
	start, last time.Time
}

// watchFetch shows a job's progress, and returns what ends the display.
func (a *app) watchFetch(job *fetchjob.Job) (end func()) {
	limitHeapByWorkers(job.Workers)
	if a.quiet {
		return func() {}
	}
	p := &fetchProgress{app: a, terminal: a.onTerminal()}
	report, endReading := a.newProgress("Reading")
	job.OnRead = forMeter(report)
	p.endReading = endReading
	job.OnProgress = p.report
	return p.clear
}

func (p *fetchProgress) clear() {
	if p.source == "" {
		p.endReading()
	} else if p.terminal {
		_, _ = fmt.Fprint(p.stderr, clearLine) // a display that fails does not stop the job
	}
}

func (p *fetchProgress) report(now fetch.Progress) {
	switch {
	case now.Source != p.source:
		p.clear()
		p.source = now.Source
		p.start = time.Now()
		p.last = p.start
		p.say("Asking %s", now.Source)
	case p.terminal:
		_, _ = fmt.Fprint(p.stderr, clearLine, describeProgress(now, time.Since(p.start)))
	case time.Since(p.last) >= logEvery:
		p.last = time.Now()
		p.say("%s", describeProgress(now, time.Since(p.start)))
	}
}

func describeProgress(now fetch.Progress, spent time.Duration) string {
	var parts []string
	if now.TotalRows > 0 {
		parts = append(parts, humanize.Share(min(now.Rows, now.TotalRows), now.TotalRows)+" of rows settled")
	}
	if now.Crawl != "" {
		parts = append(parts, now.Crawl)
	}
	rate := float64(now.Requests) / spent.Seconds()
	parts = append(parts, fmt.Sprintf("%.1f requests/s", rate), humanize.Size(now.Bytes))

	left, known := timeLeft(now, spent)
	switch {
	case now.BudgetLeft > 0 && (!known || now.BudgetLeft < left):
		parts = append(parts, roundTime(now.BudgetLeft)+" of the budget left")
	case known:
		parts = append(parts, "about "+roundTime(left)+" left")
	}
	return now.Source + ": " + strings.Join(parts, ", ")
}

// timeLeft goes by requests, or else by origins. Rows would mislead, since the first requests settle the most.
// It is not known before any work is done, nor once the work has outgrown what was expected.
func timeLeft(now fetch.Progress, spent time.Duration) (left time.Duration, known bool) {
	done, total := now.Requests, now.TotalRequests
	if total == 0 {
		done, total = now.Origins, now.TotalOrigins
	}
	if done == 0 || done >= total {
		return 0, false
	}
	return time.Duration(float64(spent) * float64(total-done) / float64(done)), true
}

// roundTime leaves out the seconds of a long time.
func roundTime(d time.Duration) string {
	if d < 10*time.Minute {
		return max(d.Round(time.Second), time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
