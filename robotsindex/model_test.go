package robotsindex

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

type fetch struct {
	url, location, body, digest string
	time                        int64
	status                      int
	revisit, cut                bool
}

func source(name string, fetches ...fetch) Source {
	return Source{Name: name, Read: func(_ context.Context, in *Writer) error {
		for i, f := range fetches {
			chunk := in.NewChunk()
			err := chunk.Add(&Record{
				URL:      f.url,
				Time:     f.time,
				Status:   f.status,
				Location: f.location,
				Digest:   f.digest,
				Revisit:  f.revisit,
				Place:    int64(i),
				Body:     func() ([]byte, bool) { return []byte(f.body), !f.cut },
			})
			if err := cmp.Or(err, in.Commit(chunk)); err != nil {
				return err
			}
		}
		return nil
	}}
}

const (
	hosts = 12
	step  = 8 * 3600
	steps = 12
)

func origin(i int) string { return fmt.Sprintf("https://h%d.example", i) }

// randomFetches is dense in ties, loops and chains.
func randomFetches(random *rand.Rand) []fetch {
	address := func() string {
		return origin(random.IntN(hosts)) + []string{"/robots.txt", "/robots.txt", "/other"}[random.IntN(3)]
	}
	fetches := make([]fetch, 160)
	for i := range fetches {
		f := fetch{
			url:      address(),
			time:     int64(random.IntN(steps)) * step,
			status:   []int{200, 200, 203, 301, 302, 307, 404, 429, 503}[random.IntN(9)],
			location: address(),
			body:     fmt.Sprint("Disallow: /", random.IntN(25)),
			revisit:  random.IntN(6) == 0,
			cut:      random.IntN(9) == 0,
		}
		if f.revisit || random.IntN(2) == 0 {
			f.digest = fmt.Sprintf("sha1:%x", f.body)
		}
		fetches[i] = f
	}
	return fetches
}

// outcome sorts as captures of one second are ranked.
type outcome struct {
	rank   int // file, no file, failure
	sha    string
	status int
}

func (o outcome) compare(p outcome) int {
	return cmp.Or(cmp.Compare(o.rank, p.rank), strings.Compare(o.sha, p.sha), cmp.Compare(o.status, p.status))
}

// modelOutcome is the rules, written the slow and plain way.
func modelOutcome(all []fetch, f fetch, hops int) outcome {
	usable := func(o fetch) bool { return o.status/100 == 2 && !o.cut || o.status/100 == 3 || o.status == 404 }
	if f.revisit {
		f.cut = false
		if !slices.ContainsFunc(all, func(o fetch) bool {
			return !o.revisit && o.digest == f.digest && usable(o) && (f.status/100 != 2 || o.status/100 == 2)
		}) {
			return outcome{rank: 2}
		}
	}
	switch {
	case !usable(f) || f.status/100 == 3 && hops == 5:
		return outcome{rank: 2}
	case f.status == 404:
		return outcome{rank: 1, status: 404}
	case f.status/100 == 2:
		return outcome{0, storage.SumOf([]byte(f.body)).SHA256, f.status}
	}
	best := outcome{rank: 2}
	closest := int64(2*86400 + 2)
	for _, o := range all {
		distance := max(2*(f.time-o.time), 2*(o.time-f.time)+1)
		if o.url != f.location || distance > closest || distance > 2*86400+1 {
			continue
		}
		if got := modelOutcome(all, o, hops+1); distance < closest || got.compare(best) < 0 {
			best = got
			closest = distance
		}
	}
	return best
}

func modelAnswers(all []fetch) (answers []string) {
	for host := range hosts {
		for at := range int64(steps) {
			answers = append(answers, modelAnswer(all, origin(host)+"/robots.txt", at*step))
		}
	}
	return answers
}

func modelAnswer(all []fetch, url string, at int64) string {
	best := outcome{rank: 2}
	time := int64(-1)
	for _, f := range all {
		if f.url != url || f.time > at || f.time < time {
			continue
		}
		got := modelOutcome(all, f, 0)
		if got.rank < 2 && (f.time > time || got.compare(best) < 0) {
			best = got
			time = f.time
		}
	}
	return fmt.Sprint(time, best)
}

func answersOf(ctx context.Context, dir string) (answers []string, err error) {
	x, err := Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer x.Close()
	h := x.NewHistory(false)
	for host := range hosts {
		h.Prefetch([]Origin{NewOrigin(origin(host))})
		h.Load(NewOrigin(origin(host)))
		for at := range int64(steps) {
			c := Capture{}
			got := outcome{rank: 2}
			switch {
			case !h.InEffect(at*step, &c):
				c.Time = -1
			case c.HasFile && len(h.Chain(&c)) > 0:
				got = outcome{0, storage.SumOf(h.Body(&c)).SHA256, c.Status}
			default:
				got = outcome{1, "", c.Status}
			}
			answers = append(answers, fmt.Sprint(c.Time, got))
		}
	}
	return answers, h.Err()
}

func split(fetches []fetch, size int) (sources []Source) {
	for part := range slices.Chunk(fetches, size) {
		sources = append(sources, source(fmt.Sprint("part", len(sources)), part...))
	}
	return sources
}

func infoOf(ctx context.Context, dir string) Info {
	x := Must(Open(ctx, dir))
	defer x.Close()
	return Must(x.Info(), x.Verify())
}

// However the captures are ordered, split, sharded, compacted or exported, the answers are the model's.
func TestAnswersDependOnTheCapturesAlone(t *testing.T) {
	for seed := range uint64(12) {
		ctx := t.Context()
		random := rand.New(rand.NewPCG(seed, 0))
		fetches := randomFetches(random)
		want := modelAnswers(fetches)
		whole := t.TempDir()
		check := func(how, dir string) {
			t.Helper()
			Equal(t, fmt.Sprint("seed ", seed, ", ", how), Must(answersOf(ctx, dir)), want)
		}
		Must(Add(ctx, whole, split(fetches, 1000), BuildOptions{Workers: 1}))
		check("one source", whole)

		random.Shuffle(len(fetches), func(i, j int) { fetches[i], fetches[j] = fetches[j], fetches[i] })
		layered := t.TempDir()
		sharded := t.TempDir()
		exported := t.TempDir()
		filtered := t.TempDir()
		for _, s := range split(fetches, 45) {
			Must(Add(ctx, layered, []Source{s}, BuildOptions{}))
		}
		check("four calls", layered)
		Must(Compact(ctx, layered, BuildOptions{}))
		check("compacted", layered)

		for _, shard := range []int{2, 0, 0, 1} {
			Must(Add(ctx, sharded, split(fetches, 30), BuildOptions{Shard: shard, Shards: 3}))
		}
		Must(Merge(ctx, sharded, BuildOptions{Shard: 0, Shards: 2}))
		Must(Merge(ctx, sharded, BuildOptions{}))
		check("sharded", sharded)
		Equal(t, "identity when compacted", infoOf(ctx, layered).Identity, infoOf(ctx, whole).Identity)
		Equal(t, "identity when sharded", infoOf(ctx, sharded).Identity, infoOf(ctx, whole).Identity)

		x := Must(Open(ctx, layered))
		Must(Add(ctx, exported, []Source{{Name: "export", Read: func(ctx context.Context, in *Writer) error {
			chunk := in.NewChunk()
			return cmp.Or(x.Export(ctx, chunk.Add), in.Commit(chunk))
		}}}, BuildOptions{}))
		Check(t, x.Close())
		check("exported", exported)

		Must(Add(ctx, filtered, split(fetches, 60), BuildOptions{OnlyRobots: true}))
		check("only robots", filtered)
	}
}
