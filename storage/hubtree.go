package storage

// This file finds commits and lists folders on the Hub. All but list expect hubMemory.asking to be held.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/retry"
)

const (
	hubFile      = "file"
	hubDirectory = "directory"

	maxHubPage = 64 << 20
)

// A hubItem is a line of a listing.
type hubItem struct {
	Type, Path, OID string
	Size            int64
	LFS             struct{ OID string }
}

// info takes for the version a hash of the content, which outlasts commits that change other files.
func (i hubItem) info(commit hubName) Info {
	return Info{Name: commit.at(i.Path).String(), Size: i.Size, Version: cmp.Or(i.LFS.OID, i.OID)}
}

// A hubFolder holds the items directly in a folder, by path.
type hubFolder map[string]hubItem

// pin parses a name, and puts a commit in place of its revision.
func (b *hubBackend) pin(ctx context.Context, name string) (hubName, error) {
	n, err := parseHubName(name)
	if err != nil || commitPattern.MatchString(n.revision) {
		return n, err
	}

	root := n.at("")
	if b.known.commits[root] == "" {
		b.known.commits[root], err = b.findCommit(ctx, root)
	}
	n.revision = b.known.commits[root]
	return n, err
}

// findCommit asks for the README, since the Hub names the commit even for a missing file. A mirror may not.
func (b *hubBackend) findCommit(ctx context.Context, root hubName) (string, error) {
	commit, err := b.commitOf(ctx, root.at("README.md"))
	if commit != "" || err != nil {
		return commit, err
	}

	items, _, err := b.page(ctx, root.treePath()+"?recursive=true")
	if err != nil {
		return "", err
	}
	for _, item := range items {
		if item.Type == hubFile {
			commit, err = b.commitOf(ctx, root.at(item.Path))
			break
		}
	}
	if commit == "" && err == nil {
		err = errors.New("the Hub names no commit for it: check that the dataset has files, and HF_ENDPOINT")
	}
	return commit, err
}

// commitOf returns "" if the answer names none.
func (b *hubBackend) commitOf(ctx context.Context, file hubName) (string, error) {
	response, err := b.ask(ctx, file.resolvePath(), "")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()

	for hop := response; hop != nil; hop = hop.Request.Response {
		if commit := hop.Header.Get("X-Repo-Commit"); commitPattern.MatchString(commit) {
			return commit, nil
		}
	}
	if response.StatusCode < http.StatusBadRequest || lacksEntry(response) {
		return "", nil
	}
	return "", b.refusal(response)
}

// item returns the zero item for a name that stands for nothing.
func (b *hubBackend) item(ctx context.Context, n hubName) (hubItem, error) {
	if n.path == "" {
		return hubItem{Type: hubDirectory}, nil
	}
	folder, err := b.folder(ctx, n.parent())
	return folder[n.path], err
}

func (b *hubBackend) folder(ctx context.Context, dir hubName) (hubFolder, error) {
	if folder, known := b.known.folders[dir]; known {
		return folder, nil
	}
	err := b.learn(ctx, dir, false)
	return b.known.folders[dir], err
}

