package webdataset

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// entry stores one member. Its time has a fraction, which takes a PAX header.
func entry(header tar.Header, content string) string {
	if header.Typeflag != tar.TypeXGlobalHeader {
		header.ModTime = time.Unix(1700000000, 25e7)
		header.Format = cmp.Or(header.Format, tar.FormatPAX)
		header.Size = cmp.Or(header.Size, int64(len(content)))
	}
	var stored bytes.Buffer
	w := tar.NewWriter(&stored)
	Must(0, w.WriteHeader(&header))
	Must(w.Write([]byte(content)))
	_ = w.Flush() // fails for a header that states more than follows
	return stored.String()
}

func file(name, content string) string {
	return entry(tar.Header{Name: name, Uname: "bigdata", Mode: 0o444}, content)
}

func picture(key, url string) string {
	return file(key+".jpg", "pixels of "+url) + file(key+".json", "{\n    \"url\": \""+url+"\"\n}")
}

func shard(entries ...string) string { return strings.Join(entries, "") + string(endMark[:]) }

func open(t *testing.T, data string, codec compress.Codec) (*reader, error) {
	store := storage.New(storage.Options{})
	return newReader(t.Context(), table.Source{Store: store, File: Stored(t, data), Codec: codec})
}

func withoutSecond(t *testing.T, data string, skipBad bool) (*Copied, error) {
	r, err := open(t, data, compress.None)
	if err != nil {
		return nil, err
	}
	return Copy(t.Context(), r, []string{"url"}, skipBad, func(row int) bool { return row != 1 })
}

func TestNamesSplitAsInTheLibrary(t *testing.T) {
	keyed := regexp.MustCompile(`^((?:.*/|)[^.]+)[.]([^/]*)$`)
	skipped := regexp.MustCompile(`^__[^/]*__($|/)`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		var name string
		for range 1 + random.IntN(7) {
			name += []string{"a", "B", ".", "/", "_", "__"}[random.IntN(6)]
		}
		want := []string{"", ""}
		if match := keyed.FindStringSubmatch(name); match != nil && !skipped.MatchString(name) {
			want = []string{match[1], strings.ToLower(match[2])}
		}
		key, suffix := splitName(name)
		Equal(t, name, []string{key, suffix}, want)
	}
}

func TestMembersGoTogetherAsTheyWereStored(t *testing.T) {
	global := entry(tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "v1"}}, "")
	folder := entry(tar.Header{Name: "v1.0/", Typeflag: tar.TypeDir}, "")
	readme := file("README", "of no sample")
	first := picture("../../"+strings.Repeat("long/", 60)+"a", "a")
	secondStart := file("._b.jpg", "attributes") + file("b.seg.png", "mask")
	secondEnd := file("b.JSON", "\ufeff{\"url\": \"b\"}") + file("b", "no suffix")
	third := file("/c.meta.json", `{"url": "c"}`)
	fourth := file("d.json", `{}`)

	data := shard(global, folder, first, secondStart, readme, secondEnd, third, fourth, readme)
	copied := Must(withoutSecond(t, data+strings.Repeat("\x00", 9000), false))
	Equal(t, "URLs", copied.Values, [][]string{{"a"}, {"b"}, {"c"}, {"<null>"}})
	Equal(t, "kept", copied.Kept.String(), shard(global, folder, first, readme, third, fourth, readme))
	Equal(t, "dropped", copied.Dropped.String(), shard(global, folder, secondStart, readme, secondEnd, readme))
}

func TestAnnotatingChangesOnlyTheJSON(t *testing.T) {
	copied := Must(withoutSecond(t, shard(picture("a", "a"), file("b.json", "{ }\n")), false))
	Equal(t, "annotated", copied.Annotated.String(), shard(
		file("a.jpg", "pixels of a"),
		file("a.json", "{\n    \"url\": \"a\",\"added_row\":0,\"added_text\":\"even\"\n}"),
		file("b.json", "{\"added_row\":1,\"added_text\":null }\n"),
	))
}

func TestSamplesThatAreNoRows(t *testing.T) {
	first := picture("a", "a")
	for says, bad := range map[string]string{
		"no JSON member":            file("b.jpg", "pixels"),
		"two members like":          picture("b", "b") + file("b.JPG", "pixels"),
		"(not valid JSON at byte 9": file("b.json", `{"url": }`),
		"(a JSON array":             file("b.json", `[]`),
		"(not a JSON object)":       file("b.json", ""),
	} {
		_, err := withoutSecond(t, shard(first, bad), false)
		Fails(t, err, fmt.Sprintf(`sample 2 (key "b", offset %d)`, len(first)), says, "--skip-bad")

		copied := Must(withoutSecond(t, shard(first, bad), true))
		Equal(t, says, copied.Rejected, []string{bad})
		Equal(t, says, copied.Kept.String(), shard(first))
		Equal(t, says, copied.Dropped.String(), shard())
	}
}

