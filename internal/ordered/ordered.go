// Package ordered works on the parts of a stream at once, and finishes them in order.
package ordered

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// Task is one part of a stream.
type Task struct {
	// Weight is about how many bytes the task holds from Work until Release.
	Weight int64
	// Work runs beside that of other tasks.
	Work func(context.Context) error
	// Commit runs after Work, and after the Commit of the task before.
	Commit func() error
	// Release, if set, runs last, whatever happened.
	Release func()
}

// Budget bounds the weight of the tasks under way, over any number of streams.
type Budget struct {
	free      *semaphore.Weighted
	maxWeight int64 // that one task counts for
}

// NewBudget has room for so many tasks, however heavy, or for more that are lighter than weight.
func NewBudget(tasks int, weight int64) *Budget {
	return &Budget{semaphore.NewWeighted(int64(tasks) * weight), weight}
}

// A started task holds a part of the budget.
type started struct {
	task   Task
	weight int64
	done   chan error // gets the outcome of Work
}

// start waits for room, and sets the task to work. If ctx ends first, that is the task's outcome.
func (b *Budget) start(ctx context.Context, task Task) started {
	s := started{task: task, weight: min(task.Weight, b.maxWeight), done: make(chan error, 1)}
	if err := b.free.Acquire(ctx, s.weight); err != nil {
		s.weight = 0
		s.done <- err
		return s
	}
	go func() { s.done <- task.Work(ctx) }()
	return s
}

// maxQueued bounds the tasks of one stream that wait for their Commit, however light.
const maxQueued = 256

// Run takes tasks from next until a bare io.EOF: an error that wraps one is a failure.
// It returns the first error in the stream's order, once every task that was started has been released.
func Run(ctx context.Context, budget *Budget, next func() (Task, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue := make(chan started, maxQueued)
	var producer errgroup.Group
	producer.Go(func() error {
		defer close(queue)
		for ctx.Err() == nil {
			task, err := next()
			if err != nil {
				return err
			}
			queue <- budget.start(ctx, task)
		}
		return ctx.Err()
	})

	var failure error
	for s := range queue {
		err := <-s.done
		if failure == nil {
			failure = err
		}
		if failure == nil {
			failure = s.task.Commit()
		}
		if failure != nil {
			cancel()
		}
		if s.task.Release != nil {
			s.task.Release()
		}
		budget.free.Release(s.weight)
	}

	err := producer.Wait()
	if failure != nil || err == io.EOF {
		return failure
	}
	return err
}

// Each calls do for 0 to n-1, at most limit at a time, and stops at an error.
func Each(ctx context.Context, n, limit int, do func(ctx context.Context, i int) error) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := 0; i < n && inner.Err() == nil; i++ {
		group.Go(func() error {
			// The wait for a free goroutine may have ended with another call's failure.
			if err := inner.Err(); err != nil {
				return err
			}
			return do(inner, i)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
