package live

// A site whose name does not resolve, or which refuses the connection, is dead. Every site looks so when our own
// network is down. So such a file is held back, and stored as a failed capture only if it is still dead when asked
// again between two connections to sites that are known to exist.

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

const (
	deadBatch = 256
	// maxHeld is how many sites may seem dead before the first is reached.
	maxHeld       = 2 * maxOrigins
	maxKnownSites = 8
)

var (
	errNoSuchName  = errors.New("the name does not resolve")
	errRefused     = errors.New("the site refuses the connection")
	errNetworkDown = errors.New("every site seems dead, so none is stored as dead: " +
		"check this machine's network and DNS, or if only a proxy can resolve names give --allow-private")
)

// causeOfDeath returns errNoSuchName, errRefused, or nil for any other outcome.
func causeOfDeath(failure error) error {
	if errors.Is(failure, errRefused) {
		return errRefused
	}
	dns, ofDNS := errors.AsType[*net.DNSError](failure)
	_, ofProxy := errors.AsType[unreached](failure) // sites are dialled by number, and only a proxy by name
	if errors.Is(failure, errNoSuchName) || ofDNS && !dns.IsTimeout && !ofProxy {
		return errNoSuchName
	}
	return nil
}

// markRefusal tells a site's refusal of a connection from a proxy's.
func markRefusal(err error, way route) error {
	if way.proxy == nil && errors.Is(err, syscall.ECONNREFUSED) {
		return errRefused
	}
	return err
}

// knownSites are origins that should be reachable, the likeliest first.
type knownSites struct {
	mu sync.Mutex
	// Only an origin that is named shows that DNS works. An address, or a name without a dot, does not.
	named, unnamed []string
}

func (k *knownSites) listOf(origin string) *[]string {
	host := weburl.Host(origin)
	if strings.Contains(host, ".") && !weburl.IsAddress(host) && !isNumeric(host) {
		return &k.named
	}
	return &k.unnamed
}

// reached puts an origin first.
func (k *knownSites) reached(origin string) {
	k.mu.Lock()
	defer k.mu.Unlock()

	list := k.listOf(origin)
	if !slices.Contains(*list, origin) {
		*list = slices.Insert(*list, 0, origin)
		*list = (*list)[:min(len(*list), maxKnownSites)]
	}
}

// suggest offers an origin that has captures, for a fetch in which only dead ones are left to ask.
func (k *knownSites) suggest(origin string) {
	k.mu.Lock()
	defer k.mu.Unlock()

	list := k.listOf(origin)
	if len(*list) < maxKnownSites && !slices.Contains(*list, origin) {
		*list = append(*list, origin)
	}
}

// toCheck returns the origins of which one must be reachable before the files are taken for dead.
func (k *knownSites) toCheck(files []heldFile) []string {
	k.mu.Lock()
	defer k.mu.Unlock()

	needsDNS := slices.ContainsFunc(files, func(f heldFile) bool { return errors.Is(f.cause, errNoSuchName) })
	if needsDNS {
		return slices.Clone(k.named)
	}
	return slices.Concat(k.named, k.unnamed)
}

// A heldFile seems dead.
type heldFile struct {
	task  *originTask
	first target
	cause error
}

// hold keeps a file back, and checks the held ones whenever there is a batch of them.
func (r *run) hold(ctx context.Context, file heldFile) error {
	r.mu.Lock()
	r.held = append(r.held, file)
	files := r.held
	isDue := len(files)%deadBatch == 0 && (len(files) >= maxHeld || len(r.service.knownSites.toCheck(files)) > 0)
	if isDue {
		r.held = nil
	}
	r.mu.Unlock()

	if !isDue {
		return nil
	}
	return r.confirmDead(ctx, files)
}

// confirmDead asks for the files again and records the outcomes. It fails if our own network seems down.
func (r *run) confirmDead(ctx context.Context, files []heldFile) error {
	if len(files) == 0 {
		return nil
	}
	if err := r.checkNetwork(ctx, files); err != nil {
		return err
	}

	outcomes := make([]outcome, len(files))
	var group errgroup.Group
	group.SetLimit(maxOrigins)
	for i, file := range files {
		group.Go(func() error {
			outcomes[i] = r.follow(ctx, file.first)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := r.checkNetwork(ctx, files); err != nil {
		return err
	}

	for i, file := range files {
		if err := r.record(ctx, file.task, file.first, outcomes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) checkNetwork(ctx context.Context, files []heldFile) error {
	works := slices.ContainsFunc(r.service.knownSites.toCheck(files), func(origin string) bool {
		return r.isReachable(ctx, origin)
	})
	if works || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%s: %w: %w", files[0].first, files[0].cause, errNetworkDown)
}

// isReachable resolves an origin and connects to it, and sends no request.
func (r *run) isReachable(ctx context.Context, origin string) bool {
	routes, err := r.routes(ctx, target{origin: origin}.site())
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, r.service.network.requestTime)
	defer cancel()

	for _, way := range routes {
		conn, err := r.connect(ctx, way)
		if err == nil {
			conn.close()
			return true
		}
	}
	return false
}

// deadCapture says that an address gave no answer.
func (s *service) deadCapture(at target) provider.Capture {
	return provider.Capture{URL: at.String(), Time: s.settings.Now().Unix()}
}
