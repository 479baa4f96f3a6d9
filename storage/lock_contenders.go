package storage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gofrs/flock"

	"github.com/robotsieve/robotsieve/internal/retry"
)

// A holder on this machine is known to be alive or dead at once, by its liveness file. One on another
// machine is watched:
// it is alive if its heartbeat changes, and dead after lockTimeout without. No two clocks are ever compared.

// A listedHolder is a holder's file as a listing shows it.
type listedHolder struct {
	id lockID
	// heartbeat is the version of its heartbeat's file, or empty before the first.
	heartbeat string
}

var lockName = regexp.MustCompile(`^\.(\w+)-(\w*)-(\w+)\.lock$`)

func (l *Lock) listHolders(ctx context.Context) (holders []listedHolder, err error) {
	entries, err := l.store.List(ctx, l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // the last holder removes the folder
		return nil, err
	}
	versions := map[string]string{}
	for _, e := range entries {
		versions[Join(l.dir, e.Rel)] = e.Version
	}
	for _, e := range entries {
		if parts := lockName.FindStringSubmatch(e.Rel); parts != nil {
			id := lockID{job: parts[1], role: parts[2], attempt: parts[3]}
			holders = append(holders, listedHolder{id: id, heartbeat: versions[id.heartbeat(l.dir)]})
		}
	}
	return holders, nil
}

func (l *Lock) isContender(h listedHolder) bool {
	sameRole := h.id.role == l.id.role && l.id.role != ""
	return h.id != l.id && (h.id.job != l.id.job || sameRole)
}

// awaitContenders returns once the folder shows no contender, and removes the files of the dead.
func (l *Lock) awaitContenders(ctx context.Context) error {
	l.store.Sweep(l.dir)
	seen := sightings{}
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, heartbeatInterval/5) {
		holders, err := l.listHolders(ctx)
		if err != nil {
			return err
		}
		free := true
		for _, h := range holders {
			blocks, err := l.settle(ctx, h, seen.observe(h))
			if err != nil {
				return err
			}
			free = free && !blocks
		}
		if free {
			return nil
		}
		if err := retry.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// settle removes a holder, is refused by it, or reports whether it must be waited for.
func (l *Lock) settle(ctx context.Context, h listedHolder, state liveness) (blocks bool, err error) {
	sameJob := h.id.job == l.id.job
	switch {
	case !l.isContender(h):
		if state == dead {
			_ = l.evict(ctx, h.id) // it is in nobody's way
		}
		return false, nil
	case state == dead, sameJob && state != aliveHere:
		return false, l.evict(ctx, h.id)
	case sameJob || l.holder.patient || state == unknown:
		return true, nil
	}
	return true, l.refusal(ctx, h.id)
}

func (l *Lock) evict(ctx context.Context, id lockID) error {
	if err := l.removeHolder(ctx, id); err != nil {
		return err
	}
	removeLivenessFile(id)
	return nil
}

// refusal names a holder. It is nil if that has just gone.
func (l *Lock) refusal(ctx context.Context, id lockID) error {
	text, err := l.store.ReadFile(ctx, id.file(l.dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var r lockRecord
	if err != nil || json.Unmarshal(text, &r) != nil {
		return fmt.Errorf("%w: see %s", ErrLocked, id.file(l.dir))
	}
	return fmt.Errorf("%w: %q, process %d on %q, since %s",
		ErrLocked, r.Description, r.Process, r.Host, r.Since.Format(time.RFC3339))
}

type liveness int

const (
	unknown liveness = iota
	aliveHere
	aliveElsewhere
	dead
)

// sightings has the latest heartbeat of each holder, and when it was first seen.
type sightings map[lockID]sighting

type sighting struct {
	heartbeat string
	since     time.Time
}

func (s sightings) observe(h listedHolder) liveness {
	if state := checkLivenessFile(h.id); state != unknown {
		return state
	}
	last, seen := s[h.id]
	if seen && last.heartbeat == h.heartbeat {
		if time.Since(last.since) > lockTimeout {
			return dead
		}
		return unknown
	}

	s[h.id] = sighting{heartbeat: h.heartbeat, since: time.Now()}
	if seen {
		return aliveElsewhere
	}
	return unknown
}

// A livenessFile is a file in the system's temporary folder, which the kernel unlocks when its holder dies.
// A holder that cannot have one is watched like one on another machine.
type livenessFile struct{ file *flock.Flock }

// livenessFileName has the host in it, since machines may share a temporary folder and not its locks.
func livenessFileName(id lockID) string {
	host, _ := os.Hostname() // without one, the attempt's name is still unique
	return filepath.Join(os.TempDir(), "robotsieve-"+SumOf([]byte(host)).SHA256[:8]+"-"+id.attempt+".lock")
}

func newLivenessFile(id lockID) *livenessFile {
	w := &livenessFile{flock.New(livenessFileName(id), flock.SetPermissions(0o644))}
	if locked, _ := w.file.TryLock(); !locked {
		removeLivenessFile(id) // unlocked, it would say that the holder is dead
	}
	return w
}

func (w *livenessFile) close() { _ = w.file.Close() } // the file is empty

func removeLivenessFile(id lockID) { _ = os.Remove(livenessFileName(id)) } // one that stays is only litter

func checkLivenessFile(id lockID) liveness {
	file := flock.New(livenessFileName(id), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = file.Close() }() // it was only read
	unlocked, err := file.TryRLock()
	switch {
	case err != nil:
		return unknown
	case unlocked:
		return dead
	}
	return aliveHere
}
