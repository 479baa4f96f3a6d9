package wayback

import (
	"net/http"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	fake "github.com/robotsieve/robotsieve/internal/testutil/waybackfake"
)

const twin = "https://www.a.example/robots.txt"

func TestDailyRedirectsToATwinCostOneReplay(t *testing.T) {
	tr := newTrial(t)
	for n := range 30 {
		at := float64(n)
		tr.server.Captures = append(tr.server.Captures, redirect(robots, at, twin), file(twin, at, "A"))
	}
	Equal(t, "requests", tr.fetch(), [2]int{1, 2})
	Equal(t, "a redirect and its target for days 10 to 21", len(tr.job.Captures()), 24)
}

func TestARedirectToATwinMayGetTheArchivesOwn404(t *testing.T) {
	tr := newTrial(t, redirect(robots, 5, twin), file(twin, 5, "A"))
	tr.server.Fault = func(_ int, r fake.Request) fake.Fault {
		if strings.HasSuffix(r.URI, "id_/"+robots) {
			return fake.Fault{Status: http.StatusNotFound}
		}
		return fake.Fault{}
	}
	tr.fetch()
	tr.holds("5 301 "+twin, "5 200 A @"+twin)
}

func TestNothingIsConfirmedAcrossALostCapture(t *testing.T) {
	lost := file(robots, 5, "B")
	lost.Gone = true
	tr := newTrial(t, file(robots, 1, "A"), lost, file(robots, 30, "A"))
	tr.fetch()
	tr.holds("1 200 A", "5 0")
}

func TestATargetWithAnAmpersand(t *testing.T) {
	const target = other + "?a=1&b=2"
	tr := newTrial(t, redirect(robots, 5, target), file(target, 5, "A"))
	tr.fetch()
	tr.holds("5 301 "+target, "5 200 A @"+target)
}

func TestRecordedMementosAreRecognised(t *testing.T) {
	for name, want := range map[string]int{
		"follows_historical_redirects":                2,
		"raises_for_mementos_that_redirect_in_a_loop": 2,
		"with_path_based_redirects":                   2,
		"raises_no_memento_error":                     0,
	} {
		var cassette struct {
			Interactions []struct {
				Request  struct{ URI string }
				Response struct {
					Headers http.Header
					Status  struct{ Code int }
				}
			}
		}
		text := Read(Shared(t, "real/services/wayback/test_get_memento_"+name+".yaml"))
		Need(t, yaml.Unmarshal([]byte(text), &cassette))

		found := 0
		for _, recorded := range cassette.Interactions {
			r := &reply{status: recorded.Response.Status.Code, header: recorded.Response.Headers}
			_, replayed, _ := strings.Cut(recorded.Request.URI, "/web/")
			timestamp, original, _ := strings.Cut(replayed, "id_/")
			l, _ := parseLine(timestamp, original, "-", "-")
			if r.isArchived() && Must(readMemento(l, r)) != nil {
				found++
			}
		}
		Equal(t, name, found, want)
	}
}
