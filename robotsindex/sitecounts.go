package robotsindex

import (
	"bytes"

	"github.com/robotsieve/robotsieve/storage"
)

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

// maxSearched bounds the bytes of keys that are searched for site files, to some tens of milliseconds.
const maxSearched = 256 << 20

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

// siteFilesIn takes the bytes that it searches off the budget.
func (x *Index) siteFilesIn(l *layer, partition int, budget *int64) (SiteFileCounts, error) {
	info := &l.Segments[partition]
	if info.SiteFiles != nil {
		return *info.SiteFiles, nil
	}
	if storage.TraitsOf(x.folder.dir).Latent && l.segments[partition].Load() == nil {
		return SiteFileCounts{Partial: true}, nil
	}

	s, err := x.segment(l, partition)
	if err != nil || s.keyCount() == info.Stats.Origins {
		return SiteFileCounts{}, err
	}
	*budget -= int64(s.sections[entriesSection].size)
	if *budget < 0 {
		return SiteFileCounts{Partial: true}, nil
	}
	return s.searchSiteFiles()
}

// keyCount follows from the directory, which has two buckets for each key and one more.
func (s *segment) keyCount() int64 { return int64(s.buckets / 2) }

func (s *segment) searchSiteFiles() (counts SiteFileCounts, err error) {
	rest, err := s.readIn(entriesSection, 0, s.sections[entriesSection].size)
	if err != nil {
		return counts, err
	}
	if !bytes.Contains(rest, []byte(TDMRep.Path())) && !bytes.Contains(rest, []byte(AITxt.Path())) {
		return counts, nil
	}

	var e entry
	for len(rest) > 0 {
		size := cutEntry(rest, &e)
		if size == 0 {
			return counts, s.malformed()
		}
		counts.count(e.key, e.len())
		rest = rest[size:]
	}
	return counts, nil
}
