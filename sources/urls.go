package sources

// This file lays out the URLs of rows that can have several.

import (
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/arc"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// appendURLs adds a row's values in a column of text, less the blank ones.
func appendURLs(urls []string, column *table.Column, row int) []string {
	for _, url := range column.Texts(row) {
		if strings.TrimSpace(url) != "" {
			urls = append(urls, url)
		}
	}
	return urls
}

// nextURL matches the gap between two URLs that were joined into one cell, and the start of the second.
var nextURL = regexp.MustCompile(`[\s,;|]+((?i:https?)://)`)

// awaitsURL matches the start of a URL that goes on with another: a query or fragment that holds one already,
// a parameter without its value, or an option of an image proxy, such as w_300.
var awaitsURL = regexp.MustCompile(`[?#].*://|[?#].*=$|[/,][a-z]{1,2}_[a-z0-9]+$`)

// maxNestingURL bounds the bytes that awaitsURL searches again at each gap.
const maxNestingURL = 4096

func hasJoinedURLs(text string) bool {
	afterScheme := text[min(len(text), len("https:")):]
	colon := strings.IndexByte(afterScheme, ':') // which most URLs lack, and is the quickest to look for
	return colon >= 0 && strings.Contains(afterScheme[colon:], "://") && nextURL.MatchString(strings.TrimSpace(text))
}

// endsURL reports whether a gap that nextURL found ends the URL before it.
func endsURL(before, gap string) bool {
	hasSpace := strings.Trim(gap, ",;|") != ""
	return hasSpace || len(before) > maxNestingURL || !awaitsURL.MatchString(before)
}

// splitJoinedURLs makes a list of each cell that holds several URLs, which would be judged by the first alone.
func splitJoinedURLs(column *table.Column, rows int) {
	if !slices.ContainsFunc(column.Text, hasJoinedURLs) {
		return
	}
	var lists table.Column
	for row := range rows {
		for _, text := range column.Texts(row) {
			if !hasJoinedURLs(text) {
				lists.Text = append(lists.Text, text)
				continue
			}
			start := 0
			for _, gap := range nextURL.FindAllStringSubmatchIndex(text, -1) {
				url := text[start:gap[0]]
				if endsURL(url, text[gap[0]:gap[2]]) {
					lists.Text = append(lists.Text, url)
					start = gap[2]
				}
			}
			lists.Text = append(lists.Text, text[start:])
		}
		lists.EndList()
	}
	*column = lists
}

// decodeURLs gives each row its first URL, and puts its others in MoreURLs.
func (c *Corpus) decodeURLs(p *Pages) {
	isRecordsAddress := c.file.kind.IsCrawl() || c.file.kind.Is(arc.Format)
	if len(p.Times) > 0 && !isRecordsAddress {
		for _, place := range append([]int{c.places.url}, c.places.moreURLs...) {
			splitJoinedURLs(&p.columns[place], len(p.Times))
		}
	}

	p.URLs = p.text(c.places.url)
	p.firstURLs = p.URLs
	p.MoreURLs = p.MoreURLs[:0]
	p.MoreRows = p.MoreRows[:0]
	if len(p.Times) == 0 || len(c.places.moreURLs) == 0 && !p.columns[c.places.url].IsList() {
		return
	}

	rows := len(p.Times)
	p.room = buffers.Resize(p.room, 2*rows)
	p.URLs = p.room[:rows:rows]
	p.firstURLs = p.room[rows:]
	var urls []string
	for row := range rows {
		urls = appendURLs(urls[:0], &p.columns[c.places.url], row)
		if len(urls) == 0 {
			urls = append(urls, "")
		}
		p.firstURLs[row] = urls[0]
		for _, place := range c.places.moreURLs {
			urls = appendURLs(urls, &p.columns[place], row)
		}
		// Text that could not be read may hide any URL, so a row that is kept all the same must count as invalid.
		if slices.Contains(urls[1:], notJSON) {
			urls = slices.Insert(urls, 0, notJSON)
		}

		p.URLs[row] = urls[0]
		for _, url := range urls[1:] {
			if url != "" {
				p.MoreURLs = append(p.MoreURLs, url)
				p.MoreRows = append(p.MoreRows, int32(row))
			}
		}
	}
}

// FirstURL returns the first URL in a row's first URL column, whichever of its URLs has decided the row.
func (p *Pages) FirstURL(row int) string {
	if url := p.firstURLs[row]; strings.HasPrefix(url, "h") {
		return url
	}
	return firstOrBlank(p.firstURLs[row : row+1])
}

// firstOrBlank returns the first of the values that is not blank, or "".
func firstOrBlank(values []string) string {
	for _, value := range values {
		if strings.TrimSpace(value) != "" {
			return value
		}
	}
	return ""
}
