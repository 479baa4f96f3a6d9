package policy

// Needs says which captures a policy's verdicts rest on. Times and ages are in seconds.
type Needs struct {
	// AtRetrieval and AtLatest say at which times a row is judged. Under "either" both are set.
	AtRetrieval, AtLatest bool
	// AsOf is the time of AtLatest, or 0 for that of the newest capture.
	AsOf int64
	// Horizon is the first second at which a robots.txt could refuse by a signal of the policy, or math.MinInt64.
	// An older row needs no capture from its own time.
	Horizon int64
	// MaxAge is the age past which a capture does not count, or math.MaxInt64.
	MaxAge int64
	// BlockedFails is for robotsindex.Index.NewHistory, and Wildcard for robotsindex.History.Extract.
	BlockedFails, Wildcard bool
	// Twins are those that the policy falls back on, in the order in which it tries them.
	Twins []Twin
	// Originals is set if an archived copy is also judged as the page that it is a copy of.
	Originals bool
	// URLs is set if a verdict may rest on the URL itself, and not only on the evidence about it.
	URLs bool
	// TDMRep and AITxt say that the policy acts on /.well-known/tdmrep.json and on /ai.txt.
	TDMRep, AITxt bool
}

// Needs tells a program that gathers evidence what to gather.
func (p *Policy) Needs() Needs {
	needs := Needs{
		AtRetrieval:  p.atRetrieval,
		AtLatest:     p.atLatest,
		Horizon:      p.horizon,
		MaxAge:       p.limits[maxAgeLimit],
		BlockedFails: p.blockedFails,
		Wildcard:     p.needsWildcard(),
		Twins:        p.twins,
		Originals:    p.unwrapArchives,
		URLs:         p.overrides != nil,
		TDMRep:       p.signals&TDMRep != 0,
		AITxt:        p.signals&AITxt != 0,
	}
	if p.asOf != nil {
		needs.AsOf = *p.asOf
	}
	return needs
}
