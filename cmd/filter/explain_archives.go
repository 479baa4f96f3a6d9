package main

import "github.com/robotsieve/robotsieve/policy"

func printOriginals(p *printer, originals []policy.Original) {
	for _, original := range originals {
		p.line("Copy of     %s, as of %s", original.URL, stamp(original.At))
		switch {
		case original.Used:
			p.line("            drop: what follows is about this page")
		case !original.Keep:
			p.line("            drop: %s", original.Why)
		case original.NoEvidence:
			p.line("            no evidence, kept: %s", original.Why)
		default:
			p.line("            keep: %s", original.Why)
		}
	}
}
