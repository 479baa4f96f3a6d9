package sources

import (
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/jsonl"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

// A pageFinder takes the URL and the time from JSON objects, by the names that a run looks for.
type pageFinder struct {
	// readers has one for each choice of names that an object has needed. The first has the usual names.
	readers []*objectReader
}

func newPageFinder() *pageFinder {
	return &pageFinder{readers: []*objectReader{newObjectReader(urlNames, timeNames)}}
}

// startBatch ends the use of the text that find has returned.
func (f *pageFinder) startBatch() {
	for _, r := range f.readers {
		r.values.Release()
		r.values = r.objects.NewValues(r.columns[:])
	}
}

// find returns "" for what the object lacks, and for both if it is not valid JSON.
func (f *pageFinder) find(object string) (url, time string) {
	url, time = f.readers[0].read(object)
	if url == "" || isValidURL(url) {
		return url, time
	}

	// A run chooses the names by a file's columns. A stream may join many files, so here each object's keys choose.
	urls, times := usualNames(objectKeys(object))
	i := slices.IndexFunc(f.readers, func(r *objectReader) bool { return slices.Equal(r.urlNames, urls) })
	if i < 0 {
		i = len(f.readers)
		f.readers = append(f.readers, newObjectReader(urls, times))
	}
	return f.readers[i].read(object)
}

// objectKeys lists an object's keys, the nested ones with dots.
func objectKeys(object string) []string {
	return jsonl.NewObjects([][]byte{buffers.Bytes(object)}).Columns()
}

func isValidURL(url string) bool {
	_, _, valid := weburl.Split(url)
	return valid
}

// An objectReader looks for one choice of names.
type objectReader struct {
	urlNames []string
	objects  *jsonl.Objects
	values   *jsonl.Values // of the latest batch
	columns  [streamColumns]table.Column
}

func newObjectReader(urls, times []string) *objectReader {
	r := &objectReader{urlNames: urls, objects: jsonl.NewObjects(nil)}
	r.objects.Start(table.Plan{Names: [][]string{streamURL: urls, streamTime: times}})
	r.values = r.objects.NewValues(r.columns[:])
	return r
}

func (r *objectReader) read(object string) (url, time string) {
	if r.values.Add(buffers.Bytes(object)) != nil {
		return "", ""
	}
	row := len(r.columns[streamURL].Text) - 1
	return r.columns[streamURL].Text[row], r.columns[streamTime].Text[row]
}
