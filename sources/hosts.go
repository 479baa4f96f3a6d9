package sources

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/dataset"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
	"github.com/robotsieve/robotsieve/storage"
)

var hostFiles = captureKind{
	named:  "a host",
	takes:  func(file *File) bool { return addressOf(file.Rel) != "" },
	check:  (*captureReader).checkHostFile,
	gather: (*captureReader).hostFolder,
}

// maxHostFile holds more text than is read of a robots.txt, also in UTF-16.
const maxHostFile = 2*robotstxt.MaxSize + 4

// expandCaptures returns the data files that a file's name, a folder or a glob stands for.
// Of those in dot folders it takes only a host's tdmrep.json.
func expandCaptures(ctx context.Context, store *storage.Store, name string) ([]File, error) {
	ending := robotsindex.TDMRep.Path()
	entries, err := store.ExpandWith(ctx, name, ending)
	if err != nil {
		return nil, err
	}

	entries = slices.DeleteFunc(entries, func(e storage.Entry) bool {
		return strings.HasSuffix(e.Rel, ending) && siteFileOf(e.Rel) == ""
	})
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s has a tdmrep.json, but in no folder that is named by its host: rename the folder",
			storage.Public(name))
	}
	data, err := dataset.DataAmong(ctx, store, name, entries)
	return filesOf(store, data), err
}

// addressOf returns the host and path of the file that a name stands for, or "" if it names no host.
func addressOf(rel string) string { return cmp.Or(siteFileOf(rel), hostOf(rel)) }

// siteFileEndings are the names of site files in a host's folder.
var siteFileEndings = []struct {
	ending string
	file   robotsindex.SiteFile
}{
	{robotsindex.AITxt.Path(), robotsindex.AITxt},
	{robotsindex.TDMRep.Path(), robotsindex.TDMRep},
	{"/tdmrep.json", robotsindex.TDMRep},
}

// siteFileOf reads HOST/ai.txt, HOST/.well-known/tdmrep.json or HOST/tdmrep.json, and gives "" for other names.
// HOST.ai.txt is the robots.txt of a host in the top-level domain ai.
func siteFileOf(rel string) string {
	for _, known := range siteFileEndings {
		folder, ok := strings.CutSuffix(strings.ToLower(rel), known.ending)
		if !ok {
			continue
		}
		host := hostNamed(path.Base(folder))
		if host == "" {
			return ""
		}
		return host + known.file.Path()
	}
	return ""
}

// hostOf reads HOST, HOST.txt, HOST.robots.txt, HOST_robots.txt or HOST/robots.txt, and gives "" for other names.
// HOST may have a port.
func hostOf(rel string) string {
	name := strings.ToLower(rel)
	for _, ending := range []string{"/robots.txt", ".robots.txt", "_robots.txt", "-robots.txt", ".txt"} {
		if rest, ok := strings.CutSuffix(name, ending); ok {
			name = rest
			break
		}
	}
	plain, _ := format.Strip(name)
	if plain != name {
		return "" // it is compressed
	}
	return hostNamed(path.Base(name))
}

// hostNamed reads HOST, and gives "" for other names.
func hostNamed(name string) string {
	host, port := cutPort(name)
	host, ok := weburl.NormalHost(host)
	if !ok || !strings.ContainsAny(host, ".:") {
		return ""
	}
	return host + port
}

// portEnding takes what stands for a colon where a file's name cannot have one: wget's plus, HTTrack's underscore,
// an escape, and the look-alikes of WSL and Cygwin, of rclone, and of people.
var portEnding = regexp.MustCompile(`^(.+)(?:[:+_\x{f03a}\x{ff1a}\x{a789}]|%3a)(\d{1,5})$`)

// cutPort returns the port with a colon before it, or "" if the name has none.
func cutPort(name string) (host, port string) {
	match := portEnding.FindStringSubmatch(name)
	if match == nil {
		return name, ""
	}
	number, err := strconv.ParseUint(match[2], 10, 16)
	if err != nil {
		return "", ""
	}
	return match[1], fmt.Sprint(":", number)
}

// addressForHost gives a bare host the path of its robots.txt, unless that of a site file follows it.
func addressForHost(host string) string {
	host = strings.TrimSpace(host)
	if _, rest, hasScheme := strings.Cut(host, "://"); hasScheme {
		host = rest
	}
	host, rest, _ := strings.Cut(host, "/")
	file := "/" + rest
	if file != robotsindex.TDMRep.Path() && file != robotsindex.AITxt.Path() {
		file = "/robots.txt"
	}
	return host + file
}

// addForHost takes a record whose URL is a bare host, as a capture over both http and https.
func addForHost(chunk *robotsindex.Chunk, record robotsindex.Record) error {
	address := addressForHost(record.URL)
	for _, scheme := range []string{"http://", "https://"} {
		record.URL = scheme + address
		if err := chunk.Add(&record); err != nil {
			return err
		}
	}
	return nil
}

func (r *captureReader) checkHostFile(file *File) error {
	if r.FetchedAt != "" {
		return nil
	}
	if address := siteFileOf(file.Rel); address != "" {
		return fmt.Errorf("%s is taken for the file at %s: say when it was fetched with --fetched-at",
			storage.Public(file.Name), address)
	}
	return fmt.Errorf("%s is neither a WARC file nor a snapshot table: if it is the robots.txt of the host %s, "+
		"say when it was fetched with --fetched-at", storage.Public(file.Name), hostOf(file.Rel))
}

// hostFolder makes one source of many small files.
func (r *captureReader) hostFolder(name string, files []File) robotsindex.Source {
	source := robotsindex.Source{Name: storage.Absolute(name)}
	versions := sha256.New()
	for _, file := range files {
		source.Size += file.Size
		_, _ = fmt.Fprintf(versions, "%q %d %q\n", file.Rel, file.Size, versionOf(&file))
		source.Unversioned = source.Unversioned || file.Version == ""
	}
	source.Version = fmt.Sprintf("%x", versions.Sum(nil))

	source.Read = func(ctx context.Context, in *robotsindex.Writer) error {
		defer r.OnRead(0, 1)
		return r.readHostFiles(ctx, files, in)
	}
	return source
}

func (r *captureReader) readHostFiles(ctx context.Context, files []File, in *robotsindex.Writer) error {
	started := 0
	next := func() (ordered.Task, error) {
		if started == len(files) {
			return ordered.Task{}, io.EOF
		}
		file := &files[started]
		started++
		place := int64(started)

		chunk := in.NewChunk()
		return ordered.Task{
			Weight: 1,
			Work:   func(ctx context.Context) error { return r.readHostFile(ctx, file, place, chunk) },
			Commit: func() error { return in.Commit(chunk) },
		}, nil
	}
	return ordered.Run(ctx, ordered.NewBudget(storage.Requests/2, 1), next)
}

func (r *captureReader) readHostFile(ctx context.Context, file *File, place int64, chunk *robotsindex.Chunk) error {
	stream := r.Store.Open(ctx, file.Info)
	defer stream.Close()

	body, err := io.ReadAll(io.LimitReader(stream, maxHostFile))
	r.OnRead(file.Size, 0)
	if err != nil {
		return err
	}
	return addForHost(chunk, robotsindex.Record{
		URL:    addressOf(file.Rel),
		Time:   r.fetchedAt,
		Status: http.StatusOK,
		Place:  place,
		Body:   func() ([]byte, bool) { return body, true },
	})
}
