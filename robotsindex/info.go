package robotsindex

import (
	"fmt"

	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// Stats counts fetches by their own answer, before redirects and revisits are resolved.
type Stats struct {
	Captures  int64 `json:"captures"`
	Files     int64 `json:"files"`
	NoFile    int64 `json:"no_file"`
	Redirects int64 `json:"redirects"`
	Revisits  int64 `json:"revisits"`
	Failures  int64 `json:"failures"`
	// Origins counts an origin once in each layer, and Bodies a body once in each segment.
	Origins int64 `json:"origins"`
	Bodies  int64 `json:"bodies"`
	// Oldest and Newest are in seconds since 1970.
	Oldest int64 `json:"oldest_unix"`
	Newest int64 `json:"newest_unix"`
}

func (s *Stats) count(fetch storedFetch) {
	one := Stats{Captures: 1, Oldest: fetch.time(), Newest: fetch.time()}
	switch fetch.typ() {
	case typeFile:
		if fetch.notes()&binaryNote != 0 {
			one.Failures++
		} else {
			one.Files++
		}
	case typeNoFile:
		one.NoFile++
	case typeRedirect:
		one.Redirects++
	case typeRevisit:
		one.Revisits++
	case typeFailure:
		one.Failures++
	case typeOriginal, typePage, typeObsolete, typeSilent, typeBody:
		return
	}
	s.add(&one)
}

func (s *Stats) add(o *Stats) {
	if s.Captures == 0 {
		s.Oldest = o.Oldest
		s.Newest = o.Newest
	} else if o.Captures > 0 {
		s.Oldest = min(s.Oldest, o.Oldest)
		s.Newest = max(s.Newest, o.Newest)
	}
	s.Captures += o.Captures
	s.Files += o.Files
	s.NoFile += o.NoFile
	s.Redirects += o.Redirects
	s.Revisits += o.Revisits
	s.Failures += o.Failures
	s.Origins += o.Origins
	s.Bodies += o.Bodies
}

// Info describes an index.
type Info struct {
	// Identity depends on the captures and pages alone: not on their order, their sources' names or compaction.
	Identity string `json:"identity"`
	Format   int    `json:"format"`
	Stats
	First    string `json:"first_capture"`
	Last     string `json:"last_capture"`
	Sources  int    `json:"sources"`
	Skipped  int64  `json:"skipped"`
	Layers   int    `json:"layers"`
	Segments int    `json:"segments"`
	Bytes    int64  `json:"bytes"`
	// OlderLayers counts the layers whose bodies an earlier release read. Lookups read them again, until Compact.
	OlderLayers int `json:"older_layers,omitempty"`
	// Pruned is set if a source was read for some sites only.
	Pruned bool `json:"pruned,omitempty"`
	// NotesLicenses is always true: every body is searched for a License line. Reports of earlier releases may lack it.
	NotesLicenses bool `json:"notes_licenses"`
	// Pages is zero unless a source was read for its pages.
	Pages PageInfo `json:"pages,omitzero"`
}

// PageInfo describes an index's evidence from the headers and meta tags of pages.
type PageInfo struct {
	// Read counts fetches of pages, and Stored those of them that say something.
	Read   int64 `json:"read"`
	Stored int64 `json:"stored"`
	// WithoutURL counts the silent ones that format 2 kept by origin alone. They check no row.
	WithoutURL int64  `json:"without_url,omitempty"`
	First      string `json:"first"`
	Last       string `json:"last"`
}

// Info reads nothing more than Open did.
func (x *Index) Info() Info {
	info := Info{Format: x.format, Layers: len(x.layers), OlderLayers: x.outdatedLayers(), NotesLicenses: true}
	var pages pageStats
	var total tally
	for _, l := range x.layers {
		total.add(l.Tally)
		info.Pruned = info.Pruned || l.Pruned
		info.Sources += l.Sources
		info.Segments += len(l.Segments)
		info.Bytes += l.List.Size
		for i := range l.Segments {
			info.add(&l.Segments[i].Stats)
			pages.add(l.Segments[i].Pages)
			info.Bytes += l.Segments[i].Size
			// An index that answers otherwise must not pass for the one that a run used.
			total.Sum[1] += uint64(l.Segments[i].Reinterpreted)
		}
	}
	total.Sum[0] += uint64(x.wholeNewest().Any + x.wholeNewest().Unblocked)
	info.Identity = fmt.Sprintf("%016x%016x", total.Sum[0], total.Sum[1])
	info.Skipped = total.Skipped
	info.First = timeparse.Format(info.Oldest)
	info.Last = timeparse.Format(info.Newest)
	if x.hasPages {
		info.Pages = PageInfo{
			Read:       total.Pages,
			Stored:     pages.Stored,
			WithoutURL: total.pagesWithoutURL(),
			First:      timeparse.Format(pages.Oldest),
			Last:       timeparse.Format(pages.Newest),
		}
	}
	return info
}

// SourceNames lists the names of the sources that the index was built from.
func (x *Index) SourceNames() ([]string, error) {
	var names []string
	for _, l := range x.layers {
		sources, err := l.sources()
		if err != nil {
			return nil, err
		}
		for _, source := range sources {
			names = append(names, source.Name)
		}
	}
	return names, nil
}
