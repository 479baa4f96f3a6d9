package webdataset

import (
	"archive/tar"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestAFileOfNoSampleIsRefused(t *testing.T) {
	for _, name := range []string{"content", "README"} {
		data := shard(
			file("a/meta.json", `{"url": "a"}`), file("a/"+name, "words"),
			file("b/meta.json", `{"url": "b"}`), file("b/"+name, "words"),
		)
		_, err := withoutSecond(t, data, true)
		Fails(t, err, "/"+name, "belongs to no sample")
	}
}

func TestNothingThatNamesADroppedSampleIsKept(t *testing.T) {
	folder := func(name string) string { return entry(tar.Header{Name: name, Typeflag: tar.TypeDir}, "") }
	first := picture("a", "a")
	lists := file("__index__", "a b c") + file(".DS_Store", "a b c")
	second := folder("all/b/") + file("all/b/.json", `{"url": "b"}`) + file("all/b/content", "words")
	third := picture("all/c", "c")

	copied := Must(withoutSecond(t, shard(lists, first, folder("all/"), second, third), false))
	Equal(t, "kept", copied.Kept.String(), shard(first, folder("all/"), third))
	Equal(t, "dropped", copied.Dropped.String(), shard(lists, folder("all/"), second))
}

func TestSeveralJSONMembers(t *testing.T) {
	data := shard(
		file("a.mp4.json", `{"seconds": 4}`), file("a.info.json", `{"url": "a"}`), file("a.tags.json", `[1]`),
		file("b.info.json", `{"url": "b"}`), file("b.mp4.json", `{"url": "video"}`),
		file("c.info.json", `{"url": "c"}`), file("c.json", `{"url": "main"}`),
		file("d.info.json", `{"url": "d"}`),
	)
	r := Must(open(t, data, compress.None))
	copied := Must(Copy(t.Context(), r, []string{"url", "info.json.url"}, false, func(int) bool { return true }))
	Equal(t, "values", copied.Values, [][]string{{"a", "a"}, {`["b","video"]`, "b"}, {"main", "c"}, {"d", "d"}})
	Equal(t, "annotated", strings.Count(copied.Annotated.String(), "added_row"), 4)
}
