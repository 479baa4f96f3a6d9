package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

const (
	missingBatch  = 256
	maxKnownHosts = 8
)

var (
	errNoSuchName = errors.New("the name does not exist")
	errNoDNS      = fmt.Errorf("the name does not resolve, and no other is known to: " +
		"check this machine's DNS, or if only a proxy can resolve names give --allow-private")
)

type missingFile struct {
	file string
	hops []provider.Capture
}

// missing holds the files whose host is said not to exist. A resolver that is cut off may say so of
// every name, so it is believed only if it afterwards resolves a known host: one that should exist.
type missing struct {
	mu         sync.Mutex
	files      []missingFile
	knownHosts []string
}

// resolved makes a name the first known host.
func (m *missing) resolved(host string) {
	m.mu.Lock()
	defer m.mu.Unlock()

	if !slices.Contains(m.knownHosts, host) {
		m.knownHosts = slices.Insert(m.knownHosts, 0, host)
		m.knownHosts = m.knownHosts[:min(len(m.knownHosts), maxKnownHosts)]
	}
}

// suggest offers a host that has captures, for a fetch in which only dead names are left to ask.
func (m *missing) suggest(host string) {
	m.mu.Lock()
	defer m.mu.Unlock()

	if len(m.knownHosts) < maxKnownHosts && !weburl.IsAddress(host) && !isNumeric(host) {
		m.knownHosts = append(m.knownHosts, host)
	}
}

func (m *missing) add(file missingFile) (full bool) {
	m.mu.Lock()
	defer m.mu.Unlock()

	m.files = append(m.files, file)
	return len(m.files) >= missingBatch
}

func (m *missing) take() (files []missingFile, knownHosts []string) {
	m.mu.Lock()
	defer m.mu.Unlock()

	files = m.files
	m.files = nil
	return files, slices.Clone(m.knownHosts)
}

func (r *run) holdMissing(ctx context.Context, file missingFile) error {
	full := r.missing.add(file)
	if !full {
		return nil
	}
	return r.judgeMissing(ctx)
}

// judgeMissing settles the held files if the resolver works, and fails them if not.
func (r *run) judgeMissing(ctx context.Context) error {
	files, knownHosts := r.missing.take()
	if len(files) == 0 {
		return nil
	}

	works := slices.ContainsFunc(knownHosts, func(host string) bool {
		_, err := r.addresses(ctx, host)
		return err == nil
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}

	for _, held := range files {
		if !works {
			r.job.Fail(held.file, errNoDNS)
			continue
		}
		r.job.Skip(held.file, errNoSuchName)
		if err := r.settle(ctx, answered, held.file, held.hops); err != nil {
			return err
		}
	}
	return nil
}
