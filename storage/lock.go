package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/robotsieve/robotsieve/internal/retry"
)

// A lock is a folder, on disk or in S3, with one file for each holder. A process writes its own file and then lists
// the folder, and holds the lock if the list shows no contender. Of two that try at once at least one sees the other,
// so this needs no conditional write.
//
// A holder's file is written once, so whoever removes it has taken the lock away for good. The holder looks for it
// before each change that it makes (lock_guard.go). lock_contenders.go says when a contender's file may be removed.

var (
	// ErrLocked means that another job holds a lock.
	ErrLocked = errors.New("another job is using the folder")
	// ErrLockLost means that another process has taken a lock away.
	ErrLockLost = errors.New("another process has taken the folder over, so this one has stopped writing to it")
)

// Tests shorten these.
var (
	heartbeatInterval = 5 * time.Second
	// lockTimeout is how long a holder on another machine may be silent before it counts as dead.
	lockTimeout = 30 * time.Second
)

const (
	maxLockAttempts = 100
	releaseTimeout  = 10 * time.Second
)

// A Holder says who asks for a lock.
type Holder struct {
	// Job identifies the work. The processes of one job share the lock, and another job is refused.
	Job string
	// Role, if set, admits one process of the job at a time in that role. A later one waits for one that
	// runs on its own machine, and takes the lock away from one on another.
	Role string
	// Description names the job for those who are refused.
	Description string

	// patient holders have no job, share with nobody, and wait for their turn.
	patient bool
}

// lockRecord is the content of a holder's file.
type lockRecord struct {
	Description string    `json:"description"`
	Host        string    `json:"host"`
	Process     int       `json:"process"`
	Since       time.Time `json:"since"`
}

// A Lock is one process's hold on a folder.
type Lock struct {
	store  *Store
	dir    string
	holder Holder

	id            lockID
	livenessFile  *livenessFile
	stopHeartbeat func()
	// failure says why the lock is not held, once that is known.
	failure atomic.Pointer[error]
}

// Hold takes the lock whose files lie in dir, or fails with ErrLocked.
// Where the holder's file cannot be written, it returns a Lock under which files can only be read.
func (s *Store) Hold(ctx context.Context, dir string, holder Holder) (*Lock, error) {
	return s.hold(ctx, dir, holder, func() error { return nil })
}

// hold calls beforeAttempt whenever the lock looks free, and gives up if that fails.
func (s *Store) hold(ctx context.Context, dir string, holder Holder, beforeAttempt func() error) (*Lock, error) {
	for attempt := range maxLockAttempts {
		l := &Lock{store: s, dir: dir, holder: holder, id: newLockID(holder), stopHeartbeat: func() {}}
		if err := l.awaitContenders(ctx); err != nil {
			return nil, err
		}
		if err := beforeAttempt(); err != nil {
			return nil, err
		}

		won, err := l.try(ctx)
		if won {
			return l, nil
		}
		l.Release(ctx)
		if err != nil {
			return nil, err
		}
		if err := retry.Sleep(ctx, mathrand.N(20*time.Millisecond<<min(attempt, maxDoublings))); err != nil {
			return nil, err
		}
	}
	return nil, &Error{"lock", dir, fmt.Errorf("%d attempts failed: other processes came between, "+
		"or the server does not list a file as soon as it is written", maxLockAttempts)}
}

// try writes the holder's file, and reports whether no contender has one.
func (l *Lock) try(ctx context.Context) (won bool, err error) {
	l.livenessFile = newLivenessFile(l.id)
	host, _ := os.Hostname() // it is only for messages
	record, err := json.Marshal(lockRecord{
		Description: l.holder.Description,
		Host:        host,
		Process:     os.Getpid(),
		Since:       time.Now().UTC(),
	})
	if err != nil {
		return false, err
	}

	writeErr := l.store.WriteFile(ctx, l.id.file(l.dir), "", record)
	if errors.Is(writeErr, fs.ErrNotExist) { // the last holder has just removed the empty folder
		return false, nil
	}
	if writeErr != nil {
		l.failure.Store(&writeErr)
		return ctx.Err() == nil, ctx.Err()
	}

	holders, err := l.listHolders(ctx)
	if err != nil {
		return false, err
	}
	listed := slices.ContainsFunc(holders, func(h listedHolder) bool { return h.id == l.id })
	if !listed || slices.ContainsFunc(holders, l.isContender) {
		return false, nil
	}
	l.startHeartbeat(ctx)
	return true, nil
}

// startHeartbeat shows other machines that this process lives, until Release.
func (l *Lock) startHeartbeat(ctx context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	l.stopHeartbeat = func() {
		cancel()
		<-stopped
	}

	go func() {
		defer close(stopped)
		for beat := 0; retry.Sleep(ctx, heartbeatInterval) == nil; beat++ {
			// If beats fail for long, the lock may be taken away, and the next change finds that out.
			_ = l.store.WriteFile(ctx, l.id.heartbeat(l.dir), "", []byte(strconv.Itoa(beat)))
		}
	}()
}

// Release gives the lock up, even if ctx has ended. If that fails, the next process treats this one as killed.
func (l *Lock) Release(ctx context.Context) {
	l.stopHeartbeat()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()

	err := l.removeHolder(ctx, l.id)
	l.livenessFile.close()
	if err == nil || l.failure.Load() != nil {
		removeLivenessFile(l.id)
	}
	l.store.RemoveEmpty(ctx, l.dir)
}

func (l *Lock) removeHolder(ctx context.Context, id lockID) error {
	return cmp.Or(l.store.Remove(ctx, id.heartbeat(l.dir)), l.store.Remove(ctx, id.file(l.dir)))
}

// A lockID is in the name of a holder's file, so that a listing alone tells who may share the lock.
type lockID struct {
	job, role, attempt string
}

func newLockID(h Holder) lockID {
	id := lockID{job: SumOf([]byte(h.Job)).SHA256[:32], role: h.Role, attempt: rand.Text()}
	if h.patient {
		id.job = id.attempt
	}
	return id
}

// These names are among those of IsTemporary.
func (id lockID) file(dir string) string      { return Join(dir, id.stem()+".lock") }
func (id lockID) heartbeat(dir string) string { return Join(dir, id.stem()+".beat.lock") }
func (id lockID) stem() string                { return "." + id.job + "-" + id.role + "-" + id.attempt }
