package sources

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

// DefaultCrawlBase is Common Crawl's public host.
const DefaultCrawlBase = "https://data.commoncrawl.org"

// firstCrawl is the first that has an archive of robots.txt files.
const firstCrawl = "CC-MAIN-2016-36"

var crawlID = regexp.MustCompile(`^CC-MAIN-\d{4}-\d{2}$`)

func (r *captureReader) findCrawl(ctx context.Context, crawl string) (sources []robotsindex.Source, err error) {
	crawl = strings.ToUpper(crawl)
	if !crawlID.MatchString(crawl) {
		return nil, fmt.Errorf("cc:%s names no crawl: write it as cc:CC-MAIN-2026-47", crawl)
	}
	if crawl < firstCrawl {
		return nil, fmt.Errorf("cc:%s has no robots.txt files: Common Crawl's archives of them begin with %s",
			crawl, firstCrawl)
	}

	files, err := r.listCrawl(ctx, crawl)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		source := r.source(file, warcFiles.read)
		source.Unversioned = false // its name is its version
		source.Crawl = crawl
		sources = append(sources, source)
	}
	return sources, nil
}

// listCrawl makes one request. The files of a published crawl never change, so they need no more.
func (r *captureReader) listCrawl(ctx context.Context, crawl string) (files []File, err error) {
	base := cmp.Or(r.CrawlBase, DefaultCrawlBase)
	name := storage.Join(base, "crawl-data", crawl, "robotstxt.paths.gz")
	list := r.Store.Open(ctx, storage.Info{Name: name, Size: -1})
	defer list.Close()

	lines := bufio.NewScanner(io.LimitReader(compress.Gzip.NewReader(list), 1<<30))
	for lines.Scan() {
		rel := strings.TrimSpace(lines.Text())
		if rel == "" {
			continue
		}
		file := NewFile(r.Store, storage.Info{Name: storage.Join(base, rel), Size: -1}, rel)
		if !warcFiles.takes(&file) || !filepath.IsLocal(rel) {
			return nil, fmt.Errorf("the list of crawl %s has %q, which is no WARC file below %s: check --cc-base",
				crawl, humanize.Cut(rel, 200), storage.Public(base))
		}
		files = append(files, file)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("listing the robots.txt files of crawl %s: %w", crawl, err)
	}
	return files, nil
}
