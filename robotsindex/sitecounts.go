package robotsindex

// SiteFileCounts counts the fetches of site files, whatever their answers.
type SiteFileCounts struct {
	TDMRep int64 `json:"tdmrep"`
	AITxt  int64 `json:"ai_txt"`
	// Partial says that layers of an earlier release, which were too large or too far away to search, are left out.
	Partial bool `json:"partial,omitempty"`
}

func (c *SiteFileCounts) of(file SiteFile) *int64 {
	if file == TDMRep {
		return &c.TDMRep
	}
	return &c.AITxt
}

// count takes the fetches of any key.
func (c *SiteFileCounts) count(key string, fetches int) {
	_, file, ok := cutSiteFile(key)
	if ok {
		*c.of(file) += int64(fetches)
	}
}

// MayHave reports false only if the index has no fetch of a site file, so that nobody need look for one.
// Only the first call costs anything.
func (x *Index) MayHave(file SiteFile) bool {
	counts, err := x.SiteFiles()
	// The lookups that follow report a fault that bears on them.
	return err != nil || counts.Partial || *counts.of(file) > 0
}

// SiteFiles takes its counts from the manifest. A segment that has none there is searched, if that is cheap.
func (x *Index) SiteFiles() (SiteFileCounts, error) { return x.siteFiles() }

func (x *Index) countSiteFiles() (total SiteFileCounts, err error) {
	defer x.endRead(beginRead(), &err)
	x.readers.enter()
	defer x.readers.leave()

	budget := int64(maxSearched)
	for _, l := range x.layers {
		for partition := range l.Segments {
			counts, err := x.siteFilesIn(l, partition, &budget)
			if err != nil {
				return total, err
			}
			total.TDMRep += counts.TDMRep
			total.AITxt += counts.AITxt
			total.Partial = total.Partial || counts.Partial
		}
	}
	return total, nil
}
