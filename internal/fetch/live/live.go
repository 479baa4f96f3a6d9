package live

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http/httpproxy"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

const (
	// maxOrigins is well above maxConnections, so that those which wait for a busy address hold up no others.
	maxOrigins     = 8192
	maxConnections = 512
	maxLookups     = 128

	// A file is asked for unless its newest capture is at most maxAge old.
	maxAge = 7 * timeparse.Day
	// A settled file is left alone for the rest of its hour and settledHours more.
	settledHours = 24
)

// network is all that the service knows of the world outside.
type network struct {
	lookup   func(ctx context.Context, name string) ([]netip.Addr, error)
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	isPublic func(netip.Addr) bool
	proxies  *httpproxy.Config
	tls      *tls.Config

	// connectTime bounds a look-up or a connection, and requestTime all of a request, to its body's end.
	connectTime time.Duration
	requestTime time.Duration
}

type service struct {
	settings provider.Settings
	network  network

	proxyFor    func(*url.URL) (*url.URL, error)
	limiter     *rate.Limiter
	serverLocks serverLocks
	connections *semaphore.Weighted
	lookups     *semaphore.Weighted
	knownSites  knownSites
}

// New makes the service, with the proxies that the environment names.
func New(settings provider.Settings) (provider.Service, error) {
	lookup := func(ctx context.Context, name string) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	}
	dialer := &net.Dialer{KeepAlive: -1}

	return newService(settings, network{
		lookup:      lookup,
		dial:        dialer.DialContext,
		isPublic:    isPublic,
		proxies:     httpproxy.FromEnvironment(),
		tls:         &tls.Config{},
		connectTime: 10 * time.Second,
		requestTime: 30 * time.Second,
	})
}

func newService(settings provider.Settings, outside network) (provider.Service, error) {
	if !httpguts.ValidHeaderFieldValue(settings.UserAgent) {
		return nil, fmt.Errorf("the User-Agent %q holds a control character", settings.UserAgent)
	}
	if err := checkProxies(outside.proxies); err != nil {
		return nil, err
	}

	limit := rate.Inf
	if settings.Rate > 0 {
		limit = rate.Limit(settings.Rate / float64(max(settings.Shards, 1)))
	}
	if settings.Now == nil {
		settings.Now = time.Now
	}

	return &service{
		settings:    settings,
		network:     outside,
		proxyFor:    outside.proxies.ProxyFunc(),
		limiter:     rate.NewLimiter(limit, 1),
		connections: semaphore.NewWeighted(maxConnections),
		lookups:     semaphore.NewWeighted(maxLookups),
	}, nil
}

// Cuts has none to give: one capture of today serves all of an origin's rows.
func (s *service) Cuts(context.Context) ([]int64, error) { return nil, nil }

// What Estimate assumes.
const (
	guessedBytes          = 4 << 10
	guessedRequestsPerTen = 15 // files, for their redirects
	guessedRate           = 200
)

// Estimate opens no connection and looks up no name.
func (s *service) Estimate(ctx context.Context, job provider.Job) (provider.Cost, error) {
	cost, _, err := s.count(ctx, job)
	return cost, err
}

// count returns the cost of a fetch, and the rows of the origins that it asks.
func (s *service) count(ctx context.Context, job provider.Job) (cost provider.Cost, rows int64, err error) {
	var files int64
	for req, err := range job.OriginRequests(ctx) {
		if err != nil {
			return provider.Cost{}, 0, err
		}
		paths := s.lacking(job, req)
		if len(paths) > 0 {
			cost.Origins++
			rows += req.Rows
			files += int64(len(paths))
		}
	}

	cost.Requests = files * guessedRequestsPerTen / 10
	cost.Captures = cost.Requests
	cost.Bytes = cost.Requests * guessedBytes
	perSecond := min(guessedRate, float64(s.limiter.Limit()))
	cost.Time = time.Duration(float64(cost.Requests) / perSecond * float64(time.Second))
	return cost, rows, nil
}

// lacking returns the paths to ask an origin for.
func (s *service) lacking(job provider.Job, req *provider.Request) (paths []string) {
	mayBeSettled := job.MayHaveAsked(req.Origin)
	for _, file := range req.Files() {
		needsNone := s.isRecent(file.Newest) || mayBeSettled && s.isSettled(job, req.Origin+file.Path)
		if !needsNone {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// isRecent does not believe a capture that is dated in the future.
func (s *service) isRecent(newest int64) bool {
	now := s.settings.Now().Unix()
	return now-maxAge <= newest && newest <= now+timeparse.Day
}

// The ways in which a file is settled. A refusal does not bind a fetch that allows private addresses.
const (
	answered = "live "
	refused  = "live refused "
)

func question(way, file string, hour int64) string {
	return way + strconv.FormatInt(hour, 10) + " " + file
}

func (s *service) hour() int64 { return s.settings.Now().Unix() / int64(time.Hour/time.Second) }

func (s *service) isSettled(job provider.Job, file string) bool {
	now := s.hour()
	for hour := now; hour >= now-settledHours; hour-- {
		if job.Asked(question(answered, file, hour)) {
			return true
		}
		if !s.settings.AllowPrivate && job.Asked(question(refused, file, hour)) {
			return true
		}
	}
	return false
}
