package robotsindex

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const (
	site      = "https://a.example"
	reserving = `[{"location": "/", "tdm-reservation": 1}]`
	refusing  = "User-agent: *\nDisallow: /\n"
	errorPage = "<!DOCTYPE html><html><body>Not found</body></html>"
)

var reservations = map[SiteFile]string{TDMRep: reserving, AITxt: refusing}

func indexWith(t *testing.T, o BuildOptions, fetches ...fetch) *Index {
	t.Helper()
	dir := t.TempDir()
	Must(Add(t.Context(), dir, []Source{source("all", fetches...)}, o))
	x := Must(Open(t.Context(), dir))
	t.Cleanup(func() { Check(t, x.Close()) })
	return x
}

// fileAt gives the time and body of the capture in effect.
func fileAt(t *testing.T, h *History, file SiteFile, time int64) string {
	t.Helper()
	var c Capture
	found := h.LoadFile(NewOrigin(site), file) && h.InEffect(time, &c)
	Check(t, h.Err())
	if !found {
		return "none"
	}
	return fmt.Sprint(c.Time, " ", string(h.Body(&c)))
}

func TestOnlyASiteFileOrItsAbsenceWithdraws(t *testing.T) {
	broken := map[SiteFile][]string{
		TDMRep: {errorPage, "", "null", reserving[:20], `{"error": "not found"}`, refusing},
		AITxt:  {errorPage, "Not found", `{"error": 404}`, "<h1>Denied</h1>\nUser-Agent: curl\n", reserving},
	}
	for file, body := range reservations {
		url := site + file.Path()
		after := func(later ...fetch) string {
			fetches := append(later, fetch{url: url, time: 1, status: 200, body: body})
			return fileAt(t, indexWith(t, BuildOptions{}, fetches...).NewHistory(false), file, 9)
		}

		var failures []fetch
		for _, bad := range broken[file] {
			failures = append(failures, fetch{url: url, time: 2, status: 200, body: bad})
		}
		failures = append(failures,
			fetch{url: url, time: 1, status: 200, body: errorPage},
			fetch{url: url, time: 3, status: 503},
			fetch{url: url, time: 4, status: 302, location: "/"},
			fetch{url: site + "/", time: 4, status: 200, body: errorPage, digest: "sha1:aa"},
			fetch{url: url, time: 5, status: 200, revisit: true, digest: "sha1:aa"},
		)
		Equal(t, "after failures", after(failures...), "1 "+body)
		Equal(t, "after a 304", after(append(failures, fetch{url: url, time: 6, status: 304})...), "6 "+body)
		Equal(t, "after a 404", after(fetch{url: url, time: 2, status: 404}), "2 ")
	}
}

func TestSiteFilesAsPeopleSaveThem(t *testing.T) {
	for _, body := range []string{"", "# nothing yet\r\n", "\ufeff" + refusing, "<br>Warning<br>\n" + refusing} {
		Equal(t, body, AITxt.Parses([]byte(body)), true)
	}
	for _, body := range []string{"[]", "\ufeff" + reserving, "\xff\xfe[\x00]\x00"} {
		Equal(t, body, TDMRep.Parses([]byte(body)), true)
	}
}

func TestRealAITxtFilesParse(t *testing.T) {
	for _, name := range []string{"mltshp.ai.txt", "qubt.ai.txt"} {
		Equal(t, name, AITxt.Parses([]byte(Read(Shared(t, "real/services/"+name)))), true)
	}
}

func TestAITxtIsChosenAsRobotsIs(t *testing.T) {
	for seed := range uint64(10) {
		var fetches []fetch
		for _, f := range randomFetches(rand.New(rand.NewPCG(seed, 1))) {
			f.body = "User-agent: *\n" + f.body
			moved := f
			moved.url = strings.Replace(f.url, robotsPath, AITxt.Path(), 1)
			moved.url = strings.Replace(moved.url, "/other", "/moved", 1)
			moved.location = strings.Replace(f.location, robotsPath, AITxt.Path(), 1)
			moved.location = strings.Replace(moved.location, "/other", "/moved", 1)
			fetches = append(fetches, f, moved)
		}

		h := indexWith(t, BuildOptions{}, fetches...).NewHistory(seed%2 == 0)
		timeline := func() (text string) {
			for _, c := range h.All() {
				text += fmt.Sprintln(c.Time, c.Status, c.Failure(), h.BodyHash(&c))
			}
			return text
		}
		for i := range hosts {
			h.Load(NewOrigin(origin(i)))
			want := timeline()
			h.LoadFile(NewOrigin(origin(i)), AITxt)
			Equal(t, fmt.Sprint("seed ", seed), timeline(), want)
		}
		Check(t, h.Err())
	}
}

