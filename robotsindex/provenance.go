package robotsindex

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/hashset"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// A SourceKind says what a SourceSummary stands for.
type SourceKind string

// The kinds of source.
const (
	CrawlSource   SourceKind = "crawl"   // a crawl of Common Crawl, or a folder of WARC files
	ServiceSource SourceKind = "service" // a Wayback Machine, or the sites themselves
	FileSource    SourceKind = "file"
	OtherSources  SourceKind = "others" // all that the list has no room for
)

// A SourceSummary is one source of an index's evidence.
type SourceSummary struct {
	Kind SourceKind `json:"kind"`
	Name string     `json:"name"`
	// Files counts the files of a crawl, or the sources that OtherSources stands for.
	Files    int   `json:"files,omitempty"`
	Captures int64 `json:"captures"`
	// Pages counts the pages whose headers and meta tags were read.
	Pages int64 `json:"pages,omitempty"`
	// First and Last are the times of the oldest and the newest of those, in RFC 3339.
	First string `json:"first"`
	Last  string `json:"last"`
	// DatesAreBounds is set if the index did not record the source's own dates. They lie within First and Last.
	DatesAreBounds bool `json:"dates_are_bounds,omitempty"`
}

// maxSourceSummaries leaves room for every crawl of Common Crawl.
const maxSourceSummaries = 200

// sourcePatterns find, in the name of a source, the crawl or service that it is part of. The first match counts.
var sourcePatterns = []struct {
	kind    SourceKind
	pattern *regexp.Regexp
}{
	{ServiceSource, regexp.MustCompile(`^(live)$`)},
	{ServiceSource, regexp.MustCompile(`^(https?://.*?)/web/\*/`)},
	{CrawlSource, regexp.MustCompile(`/(CC-MAIN-\d{4}(?:-\d+)?)/`)},
	{CrawlSource, regexp.MustCompile(`(?i)^(.*/)[^/]+\.warc(?:\.\w+)?$`)},
}

type sourceKey struct {
	kind SourceKind
	name string
}

func sourceKeyOf(name string) sourceKey {
	for _, p := range sourcePatterns {
		match := p.pattern.FindStringSubmatch(name)
		if match != nil {
			return sourceKey{p.kind, match[1]}
		}
	}
	return sourceKey{FileSource, name}
}

// A sourceGroup adds up the sources that one SourceSummary stands for.
type sourceGroup struct {
	key       sourceKey
	firstName string
	names     hashset.Set
	tally     tally
	bounded   bool
}

// SummarizeSources lists the crawls, services and files that the index was built from, those with the most
// captures first. The last of a full list may stand for all the others.
func (x *Index) SummarizeSources(ctx context.Context) ([]SourceSummary, error) {
	groups := map[sourceKey]*sourceGroup{}
	for _, l := range x.layers {
		sources, err := x.folder.readSources(ctx, &l.layerInfo) // l.sources would keep every list in memory
		if err != nil {
			return nil, err
		}
		groupSources(groups, &l.layerInfo, sources)
	}

	sorted := slices.SortedFunc(maps.Values(groups), func(a, b *sourceGroup) int {
		return cmp.Or(
			cmp.Compare(b.tally.Captures, a.tally.Captures),
			cmp.Compare(b.tally.Pages, a.tally.Pages),
			cmp.Compare(a.key.name, b.key.name),
		)
	})
	if len(sorted) > maxSourceSummaries {
		others := joinGroups(sorted[maxSourceSummaries-1:])
		sorted = append(sorted[:maxSourceSummaries-1], others)
	}

	var summaries []SourceSummary
	for _, g := range sorted {
		summaries = append(summaries, g.summary())
	}
	return summaries, nil
}

// groupSources gives a source that has no dates those of its layer.
func groupSources(groups map[sourceKey]*sourceGroup, l *layerInfo, sources []sourceInfo) {
	inLayer := map[*sourceGroup]bool{} // true for those that lack dates
	for i := range sources {
		s := &sources[i]
		key := sourceKeyOf(s.Name)
		g := groups[key]
		if g == nil {
			g = &sourceGroup{key: key, firstName: s.Name}
			groups[key] = g
		}
		g.names.Add(xxh3.HashString(s.Name))
		g.tally.add(s.Tally)
		inLayer[g] = inLayer[g] || s.Tally.Newest == 0
	}

	dates := l.dates()
	for g, lacksDates := range inLayer {
		if lacksDates {
			g.tally.add(dates)
			g.bounded = g.bounded || len(inLayer) > 1
		}
	}
}

// dates returns a tally that has only the times of the layer's captures and pages.
func (l *layerInfo) dates() (dates tally) {
	for i := range l.Segments {
		s := &l.Segments[i]
		dates.add(tally{Oldest: s.Stats.Oldest, Newest: s.Stats.Newest})
		dates.add(tally{Oldest: s.Pages.Oldest, Newest: s.Pages.Newest})
	}
	return dates
}

func joinGroups(groups []*sourceGroup) *sourceGroup {
	all := &sourceGroup{key: sourceKey{kind: OtherSources}}
	for _, g := range groups {
		all.names.Add(xxh3.HashString(g.key.name))
		all.tally.add(g.tally)
		all.bounded = all.bounded || g.bounded
	}
	return all
}

func (g *sourceGroup) summary() SourceSummary {
	g.names.Settle()
	s := SourceSummary{
		Kind:           g.key.kind,
		Name:           g.key.name,
		Files:          g.names.Len(),
		Captures:       g.tally.Captures,
		Pages:          g.tally.Pages,
		First:          timeparse.Format(g.tally.Oldest),
		Last:           timeparse.Format(g.tally.Newest),
		DatesAreBounds: g.bounded,
	}
	if strings.HasSuffix(s.Name, "/") && s.Kind == CrawlSource && s.Files == 1 { // one WARC file in a folder
		s.Kind = FileSource
		s.Name = g.firstName
	}
	if s.Kind == ServiceSource || s.Kind == FileSource {
		s.Files = 0
	}
	return s
}
