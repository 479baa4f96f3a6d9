package fetch

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/robotsieve/robotsieve/internal/fetch/cc"
	"github.com/robotsieve/robotsieve/internal/fetch/live"
	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/fetch/wayback"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/policy"
)

// A source is one of the services that a fetch can ask.
type source struct {
	name  string
	start func(provider.Settings) (provider.Service, error)
	// sparing asks for twins in a second round, and only where the origins lack evidence, since each costs requests.
	sparing bool
	// scales says that its estimate goes by provider.Settings.Scale. The others grow in step with the origins.
	scales bool
	// siteFiles says that it has tdmrep.json and ai.txt too.
	siteFiles bool
}

// allSources is every service. The first is the default.
var allSources = []source{
	{name: "cc", start: cc.New, scales: true},
	{name: "wayback", start: wayback.New, sparing: true, siteFiles: true},
	{name: "live", start: live.New, sparing: true, siteFiles: true},
}

// Options say which services are asked, and how.
type Options struct {
	// From lists cc, wayback and live, in the order in which they are asked. The default is cc.
	From []string
	// Top, if not 0, stops at this many origins, those with the most rows.
	Top int64
	// AllHistory asks for captures from their own time for the rows before the policy's horizon too.
	AllHistory bool
	// Budget, if not 0, ends the asking after this time, which is no error.
	Budget time.Duration
	// MaxFailed is the share of rows whose requests may stay failed. Nil is 1%.
	MaxFailed *float64
	// Crawls, if set, replaces the choice of Common Crawl's crawls.
	Crawls []string
	// These addresses default to the public services.
	CrawlBase, CrawlList, WaybackBase string
	// Rate, if not 0, replaces the services' limits: the requests a second of all shards together.
	Rate float64
	// Contact goes into the User-Agent, such as an e-mail address.
	Contact string
	// AllowPrivate lets live reach addresses that are not public.
	AllowPrivate bool
	// Backoff, if not 0, replaces the waits before a retry.
	Backoff time.Duration
}

const defaultMaxFailed = 0.01

func (o *Options) maxFailed() float64 {
	if o.MaxFailed == nil {
		return defaultMaxFailed
	}
	return *o.MaxFailed
}

// ignoresHorizon is also true if a crawl from before the horizon is named, which can only be meant for older rows.
func (j *Job) ignoresHorizon() bool {
	horizon := j.Policies.Needs().Horizon
	isOld := func(crawl string) bool {
		end, known := timeparse.EndOfCrawl(strings.ToUpper(crawl))
		return known && end < horizon
	}
	return j.AllHistory || slices.ContainsFunc(j.Crawls, isOld)
}

// Check reports a setting that is wrong whatever the corpus.
func (o *Options) Check() error {
	switch {
	case o.Top < 0:
		return fmt.Errorf("--top is a number of origins, or 0 for all")
	case o.Budget < 0:
		return fmt.Errorf("--budget is a time such as 90m or 2h, or 0 for no limit")
	case o.maxFailed() < 0 || o.maxFailed() > 1 || math.IsNaN(o.maxFailed()):
		return fmt.Errorf("--max-failed is a share from 0 to 1")
	case o.Rate < 0 || math.IsNaN(o.Rate) || math.IsInf(o.Rate, 0):
		return fmt.Errorf("--rate is the requests a second, or 0 for each service's own limit")
	case strings.ContainsFunc(o.Contact, unicode.IsControl):
		return fmt.Errorf("--contact goes into a header, so it must be one line of text")
	}
	_, err := o.sources()
	return err
}

// sources returns the services of From, each once.
func (o *Options) sources() (chosen []source, err error) {
	if len(o.From) == 0 {
		return allSources[:1], nil
	}
	for _, word := range o.From {
		name := strings.ToLower(strings.TrimSpace(word))
		named := func(k source) bool { return k.name == name }
		i := slices.IndexFunc(allSources, named)
		if i < 0 {
			return nil, fmt.Errorf("%q is no source of captures: give some of %s", word, sourceNames())
		}
		if !slices.ContainsFunc(chosen, named) {
			chosen = append(chosen, allSources[i])
		}
	}
	return chosen, nil
}

func sourceNames() string {
	var names []string
	for _, k := range allSources {
		names = append(names, k.name)
	}
	return strings.Join(names, ", ")
}

// checkSiteFiles reports the signals for which the chosen services have no evidence.
func checkSiteFiles(needs policy.Needs, runs []*sourceRun) error {
	if slices.ContainsFunc(runs, func(t *sourceRun) bool { return t.source.siteFiles }) {
		return nil
	}

	var lacking string
	switch {
	case needs.TDMRep && needs.AITxt:
		lacking = "tdmrep.json or ai.txt, so the signals tdmrep and ai_txt stay"
	case needs.TDMRep:
		lacking = "tdmrep.json, so the signal tdmrep stays"
	case needs.AITxt:
		lacking = "ai.txt, so the signal ai_txt stays"
	default:
		return nil
	}

	helpful := "cc,wayback"
	if needs.AtLatest {
		helpful += ",live"
	}
	return fmt.Errorf("the archives of Common Crawl have no %s unchecked where the index has no other evidence: "+
		"give --from %s, or to a run --fetch=%s", lacking, helpful, helpful)
}

// settings are those of a service whose own folder is workDir.
func (j *Job) settings(workDir string) provider.Settings {
	agent := "robotsieve/" + cmp.Or(j.Version, "devel")
	if j.Contact != "" {
		agent += " (" + j.Contact + ")"
	}

	needs := j.Policies.Needs()
	return provider.Settings{
		Store:        j.Store,
		WorkDir:      workDir,
		UserAgent:    agent,
		Shards:       max(j.Shards, 1),
		Rate:         j.Rate,
		Backoff:      j.Backoff,
		Now:          time.Now,
		AtRetrieval:  needs.AtRetrieval,
		AtLatest:     needs.AtLatest,
		AsOf:         needs.AsOf,
		BlockedFails: needs.BlockedFails,
		HasMaxAge:    needs.MaxAge != math.MaxInt64,
		AllHistory:   j.AllHistory,
		Budget:       j.Budget,
		Scale:        j.Scale,
		CrawlBase:    j.CrawlBase,
		CrawlList:    j.CrawlList,
		WaybackBase:  j.WaybackBase,
		Crawls:       j.Crawls,
		AllowPrivate: j.AllowPrivate,
	}
}
