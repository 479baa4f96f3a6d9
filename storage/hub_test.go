package storage_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/hubfake"
	"github.com/robotsieve/robotsieve/storage"
)

const dataset = "hf://datasets/o/d"

// hubWith starts a Hub with one dataset, in which each file holds its own path.
func hubWith(t *testing.T, quirks hubfake.Quirks, paths ...string) *hubfake.Server {
	t.Helper()
	hub := hubfake.Start(t, quirks)
	for _, path := range paths {
		hub.Put("o/d", path, []byte(path))
	}
	return hub
}

func TestNoTestCanReachTheRealHub(t *testing.T) {
	Says(t, os.Getenv("HF_ENDPOINT"), "http://127.0.0.1:")
}

func TestAnUnkindHubGivesTheSameFiles(t *testing.T) {
	paths := []string{"a/%41 #?.x", "a/b/one.x", "a/b/two.x", "c.x", "d/three.x"}
	for name, quirks := range map[string]hubfake.Quirks{
		"pages":          {PageSize: 1},
		"mirror":         {PageSize: 2, Mirror: true},
		"small files":    {Small: 100},
		"throttling":     {PageSize: 1, ThrottleEvery: 2},
		"expiry":         {SignedUses: 1},
		"cut bodies":     {CutEvery: 2},
		"ignored ranges": {IgnoreRanges: true},
	} {
		t.Run(name, func(t *testing.T) {
			quirks.Token = "hf_secret"
			hub := hubWith(t, quirks, paths...)
			Write(t, os.Getenv("HF_HOME"), "token", "hf_secret\n")
			store := impatient(t)

			entries := Must(store.Expand(t.Context(), dataset))
			Equal(t, "files", rels(entries), strings.Join(paths, ","))
			for _, e := range entries {
				Equal(t, "content", string(Must(io.ReadAll(store.Open(t.Context(), e.Info)))), e.Rel)
				Equal(t, "range", string(Must(io.ReadAll(store.OpenRange(t.Context(), e.Name, 1, 2)))), e.Rel[1:3])
				Equal(t, "found again", Must(impatient(t).Stat(t.Context(), e.Name)), e.Info)
			}
			Equal(t, "tokens sent to the file server", hub.TakeLog().LeakedTokens, 0)
		})
	}
}

func TestASignedAddressIsUsedAgain(t *testing.T) {
	hub := hubWith(t, hubfake.Quirks{SignedUses: 3}, "file")
	store := impatient(t)
	info := Must(store.Stat(t.Context(), dataset+"/file"))
	hub.TakeLog()
	for range 6 {
		Check(t, store.ReadAt(t.Context(), info, make([]byte, 2), 1))
	}
	Equal(t, "resolves", hub.TakeLog().Resolves, 2)
}

func TestAGlobListsOnlyWhatItNeeds(t *testing.T) {
	hub := hubWith(t, hubfake.Quirks{}, "data/a1/f.x", "data/a1/deep/g.x", "data/a2/f.x", "data/b/f.x", "other/f.x")
	for glob, want := range map[string]struct{ files, listed string }{
		"data/a*/f.x":      {"a1/f.x,a2/f.x", ",data,data/a1,data/a2"},
		"data/{a2,b}/*.x":  {"a2/f.x,b/f.x", ",data,data/a2,data/b"},
		"data/{b/f.x,a2}":  {"a2/f.x,b/f.x", ",data/**"},
		"data/a1*/**/g.x":  {"a1/deep/g.x", ",data,data/a1/**"},
		"data/a1/":         {"deep/g.x,f.x", "data,data/a1/**"},
		"data/a1/deep/g.x": {"g.x", "data/a1/deep"},
	} {
		Equal(t, glob, rels(Must(impatient(t).Expand(t.Context(), dataset+"/"+glob))), want.files)
		listed := slices.DeleteFunc(hub.TakeLog().Listed, func(folder string) bool {
			return strings.ContainsAny(strings.TrimSuffix(folder, "/**"), "*{") // the glob, tried as a plain name
		})
		slices.Sort(listed)
		Equal(t, "listed for "+glob, strings.Join(listed, ","), want.listed)
	}
}

