package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/ordered"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	"github.com/robotsieve/robotsieve/storage"
)

// A lockedFolder is a folder with a lock in it.
type lockedFolder struct {
	store *storage.Store
	dir   string
}

func (f lockedFolder) hold(ctx context.Context, job, role string) (*storage.Lock, error) {
	holder := storage.Holder{Job: job, Role: role, Description: "job " + job}
	return f.store.Hold(ctx, storage.Join(f.dir, "locks"), holder)
}

// holdAtOnce fails unless the lock is had well within the real time limit of a silent holder.
func (f lockedFolder) holdAtOnce(t *testing.T, job, role string) *storage.Lock {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	lock, err := f.hold(ctx, job, role)
	Check(t, err)
	t.Cleanup(func() { lock.Release(t.Context()) })
	return lock
}

func onDiskAndS3(t *testing.T, test func(*testing.T, lockedFolder)) {
	t.Helper()
	t.Run("disk", func(t *testing.T) { test(t, lockedFolder{impatient(t), t.TempDir()}) })
	t.Run("S3", func(t *testing.T) {
		s3fake.Start(t, s3fake.Quirks{IgnoreConditions: true})
		test(t, lockedFolder{impatient(t), "s3://bucket/out"})
	})
}

func TestLockIsSharedByOneJobAndRefusedToAnother(t *testing.T) {
	storage.ShortenLockTimes(t)
	onDiskAndS3(t, func(t *testing.T, f lockedFolder) {
		ctx := t.Context()
		first := f.holdAtOnce(t, "a", "")
		second := f.holdAtOnce(t, "a", "")
		first.Release(ctx)

		for range 2 { // on this machine, and then on another
			_, err := f.hold(ctx, "b", "")
			is(t, err, storage.ErrLocked)
			Fails(t, err, `"job a"`, fmt.Sprint("process ", os.Getpid()))
			second.MoveAway()
		}

		second.Release(ctx)
		f.holdAtOnce(t, "b", "").Release(ctx)
		Equal(t, "files left", len(Must(f.store.List(ctx, f.dir))), 0)
	})
}

func TestLockOfAKilledProcessDelaysNoResumption(t *testing.T) {
	onDiskAndS3(t, func(t *testing.T, f lockedFolder) {
		f.holdAtOnce(t, "a", "run").Kill()
		elsewhere := f.holdAtOnce(t, "b", "run") // any job, on the same machine
		elsewhere.Kill()
		elsewhere.MoveAway()
		f.holdAtOnce(t, "b", "run") // the same job, on any machine
	})
}

func TestHolderThatLostTheLockChangesNothing(t *testing.T) {
	storage.ShortenLockTimes(t)
	onDiskAndS3(t, func(t *testing.T, f lockedFolder) {
		ctx := t.Context()
		name := storage.Join(f.dir, "file")
		for _, successor := range []string{"a", "b"} {
			lock := f.holdAtOnce(t, "a", "run")
			Check(t, lock.Store().WriteFile(ctx, name, "", []byte("old")))
			begun := Must(lock.Store().Create(ctx, name, ""))
			lock.Kill()
			lock.MoveAway()

			next := f.holdAtOnce(t, successor, "run")
			is(t, begun.Commit(), storage.ErrLockLost)
			begun.Abort()
			is(t, lock.Store().Remove(ctx, name), storage.ErrLockLost)
			is(t, lock.Store().Replace(ctx, name, []byte("old"), []byte("new")), storage.ErrLockLost)
			Equal(t, "the file", string(Must(f.store.ReadFile(ctx, name))), "old")
			next.Release(ctx)
		}
	})
}

func TestSecondAttemptWaitsForOneOnItsMachine(t *testing.T) {
	onDiskAndS3(t, func(t *testing.T, f lockedFolder) {
		f.holdAtOnce(t, "a", "run")
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := f.hold(ctx, "a", "run")
		is(t, err, context.DeadlineExceeded)
	})
}

func TestOneOfManyJobsGetsTheLock(t *testing.T) {
	onDiskAndS3(t, func(t *testing.T, f lockedFolder) {
		var winners atomic.Int32
		Check(t, ordered.EachIO(t.Context(), 8, func(ctx context.Context, i int) error {
			lock, err := f.hold(ctx, fmt.Sprint(i), "run")
			if errors.Is(err, storage.ErrLocked) {
				return nil
			}
			if err == nil {
				winners.Add(1)
				t.Cleanup(func() { lock.Release(ctx) })
			}
			return err
		}))
		Equal(t, "winners", winners.Load(), 1)
	})
}

func TestFolderThatCannotBeLockedCanBeRead(t *testing.T) {
	dir := t.TempDir()
	name := Write(t, dir, "file", "old")
	store := storage.New(storage.Options{Fault: func(op, name string) error {
		if op == "create" && strings.HasSuffix(name, ".lock") {
			return os.ErrPermission
		}
		return nil
	}})
	held := lockedFolder{store, dir}.holdAtOnce(t, "a", "").Store()
	is(t, held.WriteFile(t.Context(), name, "", []byte("new")), os.ErrPermission)
	Equal(t, "the file", string(Must(held.ReadFile(t.Context(), name))), "old")
}

func TestReplaceLosesNothingWhereConditionsAreIgnored(t *testing.T) {
	server := s3fake.Start(t, s3fake.Quirks{IgnoreConditions: true})
	store := impatient(t)
	Check(t, store.Replace(t.Context(), key, nil, []byte("-")))
	Check(t, ordered.EachIO(t.Context(), 12, func(ctx context.Context, i int) error {
		for {
			old, err := store.ReadFile(ctx, key)
			if err == nil {
				err = store.Replace(ctx, key, old, append(bytes.Clone(old), byte(i)))
			}
			if !errors.Is(err, storage.ErrConflict) {
				return err
			}
		}
	}))
	Equal(t, "bytes", len(Must(store.ReadFile(t.Context(), key))), 13)
	Equal(t, "files", server.Keys(), []string{"key"})
}
