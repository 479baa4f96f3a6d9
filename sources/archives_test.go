package sources_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
)

const (
	archivedURL    = "https://a.example/robots.txt"
	archivedAnswer = "HTTP/1.1 200 OK\r\n\r\nrules"
	archivedTail   = " 2025-01-02T00:00:00Z 200 rules"
)

var archives = map[string]string{
	".warc": synth.WARCRecord(archivedURL, 1735776000, "", archivedAnswer),
	".arc": fmt.Sprintf("%s 0.0.0.0 20250102000000 text/plain %d\n%s\n",
		archivedURL, len(archivedAnswer), archivedAnswer),
}

func packed(codec compress.Codec, text string) string { return string(codec.Append(nil, []byte(text))) }

// zipped takes names and contents in turn.
func zipped(method uint16, members ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		Must(Must(w.CreateHeader(&zip.FileHeader{Name: members[i], Method: method})).Write([]byte(members[i+1])))
	}
	return Must(&out, w.Close()).String()
}

func TestArchivesInEveryCodec(t *testing.T) {
	codecs := map[string]compress.Codec{
		"": compress.None, ".gz": compress.Gzip, ".zst": compress.Zstd, ".xz": compress.Xz, ".bz2": compress.Bzip2,
	}
	for format, text := range archives {
		for ending, codec := range codecs {
			name := "a" + format + ending
			data := packed(codec, text)
			for rel, file := range map[string]string{
				name:            data,
				"stored.wacz":   zipped(zip.Store, "archive/"+name, data, "datapackage.json", "{}"),
				"deflated.wacz": zipped(zip.Deflate, "archive/", "", "../../"+name, data),
			} {
				held := Must(captures(t, rel, file, sources.CaptureOptions{}))
				Equal(t, name+" in "+rel, held, []string{archivedURL + archivedTail})
			}
			_, err := captures(t, name, data[:len(data)-6], sources.CaptureOptions{})
			Fails(t, err, name, "offset ")
		}
	}
}

func TestBadWACZ(t *testing.T) {
	record := archives[".warc"]
	good := zipped(zip.Store, "archive/a.warc", record)
	var declared bytes.Buffer
	w := zip.NewWriter(&declared)
	header := zip.FileHeader{Name: "a.warc", Method: zip.Deflate, CompressedSize64: 1, UncompressedSize64: 1 << 40}
	Must(Must(w.CreateRaw(&header)).Write([]byte{0}))
	Check(t, w.Close())

	for want, file := range map[string]string{
		"cut short":             good[:len(good)-30],
		"member is corrupt":     strings.Replace(good, "rules", "roles", 1),
		"holds no WARC":         zipped(zip.Store, "datapackage.json", "{}"),
		"other WACZ files":      zipped(zip.Store, "a.warc", record, "inner.wacz", good),
		"not named like a WARC": zipped(zip.Store, "archive/a.warc", record, "archive/b.bin", record),
		`"a.warc" twice`:        zipped(zip.Store, "a.warc", record, "a.warc", record),
		"expands past":          declared.String(),
		"compressed twice":      zipped(zip.Deflate, "a.warc.gz", packed(compress.Gzip, packed(compress.Gzip, record))),
	} {
		_, err := captures(t, "a.wacz", file, sources.CaptureOptions{SkipBad: true})
		Fails(t, err, "a.wacz", want)
	}
}

func TestRemoteWACZ(t *testing.T) {
	dir := t.TempDir()
	file := zipped(zip.Store, "archive/a\x1b.warc", archives[".warc"], "archive/b.arc", archives[".arc"])
	Write(t, dir, "a.wacz", file)
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()

	found := Must(sources.FindCaptures(t.Context(), []string{server.URL + "/a.wacz"}, sources.CaptureOptions{}))
	Equal(t, "name", found[0].Name, server.URL+"/a.wacz!/archive/a%1B.warc")
	Equal(t, "place", sources.PlaceName(found[1].Name), "offset")
	_, err := robotsindex.Add(t.Context(), t.TempDir(), found, robotsindex.BuildOptions{})
	Check(t, err)
}

func TestHostFilesWithPorts(t *testing.T) {
	options := sources.CaptureOptions{FetchedAt: "2025-01-02"}
	want := []string{
		"http://a.example:8443/robots.txt" + archivedTail,
		"https://a.example:8443/robots.txt" + archivedTail,
	}
	for _, rel := range []string{
		"a.example:8443", "a.example+8443/robots.txt", "a.example_8443.txt", "a.example%3A8443",
		"a.example\uf03a8443", "a.example\uff1a8443_robots.txt",
	} {
		Equal(t, rel, Must(captures(t, rel, "rules", options)), want)
	}
	for _, rel := range []string{"a.example:99999", "part_1.txt"} {
		_, err := captures(t, rel, "rules", options)
		Fails(t, err, "not named like")
	}
}
