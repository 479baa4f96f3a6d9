package sources_test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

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
		dir := t.TempDir()
		table := filepath.Join(dir, "a.parquet")
		Check(t, parquet.WriteFile(table, []struct {
			URL string `parquet:"url"`
		}{{cell}}))
		for _, name := range []string{
			table,
			Write(t, dir, "a.csv", "url,n\n\""+cell+"\",1\n"),
			Write(t, dir, "a.jsonl", `{"url":`+strconv.Quote(cell)+"}\n"),
		} {
			Equal(t, name+": "+cell, urlsIn(t, name), want)
		}
	}
}

func urlsIn(t *testing.T, name string) (urls []string) {
	t.Helper()
	files := Must(sources.FindCorpus(t.Context(), storage.Default, []string{name}))
	corpus := Must(sources.Open(t.Context(), &files[0], sources.Request{OnlyURLs: true}))
	defer corpus.Close()
	Check(t, corpus.Scan(t.Context(), func(p *sources.Pages) (bool, error) {
		for _, url := range slices.Concat(p.URLs, p.MoreURLs) {
			urls = append(urls, strings.Clone(url))
		}
		return true, nil
	}))
	return urls
}

func TestSeveralURLsOnALineOfAList(t *testing.T) {
	name := Write(t, t.TempDir(), "a.txt", "https://a/1,https://b/2\n")
	Equal(t, "URLs", urlsIn(t, name), []string{"https://a/1", "https://b/2"})
}
