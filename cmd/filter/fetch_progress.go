package main

import (
	"fmt"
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
	limitRunHeap(job.Workers, 0)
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
	line := fmt.Sprintf("%s: %s of %s, %.1f requests/s, %s", now.Source, humanize.Number(now.Origins),
		humanize.Count(now.TotalOrigins, "origin"), float64(now.Requests)/spent.Seconds(), humanize.Size(now.Bytes))
	if now.Origins == 0 {
		return line
	}
	left := time.Duration(float64(spent) * float64(max(now.TotalOrigins-now.Origins, 0)) / float64(now.Origins))
	return fmt.Sprintf("%s, %s left", line, left.Round(time.Second))
}
