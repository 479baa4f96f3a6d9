package live

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// serverLocks lets one request at a time go to each server. It remembers only servers that are in use.
type serverLocks struct {
	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	lock    *semaphore.Weighted
	members int
}

func (s *serverLocks) take(ctx context.Context, server string) (release func(), err error) {
	q := s.join(server)
	if err := q.lock.Acquire(ctx, 1); err != nil {
		s.leave(server, q)
		return nil, err
	}
	return func() {
		q.lock.Release(1)
		s.leave(server, q)
	}, nil
}

func (s *serverLocks) join(server string) *queue {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.queues == nil {
		s.queues = map[string]*queue{}
	}
	q := s.queues[server]
	if q == nil {
		q = &queue{lock: semaphore.NewWeighted(1)}
		s.queues[server] = q
	}
	q.members++
	return q
}

func (s *serverLocks) leave(server string, q *queue) {
	s.mu.Lock()
	defer s.mu.Unlock()

	q.members--
	if q.members == 0 {
		delete(s.queues, server)
	}
}