// learn lists a folder, and perhaps all below it. It keeps nothing of a listing that is not whole.
func (b *hubBackend) learn(ctx context.Context, dir hubName, recursive bool) error {
	found := map[hubName]hubFolder{dir: {}}
	asked := map[string]bool{}
	address := fmt.Sprintf("%s?recursive=%t", dir.treePath(), recursive)
	for address != "" {
		if asked[address] {
			return errors.New("the pages of the Hub's listing go round in a circle: check HF_ENDPOINT")
		}
		asked[address] = true

		items, next, err := b.page(ctx, address)
		if errors.Is(err, fs.ErrNotExist) && len(asked) > 1 {
			return errors.New("the Hub cut its listing short: run the command again")
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := fileItems(found, dir, items); err != nil {
			return err
		}
		address = next
	}

	maps.Copy(b.known.folders, found)
	return nil
}

// fileItems puts each item of a listing of dir in its folder, and each folder in the one above.
func fileItems(folders map[hubName]hubFolder, dir hubName, items []hubItem) error {
	for _, item := range items {
		if item.Path == dir.path { // dir is a file
			continue
		}
		inside := dir.path == "" || strings.HasPrefix(item.Path, dir.path+"/")
		isFile := item.Type == hubFile && item.Size >= 0 && item.info(dir).Version != ""
		if !inside || !fs.ValidPath(item.Path) || !isFile && item.Type != hubDirectory {
			return fmt.Errorf("the Hub's listing has an item that makes no sense (%q): check HF_ENDPOINT", item.Path)
		}

		for item.Path != dir.path {
			parent := dir.at(item.Path).parent()
			if folders[parent] == nil {
				folders[parent] = hubFolder{}
			}
			folders[parent][item.Path] = item
			item = hubItem{Type: hubDirectory, Path: parent.path}
		}
	}
	return nil
}

// page returns one page of a listing, and the address of the next if there is one.
func (b *hubBackend) page(ctx context.Context, address string) (items []hubItem, next string, err error) {
	err = b.store.retries.Do(ctx, func() error {
		items, next, err = b.tryPage(ctx, address)
		return err
	})
	return items, next, err
}

func (b *hubBackend) tryPage(ctx context.Context, address string) (items []hubItem, next string, err error) {
	response, err := b.ask(ctx, address, "")
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	if lacksEntry(response) {
		return nil, "", fs.ErrNotExist
	}
	if response.StatusCode != http.StatusOK {
		return nil, "", b.refusal(response)
	}

	body := io.LimitReader(watchedBody{response.Body}, maxHubPage)
	if err := json.NewDecoder(body).Decode(&items); err != nil {
		return nil, "", &retry.Error{Err: fmt.Errorf("the Hub's listing cannot be read (%w): check HF_ENDPOINT", err)}
	}
	next, err = nextPage(address, response.Header)
	return items, next, err
}

var nextLink = regexp.MustCompile(`<([^>]*)>[^<]*\brel="?next\b`)

// nextPage takes only the query from the link, which a mirror may leave pointing at another host.
func nextPage(address string, header http.Header) (string, error) {
	match := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
	if match == nil {
		return "", nil
	}
	link, err := url.Parse(match[1])
	if err != nil {
		return "", errors.New("the Hub's link to the rest of its listing is no address: check HF_ENDPOINT")
	}
	path, _, _ := strings.Cut(address, "?")
	return path + "?" + link.RawQuery, nil
}

func (b *hubBackend) list(ctx context.Context, name string, enter func(string) bool) ([]Entry, error) {
	b.known.asking.Lock()
	defer b.known.asking.Unlock()

	dir, err := b.pin(ctx, name)
	if err != nil {
		return nil, err
	}
	item, err := b.item(ctx, dir)
	if err != nil || item.Type != hubDirectory {
		return nil, err
	}
	return b.walk(ctx, dir, "", enter)
}

// anyFolder stands for a folder of any name at any depth: a caller that would enter it wants everything.
var anyFolder = strings.Repeat("\x00/", 64) + "\x00"

// walk returns the files below dir, whose own Rel is prefix. It lists level by level until all below is wanted.
func (b *hubBackend) walk(ctx context.Context, dir hubName, prefix string, enter func(string) bool) ([]Entry, error) {
	if enter(prefix+anyFolder) && !b.knowsAllBelow(dir) {
		if err := b.learn(ctx, dir, true); err != nil {
			return nil, err
		}
	}
	folder, err := b.folder(ctx, dir)
	if err != nil {
		return nil, err
	}

	var entries []Entry
	for path, item := range folder {
		rel := prefix + path[strings.LastIndexByte(path, '/')+1:]
		switch {
		case item.Type == hubFile:
			entries = append(entries, Entry{Info: item.info(dir), Rel: rel})
		case enter(rel):
			below, err := b.walk(ctx, dir.at(path), rel+"/", enter)
			if err != nil {
				return nil, err
			}
			entries = append(entries, below...)
		}
	}
	return entries, nil
}

func (b *hubBackend) knowsAllBelow(dir hubName) bool {
	folder, known := b.known.folders[dir]
	for path, item := range folder {
		if item.Type == hubDirectory && !b.knowsAllBelow(dir.at(path)) {
			return false
		}
	}
	return known
}
