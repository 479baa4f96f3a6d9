package demand

import (
	"slices"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/policy"
)

// Policy is what a plan needs to know of one policy, or of several.
type Policy interface {
	Needs() policy.Needs
	NeedsTime() bool
	Originals(page policy.TimedURL) []policy.TimedURL
}

// Policies asks for the evidence that any of them needs. There is at least one, and all have the same as_of.
type Policies []*policy.Policy

// Needs joins the needs of all.
func (ps Policies) Needs() policy.Needs {
	all := ps[0].Needs()
	all.Twins = slices.Clone(all.Twins)
	for _, p := range ps[1:] {
		one := p.Needs()
		if one.AtRetrieval && (!all.AtRetrieval || one.Horizon < all.Horizon) {
			all.Horizon = one.Horizon
		}
		all.AtRetrieval = all.AtRetrieval || one.AtRetrieval
		all.AtLatest = all.AtLatest || one.AtLatest
		all.MaxAge = min(all.MaxAge, one.MaxAge)
		all.BlockedFails = all.BlockedFails || one.BlockedFails
		all.Wildcard = all.Wildcard || one.Wildcard
		all.Originals = all.Originals || one.Originals
		all.TDMRep = all.TDMRep || one.TDMRep
		all.AITxt = all.AITxt || one.AITxt
		all.Twins = addTwins(all.Twins, one.Twins)
	}
	return all
}

func addTwins(twins, more []policy.Twin) []policy.Twin {
	for _, twin := range more {
		if !slices.Contains(twins, twin) {
			twins = append(twins, twin)
		}
	}
	return twins
}

// NeedsTime reports whether any needs the rows' times.
func (ps Policies) NeedsTime() bool { return slices.ContainsFunc(ps, (*policy.Policy).NeedsTime) }

// Originals returns the pages that an archived copy is also judged as, if any policy does that.
func (ps Policies) Originals(page policy.TimedURL) []policy.TimedURL {
	for _, p := range ps {
		if originals := p.Originals(page); len(originals) > 0 {
			return originals
		}
	}
	return nil
}

// needs are the policy's, without a horizon if all history is wanted.
func (o *Options) needs() policy.Needs {
	needs := o.Policy.Needs()
	if o.AllHistory {
		needs.Horizon = provider.Never
	}
	return needs
}