// A long run of failures is resolved once for all readers, which must not serve a reader of another kind of file.
func TestOneAddressAsTwoKindsOfFile(t *testing.T) {
	const target = site + "/target"
	fetches := []fetch{
		{url: target, time: 0, status: 200, body: refusing},
		{url: target, time: 200, status: 304},
		{url: site + AITxt.Path(), time: 200, status: 301, location: target},
		{url: site + TDMRep.Path(), time: 200, status: 301, location: target},
	}
	for time := range int64(2 * longSearch) {
		fetches = append(fetches, fetch{url: target, time: time + 1, status: 503})
	}

	h := indexWith(t, BuildOptions{}, fetches...).NewHistory(false)
	Equal(t, "ai.txt", fileAt(t, h, AITxt, 200), "200 "+refusing)
	Equal(t, "tdmrep.json", fileAt(t, h, TDMRep, 200), "none")
}

func TestSiteFilesDoNotMoveTheNewestTime(t *testing.T) {
	for _, status := range []int{200, 503} {
		x := indexWith(t, BuildOptions{},
			fetch{url: site + robotsPath, time: 5, status: status},
			fetch{url: site + AITxt.Path(), time: 9, status: 200, body: refusing},
		)
		Equal(t, fmt.Sprint("after a ", status), x.NewHistory(false).Newest(), 5)
	}
}

func TestSiteFilesAreCountedWithOrWithoutTheManifest(t *testing.T) {
	fetches := []fetch{
		{url: site + robotsPath, time: 1, status: 200},
		{url: site + "/blog/.well-known/tdmrep.json", time: 1, status: 200, body: reserving},
		{url: site + AITxt.Path(), time: 1, status: 404},
		{url: site + AITxt.Path(), time: 2, status: 200, body: refusing},
	}
	for n, want := range []int64{0, 0, 1, 2} {
		for _, counted := range []bool{true, false} {
			x := indexWith(t, BuildOptions{}, fetches[:n+1]...)
			if !counted {
				x.layers[0].Segments[0].SiteFiles = nil
			}
			Equal(t, "counts", Must(x.SiteFiles()), SiteFileCounts{AITxt: want})
			Equal(t, "may have", [2]bool{x.MayHave(TDMRep), x.MayHave(AITxt)}, [2]bool{false, want > 0})
		}
	}

	released := Must(Open(t.Context(), Repo("testdata/formats/index-1")))
	defer released.Close()
	Equal(t, "in the first format", released.MayHave(AITxt), false)
}

func TestFiltersKeepSiteFilesAndTheirTargets(t *testing.T) {
	sites := &Sites{}
	sites.Add("http://www.a.example/page")
	for others, o := range []BuildOptions{{Sites: sites}, {OnlyRobots: true}} {
		x := indexWith(t, o,
			fetch{url: site + TDMRep.Path(), time: 1, status: 301, location: "https://cdn.example/rights"},
			fetch{url: "https://cdn.example/rights", time: 1, status: 200, body: reserving},
			fetch{url: site + AITxt.Path(), time: 1, status: 200, body: refusing},
			fetch{url: site + "/blog/ai.txt", time: 1, status: 200, body: refusing},
			fetch{url: "https://b.example/ai.txt", time: 1, status: 200, body: refusing},
		)
		Equal(t, "captures", x.Info().Captures, int64(3+others))
		for file, body := range reservations {
			Equal(t, file.Path(), fileAt(t, x.NewHistory(false), file, 1), "1 "+body)
		}
	}
}

func FuzzAITxt(f *testing.F) {
	for _, seed := range []string{refusing, errorPage, "", "#\r<\rAllow"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		AITxt.Parses(body)
		// Whatever follows them, rules are never lost.
		Equal(t, "after rules", AITxt.Parses(append([]byte(refusing), body...)), true)
	})
}