func TestRevisionsArePinned(t *testing.T) {
	hub := hubWith(t, hubfake.Quirks{}, "f")
	for spelled, revision := range map[string]string{
		"v1.0":                 "v1.0",
		"refs/pr/12":           "refs/pr/12",
		"refs/convert/parquet": "refs/convert/parquet",
		"my%2Fbranch":          "my/branch",
	} {
		commit := hub.PutAt("o/d", revision, "a/f", []byte(revision))
		store := impatient(t)
		name := dataset + "@" + spelled + "/a/f"
		Equal(t, "name", Must(store.Stat(t.Context(), name)).Name, dataset+"@"+commit+"/a/f")
		Equal(t, "parts", storage.Parts(name), []string{"datasets", "o", "d", "a", "f"})

		hub.PutAt("o/d", revision, "a/f", []byte("later"))
		Equal(t, "content", string(Must(store.ForProcesses(2).ReadFile(t.Context(), name))), revision)
	}
}

func TestTheHubsRefusalsHaveRemedies(t *testing.T) {
	failing := func(part string, status int, code string) hubfake.Quirks {
		return hubfake.Quirks{PageSize: 1, Intercept: func(w http.ResponseWriter, r *http.Request) bool {
			fails := strings.Contains(r.URL.String(), part)
			if fails {
				hubfake.Fail(w, status, code)
			}
			return fails
		}}
	}
	for _, c := range []struct {
		quirks     hubfake.Quirks
		name, says string
	}{
		{hubfake.Quirks{}, "hf://datasets/o/none/f", "no such dataset"},
		{hubfake.Quirks{}, dataset + "@none/f", "no such revision"},
		{hubfake.Quirks{}, "hf://o/d", "hf://datasets/NAMESPACE/NAME"},
		{hubfake.Quirks{}, dataset + "/../../f", "hf://datasets/NAMESPACE/NAME"},
		{hubfake.Quirks{Token: "other"}, dataset + "/f", "it is private"},
		{hubfake.Quirks{Token: "other", Gated: true}, dataset + "/f", "accept its terms"},
		{hubfake.Quirks{ThrottleEvery: 1}, dataset + "/f", "keeps throttling"},
		{failing("/f", http.StatusNotFound, "EntryNotFound"), dataset + "/f", "does not have it"},
		{failing("cursor", http.StatusNotFound, "EntryNotFound"), dataset + "/f", "cut its listing short"},
		{failing("/tree/", http.StatusNotFound, ""), dataset + "/f", "HTTP 404"},
		{failing("/blob/", http.StatusNotFound, ""), dataset + "/f", "refuses the address"},
	} {
		hubWith(t, c.quirks, "e", "f")
		t.Setenv("HF_TOKEN", "hf_secret")
		_, err := impatient(t).ReadFile(t.Context(), c.name)
		Fails(t, err, c.name, c.says)
		Equal(t, c.says+": taken for a missing file", errors.Is(err, fs.ErrNotExist), false)
		Equal(t, c.says+": tells a secret", strings.Contains(err.Error(), "secret"), false)
	}
}

func TestOnlyALimitThatIsUsedUpMeansWaiting(t *testing.T) {
	for header, want := range map[string]time.Duration{
		`"resolvers";r=0;t=55`:           55 * time.Second,
		`"api";r=10;t=55`:                0,
		`"api";r=9;t=5, "day"; r=0; t=7`: 7 * time.Second,
		`"api";r=0;t=999999`:             5 * time.Minute,
		`nonsense`:                       0,
	} {
		Equal(t, header, storage.LimitWait(http.Header{"Ratelimit": {header}}), want)
	}
}

func TestNothingIsAskedWhileALimitIsUsedUp(t *testing.T) {
	var requests atomic.Int32
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hubWith(t, hubfake.Quirks{Intercept: func(w http.ResponseWriter, _ *http.Request) bool {
		requests.Add(1)
		time.AfterFunc(200*time.Millisecond, cancel)
		w.Header().Set("RateLimit", `"resolvers";r=0;t=300`)
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	}})

	_, err := impatient(t).Stat(ctx, dataset+"/f")
	is(t, err, context.Canceled)
	Equal(t, "requests", requests.Load(), int32(1))
}
