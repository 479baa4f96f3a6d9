package robotsindex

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
