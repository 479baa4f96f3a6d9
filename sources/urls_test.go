package sources_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

func TestSeveralURLsInACell(t *testing.T) {
	both := []string{"https://a/1", "https://b/2"}
	for cell, want := range map[string][]string{
		"['https://a/1', 'https://b/2']": both,
		"('https://a/1', 'https://b/2')": both,
		"https://a/1 https://b/2":        both,
		"https://a/1, https://b/2":       both,
		"https://a/1 | https://b/2":      both,
		"https://a/1\nhttps://b/2":       both,
		"https://a/w_9,https://b/2":      {"https://a/w_9,https://b/2"},
		"https://a/a page":               {"https://a/a page"},

		"https://a/1,https://b/2":           both,
		"https://a/1;https://b/2":           both,
		"https://a/1|https://b/2":           both,
		"https://a/1\thttps://b/2":          both,
		"https://a/?p=1,https://b/2":        {"https://a/?p=1", "https://b/2"},
		"https://a/?u=,https://b/2":         {"https://a/?u=,https://b/2"},
		"https://a/?u=http://b,http://c":    {"https://a/?u=http://b,http://c"},
		"https://a/?u=http://b http://c":    {"https://a/?u=http://b", "http://c"},
		"https://a/web/1/http://b":          {"https://a/web/1/http://b"},
		"https://a/web/1/http://b|http://c": {"https://a/web/1/http://b", "http://c"},
	} {
		name := Write(t, t.TempDir(), "a.csv", "url,n\n\""+cell+"\",1\n")
		files := Must(sources.FindCorpus(t.Context(), storage.Default, []string{name}))
		corpus := Must(sources.Open(t.Context(), &files[0], sources.Request{OnlyURLs: true}))
		Check(t, corpus.Scan(t.Context(), func(p *sources.Pages) (bool, error) {
			Equal(t, cell, append([]string{p.URLs[0]}, p.MoreURLs...), want)
			return true, nil
		}))
		corpus.Close()
	}
}

func TestSeveralURLsOnALineOfAList(t *testing.T) {
	name := Write(t, t.TempDir(), "a.txt", "https://a/1,https://b/2\n")
	files := Must(sources.FindCorpus(t.Context(), storage.Default, []string{name}))
	corpus := Must(sources.Open(t.Context(), &files[0], sources.Request{OnlyURLs: true}))
	defer corpus.Close()

	var urls []string
	Check(t, corpus.Scan(t.Context(), func(p *sources.Pages) (bool, error) {
		for _, url := range slices.Concat(p.URLs, p.MoreURLs) {
			urls = append(urls, strings.Clone(url))
		}
		return true, nil
	}))
	Equal(t, "URLs", urls, []string{"https://a/1", "https://b/2"})
}
