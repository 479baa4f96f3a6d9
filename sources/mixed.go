package sources

import (
	"fmt"
	"slices"

	"github.com/robotsieve/robotsieve/storage"
)

// refuseMixed fails if one folder or glob gives both WARC files and tables. The WARC files may then be
// robots.txt captures, or the crawl that the tables were made from, and not more rows.
func refuseMixed(name string, files []File) error {
	crawl := slices.IndexFunc(files, func(f File) bool { return f.kind.IsCrawl() })
	other := slices.IndexFunc(files, func(f File) bool { return f.kind.IsCorpus() && !f.kind.IsCrawl() })
	if crawl < 0 || other < 0 {
		return nil
	}
	return fmt.Errorf("%s holds both WARC records, in %s, and other rows, in %s: "+
		"pick the corpus with a glob, or give a glob for each kind to filter both",
		storage.Public(name), files[crawl].Rel, files[other].Rel)
}
