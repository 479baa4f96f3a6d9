package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/meter"
	"github.com/robotsieve/robotsieve/pipeline"
)

// logEvery is the time between two lines of progress where there is no terminal.
const logEvery = 10 * time.Second

type progress struct {
	*app
	verb        string
	bar         *progressbar.ProgressBar
	start, last time.Time
}

// newProgress returns what a job reports to, and what ends the display.
func (a *app) newProgress(verb string) (report func(pipeline.Progress), end func()) {
	if a.quiet {
		return nil, func() {}
	}
	p := &progress{app: a, verb: verb}
	if !a.onTerminal() {
		return p.log, func() {}
	}
	return p.draw, func() {
		if p.bar != nil {
			_ = p.bar.Clear()
		}
	}
}

func (a *app) onTerminal() bool {
	file, ok := a.stderr.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// measure goes by files where their sizes are not known.
func measure(now pipeline.Progress) (done, total int64) {
	if now.TotalBytes == 0 {
		return int64(now.Files), int64(now.TotalFiles)
	}
	return min(now.Bytes, now.TotalBytes), now.TotalBytes
}

func (p *progress) draw(now pipeline.Progress) {
	done, total := measure(now)
	if p.bar == nil {
		// One short of full keeps the bar up while the report is written.
		p.bar = progressbar.NewOptions64(total+1,
			progressbar.OptionSetWriter(p.stderr),
			progressbar.OptionSetDescription(p.verb),
			progressbar.OptionShowBytes(now.TotalBytes > 0),
			progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(true),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true),
		)
	}
	_ = p.bar.Set64(done) // a display that fails does not stop the job
}

func (p *progress) log(now pipeline.Progress) {
	done, total := measure(now)
	switch {
	case p.start.IsZero():
		p.start = time.Now()
		p.last = p.start
		size := ""
		if now.TotalBytes > 0 {
			size = ", " + humanize.Size(now.TotalBytes)
		}
		p.say("%s %s%s", p.verb, humanize.Count(now.TotalFiles, "file"), size)
	case time.Since(p.last) >= logEvery && done > 0:
		p.last = time.Now()
		spent := p.last.Sub(p.start)
		left := time.Duration(float64(spent) * float64(max(total-done, 0)) / float64(done))
		p.say("%s: %s, %d of %s, %s/s, %s left",
			p.verb, humanize.Share(done, total), now.Files, humanize.Count(now.TotalFiles, "file"),
			humanize.Size(int64(float64(now.Bytes)/spent.Seconds())), left.Round(time.Second))
	}
}

// forMeter adapts a display to the commands outside package pipeline.
func forMeter(report func(pipeline.Progress)) func(meter.Progress) {
	if report == nil {
		return nil
	}
	return func(now meter.Progress) { report(pipeline.Progress(now)) }
}
