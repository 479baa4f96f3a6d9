package live

import (
	"context"
	"sync"
)

// slots lets as many go on at once as it has room for.
type slots chan struct{}

func (s slots) take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s slots) release() { <-s }

// serverLocks lets one request at a time go to each server. It remembers only servers that are in use.
type serverLocks struct {
	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	lock    slots
	members int
}

func (t *serverLocks) take(ctx context.Context, server string) (release func(), err error) {
	q := t.join(server)
	if err := q.lock.take(ctx); err != nil {
		t.leave(server, q)
		return nil, err
	}
	return func() {
		q.lock.release()
		t.leave(server, q)
	}, nil
}

func (t *serverLocks) join(server string) *queue {
	t.mu.Lock()
	defer t.mu.Unlock()

	if t.queues == nil {
		t.queues = map[string]*queue{}
	}
	q := t.queues[server]
	if q == nil {
		q = &queue{lock: make(slots, 1)}
		t.queues[server] = q
	}
	q.members++
	return q
}

func (t *serverLocks) leave(server string, q *queue) {
	t.mu.Lock()
	defer t.mu.Unlock()

	q.members--
	if q.members == 0 {
		delete(t.queues, server)
	}
}
