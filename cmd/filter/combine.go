package main

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/combine"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/storage"
)

// combineHeap leaves room below 512 MiB for what is not heap.
const combineHeap = 384 << 20

func (a *app) combine(ctx context.Context, job combine.Job, args []string) error {
	limitHeap(combineHeap)
	job.Store = a.store
	for _, arg := range args {
		job.Runs = append(job.Runs, parseSource(arg))
	}
	result, err := combine.Run(ctx, job)
	if err != nil {
		return err
	}

	a.warn(result.Warnings)
	fields, err := result.Audit.Fields()
	if err != nil {
		return err
	}
	fields["manifest_sha256"] = json.RawMessage(`"` + result.ManifestSHA256 + `"`)
	return show(a, &fields, nil, func(p *printer, _ *map[string]json.RawMessage) {
		printCombined(p, result.Audit)
		printPlaces(p, job.Out, result.ManifestSHA256)
	})
}

// parseSource reads [NAME=]OUT. A name has no slash, so that a path may hold an equals sign.
func parseSource(arg string) combine.Source {
	name, dir, named := strings.Cut(arg, "=")
	if named && !strings.Contains(name, "/") {
		return combine.Source{Name: strings.TrimSpace(name), Dir: dir}
	}
	return combine.Source{Name: strings.TrimSuffix(storage.Public(arg), "/"), Dir: arg}
}

func printCombined(p *printer, c *audit.Combined) {
	for _, sentence := range c.Headline() {
		p.line("%s", sentence)
	}

	const layout = "%5s %16s %16s %7s  %s"
	p.line("")
	p.line(layout, "runs", "rows", "dropped", "share", "dataset (policy)")
	for _, d := range c.Datasets {
		policy := "policies differ"
		if d.Policy != nil {
			policy = d.Policy.Name
		}
		p.line(layout, humanize.Number(int64(len(d.Runs))), humanize.Number(d.Total.Rows),
			humanize.Number(d.Total.Dropped), humanize.Share(d.Total.Dropped, d.Total.Rows), d.Name+" ("+policy+")")
	}
	p.line("")
}
