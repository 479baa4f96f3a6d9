package pipeline

import (
	"context"

	"github.com/robotsieve/robotsieve/storage"
)

// Storage says how S3 is reached, beyond what the AWS SDK takes from the environment.
type Storage struct {
	NoSignRequest, RequesterPays, PathStyle bool
	Profile                                 string
	// CacheDir holds copies of remote indexes, and the staged work of building one.
	CacheDir string
}

func (s Storage) options() storage.Options {
	return storage.Options{
		NoSignRequest: s.NoSignRequest,
		RequesterPays: s.RequesterPays,
		PathStyle:     s.PathStyle,
		Profile:       s.Profile,
		CacheDir:      s.CacheDir,
	}
}

// Store is how a job reaches its files. Jobs that share one share its connections and its rate limits.
// Of its methods only Close, which removes the local copies of web files, is meant for callers.
type Store = storage.Store

// NewStore returns a Store for the Store field of a job.
func NewStore(s Storage) *Store { return storage.New(s.options()) }

// WithStorage returns a context under which every package of this module uses the settings,
// wherever it is given no Store.
func WithStorage(ctx context.Context, s Storage) context.Context {
	return storage.With(ctx, s.options())
}
