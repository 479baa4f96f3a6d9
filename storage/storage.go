package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/robotsieve/robotsieve/internal/retry"
)

var (
	// ErrChanged means that a file is no longer the version that was opened.
	ErrChanged = errors.New("the file changed while it was being read: run the command again")
	// ErrConflict means that another writer got there first.
	ErrConflict = errors.New("another process wrote the file first")
)

// Error is a failure of the storage itself, as opposed to one of a file's content.
type Error struct {
	Op, Name string
	Err      error
}

func (e *Error) Error() string { return fmt.Sprintf("%s %s: %v", e.Op, Public(e.Name), e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Info names one version of a file.
type Info struct {
	Name    string
	Size    int64  // -1 if not known yet
	Version string // an ETag or a time of change; empty if not known yet, or if the server gives neither

	// inode is a local file's number and the time at which its status last changed, where the system tells them.
	inode string

	// localCopy is set by Stat for a web file that is read through a local copy.
	// It differs between calls, so compare the other fields and not two Infos.
	localCopy *localCopy
	tail      *tail // set by StatWithTail
}

// Stamp changes whenever the file is written to or replaced, even if its size and its date are kept.
// It also changes when the file is only copied or touched. It is empty if the storage gives nothing of the kind.
func (i Info) Stamp() string {
	if TraitsOf(i.Name).HasETag {
		return i.Version
	}
	if i.inode == "" {
		return ""
	}
	return i.Version + " " + i.inode
}

// Options hold for every call of one Store.
type Options struct {
	NoSignRequest, RequesterPays bool
	// PathStyle puts an S3 bucket in the path, which is the default with a custom endpoint.
	// NoPathStyle puts it in the host name even then.
	PathStyle, NoPathStyle bool
	Profile                string
	// CacheDir holds local copies and staged work. The default is in the user's cache folder.
	CacheDir string
	// Backoff is the first wait before a retry. The default is 100 ms.
	// After a web server's 503 or 429, the wait is at least ten times as long.
	// The pauses after a 403 from a host with a Limit are in proportion to it too.
	Backoff time.Duration
	// OnWait, if set, is given a line for the user when a server makes requests wait long. Calls may overlap.
	OnWait func(message string)
	// Limits are those of hosts besides CommonCrawl.
	Limits []Limit
	// Processes is how many processes share each limit, such as the shards of one job.
	Processes int
	// Fault lets tests fail a call before it is made.
	Fault func(op, name string) error
}

// Default is the store of a job that is given none.
var Default = New(Options{})

// A Store reaches the files of every scheme, with one set of Options. It is safe for many goroutines.
type Store struct {
	options  Options
	retries  retry.Policy
	caller   caller
	waits    *waitReporter
	backends map[*scheme]backend
	web      *webBackend // for every scheme that is served over HTTP
	hub      *hubMemory
	ranges   *semaphore.Weighted // bounds the calls of ReadAt under way
}

// New returns a Store. It makes no request, and reads no credentials, until a call needs them.
func New(o Options) *Store {
	return newStore(o, caller{}, &localCopies{dir: canonical(o.CacheDir)}, newHubMemory())
}

func newStore(o Options, who caller, copies *localCopies, hub *hubMemory) *Store {
	o.Backoff = cmp.Or(o.Backoff, defaultBackoff)
	waits := newWaitReporter(o.OnWait)
	s := &Store{
		options:  o,
		retries:  retryPolicy(o.Backoff, waits),
		waits:    waits,
		caller:   who,
		backends: map[*scheme]backend{},
		hub:      hub,
		ranges:   semaphore.NewWeighted(Requests),
	}
	s.web = newWebBackend(s, copies)
	for _, scheme := range schemes {
		s.backends[scheme] = scheme.connect(s)
	}
	return s
}

// ForProcesses returns a Store for one of n processes that share each Limit. Closing s closes it too.
func (s *Store) ForProcesses(n int) *Store {
	o := s.options
	if max(n, 1) == max(o.Processes, 1) {
		return s
	}
	o.Processes = n
	return newStore(o, s.caller, s.web.localCopies, s.hub)
}

// ReportWait tells Options.OnWait of a wait that a client with connections of its own is about to make.
func (s *Store) ReportWait(reason string, wait time.Duration) { s.waits.report(reason, wait) }

// Close drops the local copies of web files. A read that comes later fetches its file again.
func (s *Store) Close() { s.web.localCopies.dropAll() }

// call makes one storage call, with retries.
func (s *Store) call(ctx context.Context, op, name string, do func(backend) error) error {
	if err := s.checkCacheDir(); err != nil {
		return err
	}
	b, served := s.backends[schemeOf(name)]
	if !served {
		return CheckName(name)
	}
	if err := ctx.Err(); err != nil {
		return wrap(op, name, err)
	}
	if s.options.Fault != nil {
		if err := s.options.Fault(op, name); err != nil {
			return wrap(op, name, err)
		}
	}
	return wrap(op, name, s.retries.Do(ctx, func() error { return do(b) }))
}

func wrap(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		// No caller may take a broken connection for the end of the file.
		err = errors.New(err.Error())
	}
	if _, wrapped := errors.AsType[*Error](err); wrapped {
		return err
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok && inner.Path == name {
		err = inner.Err
	}
	return &Error{op, name, err}
}

// Stat describes a file. A folder, or nothing at all, gives fs.ErrNotExist.
func (s *Store) Stat(ctx context.Context, name string) (info Info, err error) {
	err = s.call(ctx, "find", name, func(b backend) error {
		info, err = b.stat(ctx, canonical(name))
		return err
	})
	return info, err
}

// CheckUnchanged gives ErrChanged if a file was written to after it was found.
// It makes no call where every read was checked against the version already.
func (s *Store) CheckUnchanged(ctx context.Context, file Info) error {
	if TraitsOf(file.Name).HasETag {
		return nil
	}
	now, err := s.Stat(ctx, file.Name)
	if err != nil {
		return err
	}
	if now.Size != file.Size || now.Version != file.Version {
		return ErrChanged
	}
	return nil
}

// ReadFile returns a whole file.
func (s *Store) ReadFile(ctx context.Context, name string) ([]byte, error) {
	r := s.Open(ctx, Info{Name: name, Size: -1})
	defer r.Close()
	return io.ReadAll(r)
}
