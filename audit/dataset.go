package audit

// Run is a finished run that goes into a combined audit.
type Run struct {
	// Name is that of its dataset.
	Name string
	// Copy is the folder, below the combined audit's, with its manifest and summary.
	Copy           string
	ManifestSHA256 string
	Summary        *Summary
}

// Dataset is the runs that share a name.
type Dataset struct {
	Name  string `json:"name"`
	Rows  Rows   `json:"rows"`
	Total Tally  `json:"total"`
	// Policy is nil if its runs' policies differ, and ManifestSHA256 if it has several runs.
	Policy         *PolicyName  `json:"policy"`
	ManifestSHA256 *string      `json:"manifest_sha256"`
	Runs           []DatasetRun `json:"runs"`
}

// DatasetRun is one run of a dataset.
type DatasetRun struct {
	Copy           string     `json:"copy"`
	ManifestSHA256 string     `json:"manifest_sha256"`
	Policy         PolicyName `json:"policy"`
	Index          string     `json:"index_identity"`
	Rows           Rows       `json:"rows"`
	Origins        int64      `json:"origins"`
}

// PolicyName tells one policy from another.
type PolicyName struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

func newDataset(runs []Run) Dataset {
	sum := AddUp(runs)
	d := Dataset{Name: runs[0].Name, Rows: sum.Rows, Total: sum.Total}
	for _, run := range runs {
		s := run.Summary
		d.Runs = append(d.Runs, DatasetRun{
			Copy:           run.Copy,
			ManifestSHA256: run.ManifestSHA256,
			Policy:         PolicyName{Name: s.Provenance.Policy.Name, SHA256: policyHash(s)},
			Index:          indexIdentity(s),
			Rows:           s.Rows,
			Origins:        s.Domains.Origins,
		})
	}

	if agree(runs, policyHash) {
		d.Policy = &d.Runs[0].Policy
	}
	if len(runs) == 1 {
		d.ManifestSHA256 = &d.Runs[0].ManifestSHA256
	}
	return d
}

// groupRuns brings together the runs that have one key, in the order in which the keys first come.
func groupRuns[K comparable](runs []Run, key func(Run) K) (groups [][]Run) {
	places := map[K]int{}
	for _, run := range runs {
		place, found := places[key(run)]
		if !found {
			place = len(groups)
			places[key(run)] = place
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], run)
	}
	return groups
}

// A datasetPart is the runs of a dataset of which one account is true: they have one policy, and all or none of
// them wrote a filtered corpus.
type datasetPart struct {
	*Summary
	Name string
	Runs int64
}

func (c *Combined) parts() (parts []datasetPart) {
	type treatment struct {
		policy  string
		removed bool
	}
	treatmentOf := func(r Run) treatment { return treatment{policyHash(r.Summary), r.Summary.Removed()} }
	for _, named := range groupRuns(c.runs, func(r Run) string { return r.Name }) {
		for _, runs := range groupRuns(named, treatmentOf) {
			part := datasetPart{Summary: runs[0].Summary, Name: runs[0].Name, Runs: int64(len(runs))}
			if len(runs) > 1 {
				part.Summary = AddUp(runs)
			}
			parts = append(parts, part)
		}
	}
	return parts
}
