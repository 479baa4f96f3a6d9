package ordered

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run under synctest, whose clock moves only when every goroutine waits. So a sleep fixes the order of
// events at no cost, and a deadlock or a leaked goroutine fails the test.

var errInjected = errors.New("injected failure")

// A stream makes tasks that write their number to an output, and records what becomes of them.
type stream struct {
	length int
	weight int64
	// These may be nil. They run inside the phase of that name, commit after half of the task's output.
	next   func(i int) error
	work   func(ctx context.Context, i int) error
	commit func(i int) error

	mu       sync.Mutex
	releases []int // by task
	working  map[int]bool
	output   []int // each task writes its number twice
}

// run also checks what must hold however the stream ends.
func (s *stream) run(ctx context.Context, t *testing.T, budget *Budget) error {
	t.Helper()
	s.working = map[int]bool{}
	err := Run(ctx, budget, func() (Task, error) { return s.newTask(t) })

	s.mu.Lock()
	defer s.mu.Unlock()
	for i, n := range s.releases {
		if n != 1 {
			t.Errorf("task %d was released %d times", i, n)
		}
	}
	return err
}

func (s *stream) newTask(t *testing.T) (Task, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := len(s.releases)
	if i == s.length {
		return Task{}, io.EOF
	}
	if s.next != nil {
		if err := s.next(i); err != nil {
			return Task{}, err
		}
	}

	s.releases = append(s.releases, 0)
	return Task{
		Weight:  s.weight,
		Work:    func(ctx context.Context) error { return s.doWork(ctx, i) },
		Commit:  func() error { return s.doCommit(t, i) },
		Release: func() { s.doRelease(t, i) },
	}, nil
}

func (s *stream) setWorking(i int, working bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.working[i] = working
}

func (s *stream) doWork(ctx context.Context, i int) error {
	s.setWorking(i, true)
	defer s.setWorking(i, false)
	if s.work == nil {
		return nil
	}
	return s.work(ctx, i)
}

func (s *stream) doCommit(t *testing.T, i int) error {
	s.mu.Lock()
	working, began := s.working[i]
	if working || !began || s.releases[i] > 0 {
		t.Errorf("task %d was committed before its work had ended, or after its release", i)
	}
	s.mu.Unlock()

	s.output = append(s.output, i)
	if s.commit != nil {
		if err := s.commit(i); err != nil {
			return err
		}
	}
	s.output = append(s.output, i)
	return nil
}

func (s *stream) doRelease(t *testing.T, i int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.working[i] {
		t.Errorf("task %d was released during its work", i)
	}
	s.releases[i]++
}

// wantOutput checks that the first tasks were written whole and in order, and then just the given halves.
func (s *stream) wantOutput(t *testing.T, whole int, halves ...int) {
	t.Helper()
	var want []int
	for i := range whole {
		want = append(want, i, i)
	}
	want = append(want, halves...)
	if !slices.Equal(s.output, want) {
		t.Errorf("the output is %v, want %v", s.output, want)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

// wantFree checks that exactly so much of a budget is free.
func wantFree(t *testing.T, b *Budget, weight int64) {
	t.Helper()
	if !b.free.TryAcquire(weight) || b.free.TryAcquire(1) {
		t.Errorf("the free part of the budget is not %d", weight)
	}
}

func failAt(n int) func(int) error {
	return func(i int) error {
		if i == n {
			return errInjected
		}
		return nil
	}
}

// A gauge keeps the highest value of a count.
type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
}

func TestCommitsKeepTheOrderWhenWorkEndsInReverse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := stream{length: 20, weight: 1, work: func(_ context.Context, i int) error {
			time.Sleep(time.Duration(20-i) * time.Second)
			return nil
		}}
		start := time.Now()
		wantError(t, s.run(t.Context(), t, NewBudget(20, 1)), nil)
		s.wantOutput(t, 20)
		if took := time.Since(start); took != 20*time.Second {
			t.Errorf("the tasks did not work at once: they took %v", took)
		}
	})
}

// A task holds its memory until it is released, which a slow output delays.
func TestTheBudgetBoundsTheTasksOfAllStreams(t *testing.T) {
	for weight, want := range map[int64]int{100: 3, 50: 6, 1 << 40: 3} {
		synctest.Test(t, func(t *testing.T) {
			budget := NewBudget(3, 100)
			var held gauge
			var streams sync.WaitGroup
			for range 3 {
				s := stream{length: 20, weight: weight}
				s.work = func(context.Context, int) error {
					held.add(1)
					return nil
				}
				s.commit = func(int) error {
					time.Sleep(time.Second)
					held.add(-1)
					return nil
				}
				streams.Go(func() {
					wantError(t, s.run(t.Context(), t, budget), nil)
					s.wantOutput(t, 20)
				})
			}
			streams.Wait()

			if held.peak != want {
				t.Errorf("%d tasks of weight %d were under way, want %d", held.peak, weight, want)
			}
			wantFree(t, budget, 300)
		})
	}
}

func TestTasksWithoutWeightAreBoundedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var held gauge
		s := stream{length: 4 * maxQueued}
		s.next = func(int) error {
			held.add(1)
			return nil
		}
		s.commit = func(int) error {
			time.Sleep(time.Second)
			held.add(-1)
			return nil
		}
		wantError(t, s.run(t.Context(), t, NewBudget(1, 1)), nil)
		// One more is being committed, and one waits to join the queue.
		if held.peak != maxQueued+2 {
			t.Errorf("%d tasks were under way", held.peak)
		}
	})
}

// Whatever was written after a failure would leave a gap in an output that looks whole.
func TestAFailureInAnyPhaseEndsTheOutputThere(t *testing.T) {
	const length = 12
	for _, phase := range []string{"next", "work", "commit"} {
		for at := range length {
			t.Run(fmt.Sprint(phase, at), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { failInPhase(t, phase, at, length) })
			})
		}
	}
}

func failInPhase(t *testing.T, phase string, at, length int) {
	s := stream{length: length, weight: 1}
	s.work = func(_ context.Context, i int) error {
		time.Sleep(time.Duration(i+1) * time.Second)
		if phase == "work" {
			return failAt(at)(i)
		}
		return nil
	}
	var halves []int
	switch phase {
	case "next":
		s.next = failAt(at)
	case "commit":
		s.commit = failAt(at)
		halves = []int{at}
	}

	budget := NewBudget(4, 1)
	wantError(t, s.run(t.Context(), t, budget), errInjected)
	s.wantOutput(t, at, halves...)
	wantFree(t, budget, 4)
}

func TestTheErrorIsTheFirstInOrderAndNotInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		later := errors.New("a later failure")
		s := stream{length: 9, weight: 1}
		s.next = func(i int) error { return map[int]error{3: later}[i] }
		s.work = func(_ context.Context, i int) error {
			time.Sleep(time.Duration(3-i) * time.Second)
			return map[int]error{1: errInjected, 2: later}[i]
		}
		wantError(t, s.run(t.Context(), t, NewBudget(9, 1)), errInjected)
		s.wantOutput(t, 1)
	})
}

func TestAFailureCancelsTheWorkAndStopsTheReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := stream{length: 1000, weight: 1, commit: failAt(0)}
		s.work = func(ctx context.Context, i int) error {
			if i > 0 {
				<-ctx.Done()
			}
			time.Sleep(time.Second)
			return ctx.Err()
		}
		wantError(t, s.run(t.Context(), t, NewBudget(4, 1)), errInjected)
		if len(s.releases) > 5 {
			t.Errorf("%d tasks were read, with room for 4", len(s.releases))
		}
	})
}

// The tasks here ignore the context and succeed, so only Run can tell that the output is not whole.
func TestACancelledStreamNeverSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		s := stream{length: 5, weight: 1}
		wantError(t, s.run(ctx, t, NewBudget(1, 1)), context.Canceled)
		s.wantOutput(t, 0)
	})
}

func TestCancellingEndsTheWaitForTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(2, 1)
		wantFree(t, budget, 2) // and so takes it, as another stream would
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()

		s := stream{length: 5, weight: 1}
		wantError(t, s.run(ctx, t, budget), context.DeadlineExceeded)
		s.wantOutput(t, 0)
		wantFree(t, budget, 0)
	})
}

// A decoder that meets the end of its data too soon wraps io.EOF. Taking that for the end loses rows.
func TestOnlyABareEOFFromNextEndsTheStream(t *testing.T) {
	cut := fmt.Errorf("reading a header: %w", io.EOF)
	for end, want := range map[error]error{io.EOF: nil, cut: cut} {
		wantError(t, Run(t.Context(), NewBudget(1, 1), func() (Task, error) { return Task{}, end }), want)
	}

	s := stream{length: 1, work: func(context.Context, int) error { return io.EOF }}
	wantError(t, s.run(t.Context(), t, NewBudget(1, 1)), io.EOF)
}

func TestEachCallsEveryNumberOnceWithinTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running gauge
		calls := make([]int, 10)
		err := Each(t.Context(), len(calls), 3, func(_ context.Context, i int) error {
			running.add(1)
			defer running.add(-1)
			time.Sleep(time.Second)
			calls[i]++
			return nil
		})
		wantError(t, err, nil)
		if running.peak != 3 || slices.Min(calls) != 1 || slices.Max(calls) != 1 {
			t.Errorf("%d ran at once, and the calls were %v", running.peak, calls)
		}
	})
}

func TestEachStartsNothingAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		err := Each(t.Context(), 10, 2, func(ctx context.Context, i int) error {
			calls.Add(1)
			if i == 0 {
				<-ctx.Done()
				return ctx.Err()
			}
			time.Sleep(time.Second)
			return errInjected
		})
		wantError(t, err, errInjected)
		if calls.Load() != 2 {
			t.Errorf("there were %d calls, want 2", calls.Load())
		}
	})
}

func TestEachNeverSucceedsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, Each(ctx, 10, 1, func(context.Context, int) error { return nil }), context.Canceled)
}
