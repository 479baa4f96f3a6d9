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
	upload:   hubUpload,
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

const (
	// maxSigned bounds the signed addresses that are kept.
	maxSigned = 4096
	// maxHubResolves is how many addresses one attempt at a read tries. Other readers may have used them up.
	maxHubResolves = 10
	// maxSkipped is how many bytes are cheaper to read past than another request is.
	maxSkipped = 1 << 20
)

// hubMemory is what the Hub has told a Store and those that were derived from it.
type hubMemory struct {
	// asking is held while commits and folders are looked up, so that each is asked for once.
	asking  sync.Mutex
	commits map[hubName]string
	folders map[hubName]hubFolder

	mu     sync.Mutex
	signed map[hubName]*hubLocation
	resume map[string]time.Time // for each rate limit that is used up, when it ends
}

func newHubMemory() *hubMemory {
	return &hubMemory{
		commits: map[hubName]string{},
		folders: map[hubName]hubFolder{},
		signed:  map[hubName]*hubLocation{},
		resume:  map[string]time.Time{},
	}
}

// A hubLocation says where a file's bytes are. Its lock is held during a resolve, so that one serves all readers.
type hubLocation struct {
	mu      sync.Mutex
	address string // signed; "" if there is none yet
	onHub   bool   // the Hub serves the file itself, as it does small ones and a mirror may all
}

func (m *hubMemory) locationOf(file hubName) *hubLocation {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.signed[file] != nil {
		return m.signed[file]
	}
	if len(m.signed) >= maxSigned {
		clear(m.signed)
	}
	m.signed[file] = &hubLocation{}
	return m.signed[file]
}

// forget drops an address that was refused, unless another reader has replaced it already.
func (l *hubLocation) forget(address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.address == address {
		l.address = ""
	}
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
	location := b.known.locationOf(file)
	for range maxHubResolves {
		found, err := b.resolve(ctx, file, location, offset)
		if err != nil || found.content != nil {
			return found.content, err
		}
		if found.address == "" {
			return b.downloadFromHub(ctx, file, offset, length)
		}

		response, err := b.store.web.get(ctx, found.address, offset, length)
		if !isRefusal(err) {
			return response, err
		}
		location.forget(found.address)
		if found.isNew {
			return nil, refusedAddress(found.address, err)
		}
	}
	return nil, &retry.Error{Err: errors.New("the Hub's file server keeps refusing the addresses that the Hub gave")}
}

// A hubSource is a file's content, or its signed address, or neither if the Hub is to be asked for a range.
type hubSource struct {
	content *http.Response
	address string
	isNew   bool
}

// resolve sends no Range, since the address would then be signed for that range alone.
func (b *hubBackend) resolve(ctx context.Context, file hubName, at *hubLocation, offset int64) (hubSource, error) {
	at.mu.Lock()
	defer at.mu.Unlock()
	if at.address != "" || at.onHub {
		return hubSource{address: at.address}, nil
	}

	response, err := b.ask(ctx, file.resolvePath(), "")
	if err != nil {
		return hubSource{}, err
	}
	at.onHub = response.StatusCode == http.StatusOK
	if at.onHub && offset <= maxSkipped {
		return hubSource{content: response}, nil
	}
	defer response.Body.Close()
	if at.onHub {
		return hubSource{}, nil
	}

	address := redirectOf(response)
	if address == nil {
		return hubSource{}, b.refusal(response)
	}
	at.address = address.String()
	return hubSource{address: at.address, isNew: true}, nil
}

// downloadFromHub reads a range of a file that the Hub serves itself. An address that comes instead is used once.
func (b *hubBackend) downloadFromHub(ctx context.Context, file hubName, offset, length int64) (*http.Response, error) {
	response, err := b.ask(ctx, file.resolvePath(), byteRange(offset, length))
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
		return response, nil
	}
	defer response.Body.Close()
	address := redirectOf(response)
	if address == nil {
		return nil, b.refusal(response)
	}

	signed, err := b.store.web.get(ctx, address.String(), offset, length)
	if isRefusal(err) {
		return nil, refusedAddress(address.String(), err)
	}
	return signed, err
}

// refusedAddress does not wrap the cause, since a 404 from there does not mean that the file is absent.
func refusedAddress(address string, err error) error {
	_, rest, _ := strings.Cut(address, "://")
	host, _, _ := strings.Cut(rest, "/")
	cause := strings.TrimPrefix(err.Error(), fs.ErrNotExist.Error()+" ")
	return &retry.Error{Err: fmt.Errorf("the Hub's file server at %s refuses the address that the Hub gave: "+
		"%s: check that a proxy allows it, and run the command again", host, cause)}
}

// isRefusal reports whether err is one that the same request would meet again.
func isRefusal(err error) bool {
	isTransient := retry.IsTransient(err)
	return err != nil && !isTransient
}