func TestASearchSaysWhyNoSampleHasColumns(t *testing.T) {
	r := Must(open(t, shard(file("a.jpg", ""), file("b.jpg", "")), compress.None))
	defer r.Close()
	_, err := r.Search(t.Context(), []string{"url"})
	Fails(t, err, "sample 1", "no JSON member")
}

func TestASearchFindsALateColumn(t *testing.T) {
	early := file("a.json", "{}") + file("a.mp4", strings.Repeat("x", batchSize))
	r := Must(open(t, shard(early, picture("b", "b")), compress.None))
	defer r.Close()
	Equal(t, "columns", r.Columns(), nil)
	Equal(t, "found", Must(r.Search(t.Context(), []string{"uri", "url"})), "url")
}

func TestAKeyThatComesAgain(t *testing.T) {
	apart := shard(picture("a", "1"), picture("b", "2"), picture("c", "3"), picture("a", "4"))
	Equal(t, "rows", len(Must(withoutSecond(t, apart, false)).Values), 4)

	_, err := withoutSecond(t, shard(picture("a", "1"), picture("b", "2"), picture("a", "3")), false)
	Fails(t, err, `sample 3 (key "a"`, "key of sample 1")
}

func TestMembersThatAreRefused(t *testing.T) {
	first := picture("a", "a")
	global := tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"path": "b"}}
	sparse := entry(tar.Header{Name: "b.npy", PAXRecords: map[string]string{"XNU.sparse.major": "9"}}, "")
	for _, c := range []struct{ says, stored string }{
		{"is a link", entry(tar.Header{Name: "b.jpg", Typeflag: tar.TypeLink, Linkname: "a.jpg"}, "")},
		{"is a link", entry(tar.Header{Name: "b.jpg", Typeflag: tar.TypeSymlink, Linkname: "a.jpg"}, "")},
		{"is a sparse file", strings.Replace(sparse, "XNU", "GNU", 1)}, // tar.Writer leaves such records out
		{"limit of 512 MiB", entry(tar.Header{Name: "b.mp4", Size: 1 << 40}, "")},
		{"one name", entry(global, "")},
		{"no valid tar header", strings.Repeat("text", 200)},
		{"no valid tar header", string(endMark[:blockSize]) + first},
	} {
		_, err := withoutSecond(t, shard(first, c.stored), true)
		Fails(t, err, c.says, fmt.Sprint("offset ", len(first)))
	}

	_, err := withoutSecond(t, shard(first)+shard(first), true)
	Fails(t, err, "data follows the end", fmt.Sprint("offset ", len(shard(first))))
}

// archive/tar takes a cut between two members, or after a PAX header, for the end.
func TestACutAtAnyBlock(t *testing.T) {
	data := shard(picture("a", "a"), picture("b", "b"))
	for size := 0; size < len(data); size += blockSize {
		_, err := withoutSecond(t, data[:size], true)
		Fails(t, err, "cut short", "offset")
	}
}

func TestAnOutputIsOneGzipMember(t *testing.T) {
	large := strings.Repeat("0123456789", batchSize/10)
	data := shard(picture("a", "a"), file("a.txt", large), picture("b", "b"), file("b.txt", large), picture("c", "c"))
	r := Must(open(t, string(compress.Gzip.Append(nil, []byte(data))), compress.Gzip))
	copied := Must(Copy(t.Context(), r, []string{"url"}, false, func(int) bool { return true }))

	member := Must(gzip.NewReader(&copied.Kept))
	member.Multistream(false)
	Equal(t, "the first member holds it all", string(Must(io.ReadAll(member))) == data, true)
}

func FuzzOutputsReadBack(f *testing.F) {
	f.Add(shard(picture("a", "a"), file("README", ""), picture("b", "b"), file("c.jpg", "")))
	f.Fuzz(func(t *testing.T, data string) {
		copied, err := withoutSecond(t, data, true)
		Equal(t, "an error passes for the end", errors.Is(err, io.EOF), false)
		if err != nil || len(copied.Values) < 2 {
			return
		}
		kept := Must(withoutSecond(t, copied.Kept.String(), false))
		Equal(t, "kept", kept.Values, slices.Delete(copied.Values, 1, 2))
	})
}
