package robotsindex

import (
	"bytes"
	"context"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/storage"
)

// SiteFileCounts counts the fetches of site files, whatever their answers.
type SiteFileCounts struct {
	TDMRep int64 `json:"tdmrep"`
	AITxt  int64 `json:"ai_txt"`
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

// maxSearched bounds the bytes of keys that MayHave searches, to some tens of milliseconds.
const maxSearched = 256 << 20

// MayHave reports false only if the index has no fetch of a site file, so that nobody need look for one.
// It is cheap, but not meant to be asked for each origin.
func (x *Index) MayHave(file SiteFile) bool {
	x.readers.enter()
	defer x.readers.leave()

	budget := int64(maxSearched)
	for _, l := range x.layers {
		for partition := range l.Segments {
			if x.segmentMayHave(l, partition, file, &budget) {
				return true
			}
		}
	}
	return false
}

// segmentMayHave searches a segment that the manifest has no counts of, if that is cheap. A fault gives true,
// and is reported by the lookups that follow.
func (x *Index) segmentMayHave(l *layer, partition int, file SiteFile, budget *int64) bool {
	info := &l.Segments[partition]
	if info.SiteFiles != nil {
		return *info.SiteFiles.of(file) > 0
	}
	if storage.TraitsOf(x.folder.dir).Latent && l.segments[partition].Load() == nil {
		return true
	}

	s, err := x.segment(l, partition)
	if err != nil {
		return true
	}
	if s.keyCount() == info.Stats.Origins {
		return false
	}

	size := s.sections[entriesSection].size
	*budget -= int64(size)
	if *budget < 0 {
		return true
	}
	entries, err := s.readIn(entriesSection, 0, size)
	return err != nil || bytes.Contains(entries, []byte(file.Path()))
}

// keyCount follows from the directory, which has two buckets for each key and one more.
func (s *segment) keyCount() int64 { return int64(s.buckets / 2) }

// CountSiteFiles reads the keys of the layers that an earlier release wrote, and nothing of any other.
func (x *Index) CountSiteFiles(ctx context.Context) (total SiteFileCounts, err error) {
	x.readers.enter()
	defer x.readers.leave()

	for _, l := range x.layers {
		for partition := range l.Segments {
			counts, err := x.siteFilesIn(ctx, l, partition)
			if err != nil {
				return total, err
			}
			total.TDMRep += counts.TDMRep
			total.AITxt += counts.AITxt
		}
	}
	return total, nil
}

func (x *Index) siteFilesIn(ctx context.Context, l *layer, partition int) (counts SiteFileCounts, err error) {
	if stored := l.Segments[partition].SiteFiles; stored != nil {
		return *stored, nil
	}

	e := x.entries(ctx, l, extsort.Partition(partition, l.Bits))
	for {
		more, err := e.next()
		if !more {
			return counts, err
		}
		counts.count(e.key, e.len())
	}
}
