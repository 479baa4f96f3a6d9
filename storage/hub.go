package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/robotsieve/robotsieve/internal/retry"
)

// hubScheme serves the datasets of the Hugging Face Hub. A revision is pinned to its commit when it is first
// used, and every name that comes back holds that commit. Sizes and versions come from listings alone.
var hubScheme = &scheme{
	prefixes: []string{"hf"},
	syntax:   keySyntax,
	traits:   overNetwork(Traits{Listable: true, Repository: true}),
	root:     hubRoot,
	connect: func(s *Store) backend {
		return &hubBackend{
			writeBackend: readOnly{errors.New("hf:// can only be read: use a folder or s3://")},
			store:        s,
			known:        s.hub,
		}
	},
}

type hubBackend struct {
	writeBackend
	store *Store
	known *hubMemory
}

// maxSigned bounds the signed addresses that are kept.
const maxSigned = 4096

// hubMemory is what the Hub has told a Store and those that were derived from it.
type hubMemory struct {
	// asking is held while commits and folders are looked up, so that each is asked for once.
	asking  sync.Mutex
	commits map[hubName]string
	folders map[hubName]hubFolder

	mu     sync.Mutex
	signed map[hubName]string   // the addresses of files
	resume map[string]time.Time // for each rate limit that is used up, when it ends
}

func newHubMemory() *hubMemory {
	return &hubMemory{
		commits: map[hubName]string{},
		folders: map[hubName]hubFolder{},
		signed:  map[hubName]string{},
		resume:  map[string]time.Time{},
	}
}

func (m *hubMemory) signedAddress(file hubName) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.signed[file]
}

func (m *hubMemory) keepSigned(file hubName, address string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.signed) >= maxSigned {
		clear(m.signed)
	}
	m.signed[file] = address
}

func (b *hubBackend) stat(ctx context.Context, name string) (Info, error) {
	_, info, err := b.findFile(ctx, name)
	return info, err
}

func (b *hubBackend) findFile(ctx context.Context, name string) (hubName, Info, error) {
	b.known.asking.Lock()
	defer b.known.asking.Unlock()

	file, err := b.pin(ctx, name)
	if err != nil {
		return file, Info{}, err
	}
	item, err := b.item(ctx, file)
	if err != nil {
		return file, Info{}, err
	}
	if item.Type != hubFile {
		return file, Info{}, fs.ErrNotExist
	}
	return file, item.info(file), nil
}

func (b *hubBackend) open(ctx context.Context, file Info, offset, length int64) (io.ReadCloser, Info, error) {
	name, info, err := b.findFile(ctx, file.Name)
	if err != nil {
		return nil, Info{}, err
	}
	if offset >= info.Size {
		return http.NoBody, info, nil
	}

	response, err := b.download(ctx, name, offset, length)
	if err != nil {
		return nil, Info{}, err
	}
	sent, at := describe(info.Name, response)
	if sent.Size >= 0 && sent.Size != info.Size {
		_ = response.Body.Close()
		return nil, Info{}, fmt.Errorf("the Hub lists it with %d bytes, but sent a file of %d: "+
			"check HF_ENDPOINT and any proxy", info.Size, sent.Size)
	}
	body, err := bodyFrom(response.Body, at, offset)
	return body, info, err
}

// download uses a file's signed address for as long as that is accepted. The token never goes there.
func (b *hubBackend) download(ctx context.Context, file hubName, offset, length int64) (*http.Response, error) {
	if address := b.known.signedAddress(file); address != "" {
		response, err := b.store.web.get(ctx, address, offset, length)
		if !isRefusal(err) {
			return response, err
		}
	}

	response, err := b.ask(ctx, file.resolvePath(), byteRange(offset, length))
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
		return response, nil // the Hub serves small files itself
	}
	defer response.Body.Close()
	address := redirectOf(response)
	if address == nil {
		return nil, b.refusal(response)
	}

	b.known.keepSigned(file, address.String())
	signed, err := b.store.web.get(ctx, address.String(), offset, length)
	if isRefusal(err) {
		// The cause is not wrapped, since a 404 from there does not mean that the file is absent.
		cause := strings.TrimPrefix(err.Error(), fs.ErrNotExist.Error()+" ")
		return nil, &retry.Error{Err: fmt.Errorf("the Hub's file server at %s refuses the address that the Hub gave: "+
			"%s: check that a proxy allows it, and run the command again", address.Host, cause)}
	}
	return signed, err
}

// isRefusal reports whether err is one that the same request would meet again.
func isRefusal(err error) bool {
	isTransient := retry.IsTransient(err)
	return err != nil && !isTransient
}
