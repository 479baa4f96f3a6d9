// Package pipeline runs whole jobs: it builds an index, filters a corpus, and
// reports on, verifies and compares the results.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

var (
	// ErrUsage marks a job that is wrong as it is given.
	ErrUsage = errors.New("wrong usage")
	// ErrCheck marks a check or a threshold that failed.
	ErrCheck = errors.New("a check failed")
)

// marked is an error that also matches a mark, without its words.
type marked struct {
	error
	mark error
}

func (m marked) Unwrap() []error { return []error{m.error, m.mark} }

func usagef(format string, args ...any) error { return marked{fmt.Errorf(format, args...), ErrUsage} }
func checkf(format string, args ...any) error { return marked{fmt.Errorf(format, args...), ErrCheck} }

// version is set by the release build.
var version string

// Version names this build.
func Version() string {
	const module = "github.com/robotsieve/robotsieve"
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "(devel)" {
				return cmp.Or(m.Version, "devel")
			}
		}
	}
	return cmp.Or(version, "devel")
}

// Storage says how S3 is reached, beyond what the AWS SDK takes from the environment.
type Storage struct {
	NoSignRequest, RequesterPays, PathStyle bool
	Profile                                 string
	// CacheDir holds copies of remote indexes, and the staged work of building one.
	CacheDir string
}

// WithStorage returns a context under which every package of this module uses the settings.
func WithStorage(ctx context.Context, s Storage) context.Context {
	return storage.With(ctx, storage.Options{NoSignRequest: s.NoSignRequest, RequesterPays: s.RequesterPays, PathStyle: s.PathStyle,
		Profile: s.Profile, CacheDir: s.CacheDir})
}

// Progress is how far a job has come.
type Progress struct {
	// TotalBytes is 0 if it is not known.
	Bytes, TotalBytes int64
	Files, TotalFiles int
	Rows              int64
}

// Job is a run over a corpus. Names may be local or s3://, and for reading https://.
type Job struct {
	// Inputs are files, folders or globs.
	Inputs []string
	// FilesFrom names a text file that lists more inputs, one a line.
	FilesFrom string
	Out       string
	// Index is an index's folder. Robots instead names sources for an index that lasts for this run.
	Index     string
	Robots    []string
	FetchedAt string // for Robots
	// Policy is a preset or a file. The default is draft.
	Policy string
	// Write lists kept, dropped, annotated and verdicts, or none. The default is kept and verdicts.
	Write []string
	// ColumnPrefix defaults to "robots_".
	ColumnPrefix string
	sources.Layout

	// SkipBad sends the lines that are no rows to rejected/.
	SkipBad bool
	// Overwrite removes an earlier run from Out.
	Overwrite bool
	// MaxUnknown, if set, is the share of unknown rows above which the run ends with ErrCheck.
	MaxUnknown *float64
	// Workers defaults to the number of cores.
	Workers int
	// Shard, from 0, is this process's part if Shards is not 0. Report then ends the run.
	Shard, Shards int
	// OnProgress, if set, is called often, but never twice at once.
	OnProgress func(Progress)
}

const defaultPrefix = "robots_"

func workersOr(n int) int { return cmp.Or(max(n, 0), runtime.GOMAXPROCS(0)) }

// check fills in the defaults, and returns the kinds of output.
func (j *Job) check() (kinds []sinks.Kind, err error) {
	j.Workers, j.ColumnPrefix = workersOr(j.Workers), cmp.Or(j.ColumnPrefix, defaultPrefix)
	switch {
	case len(j.Inputs) == 0 && j.FilesFrom == "":
		return nil, usagef("name the corpus: one or more files, folders or globs")
	case (j.Index == "") == (len(j.Robots) == 0):
		return nil, usagef("give either --index, or --robots for an index that lasts for this run")
	case j.Shards < 0 || j.Shard < 0 || j.Shard >= max(j.Shards, 1):
		return nil, usagef("there is no shard %d/%d: shards count from 0", j.Shard, j.Shards)
	case j.Shards > 1 && j.Overwrite:
		return nil, usagef("--overwrite would have the shards remove each other's work: empty the output folder first, or choose another")
	case j.MaxUnknown != nil && !(0 <= *j.MaxUnknown && *j.MaxUnknown <= 1):
		return nil, usagef("--max-unknown is a share from 0 to 1, such as 0.2 or 20%%")
	}
	if err := j.Check(); err != nil {
		return nil, usagef("%w", err)
	}
	if len(j.Write) == 0 {
		return []sinks.Kind{sinks.Kept, sinks.Verdicts}, nil
	}
	asked := map[sinks.Kind]bool{}
	for _, word := range j.Write {
		kind := sinks.Kind(strings.ToLower(strings.TrimSpace(word)))
		if asked[kind] = true; (kind != "none" || len(j.Write) > 1) && (kind == sinks.Rejected || !slices.Contains(sinks.Kinds(), kind)) {
			return nil, usagef("--write %s: give some of kept, dropped, annotated and verdicts, or just none", word)
		}
	}
	return slices.DeleteFunc(sinks.Kinds(), func(kind sinks.Kind) bool { return !asked[kind] }), nil
}

// A meter adds progress up, and passes it on.
type meter struct {
	mu     sync.Mutex
	now    Progress
	report func(Progress)
}

func (m *meter) add(bytes, rows int64, files int) {
	if m.report == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now.Bytes, m.now.Rows, m.now.Files = m.now.Bytes+bytes, m.now.Rows+rows, m.now.Files+files
	m.report(m.now)
}
