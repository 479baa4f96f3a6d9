package fetch

import (
	"context"
	"fmt"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

// estimate costs each service as if those before it found nothing.
func (d *driver) estimate(ctx context.Context, runs []*sourceRun) error {
	for _, r := range runs {
		cost, err := r.service.Estimate(ctx, r)
		if err != nil {
			return fmt.Errorf("%s: %w", r.source.name, err)
		}

		whole := SourceResult{Name: r.source.name, Origins: cost.Origins, Work: workOf(cost)}
		if !r.source.scales {
			whole = whole.times(max(d.job.Scale, 1))
		}
		d.result.add(d.withinBudget(whole))

		for _, other := range cost.Alternatives {
			d.result.Alternatives = append(d.result.Alternatives, Alternative{
				Source: r.source.name,
				Name:   other.Name,
				Flags:  other.Flags,
				Share:  other.Share,
				Work:   workOf(other.Cost),
			})
		}
	}
	return nil
}

// withinBudget returns the part of a service's work for which the services before it leave time.
func (d *driver) withinBudget(whole SourceResult) SourceResult {
	left := max(d.job.Budget.Hours()-d.result.Hours, 0)
	if d.job.Budget == 0 || whole.Hours <= left {
		return whole
	}
	d.result.BudgetEnded = true
	return whole.times(left / whole.Hours)
}

func workOf(cost provider.Cost) Work {
	return Work{Requests: cost.Requests, Bytes: cost.Bytes, Captures: cost.Captures, Hours: cost.Time.Hours()}
}

func (s SourceResult) times(factor float64) SourceResult {
	for _, count := range []*int64{&s.Origins, &s.Requests, &s.Bytes, &s.Captures} {
		*count = int64(float64(*count) * factor)
	}
	s.Hours *= factor
	return s
}
