package provider

import (
	"time"

	"github.com/robotsieve/robotsieve/storage"
)

// Settings are what a service is made from. Each reads those that concern it.
type Settings struct {
	Store *storage.Store
	// WorkDir is a local folder of this service's own, which outlasts a kill and a failed fetch.
	WorkDir string
	// UserAgent names the tool, and the user's contact if one was given.
	UserAgent string
	// Shards is how many processes share the service's limits, at least 1.
	Shards int
	// Rate, if not 0, replaces the service's limits: the requests a second of all shards together.
	Rate float64
	// Backoff, if not 0, replaces the waits before a retry, so that tests need not sit through them.
	Backoff time.Duration
	// Now is the clock.
	Now func() time.Time
	// Warn, if set, tells the user of something, also in a dry run.
	Warn func(text string)

	// AtRetrieval and AtLatest say at which times the policy judges a row. Under "either" both are set.
	AtRetrieval, AtLatest bool
	// AsOf is the policy's as_of, or 0 for the newest capture.
	AsOf int64
	// BlockedFails is the policy's blocked_answers: failure, and HasMaxAge says that it sets max_age.
	BlockedFails, HasMaxAge bool
	// AllHistory asks for verdicts that equal those from the whole crawls.
	AllHistory bool
	// Budget, if not 0, is the time after which the fetch is stopped.
	Budget time.Duration
	// Scale, if over 1, has Estimate take each origin for this many, since the corpus is a sample.
	Scale float64

	// These addresses default to the public services.
	CrawlBase, CrawlList, WaybackBase string
	// Crawls, if set, replaces the choice of crawls.
	Crawls []string
	// AllowPrivate lets requests to sites reach addresses that are not public.
	AllowPrivate bool
}
