package sources

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/formats"
	"github.com/robotsieve/robotsieve/internal/hint"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

var hostFiles = captureKind{
	named:  "a host",
	takes:  func(file *File) bool { return hostOf(file.Rel) != "" },
	check:  (*captureReader).checkHostFile,
	gather: (*captureReader).hostFolder,
}

// maxHostFile holds more text than is read of a robots.txt, also in UTF-16.
const maxHostFile = 2*robotstxt.MaxSize + 4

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
	plain, _ := formats.Strip(name)
	if plain != name {
		return "" // it is compressed
	}

	host, port := cutPort(path.Base(name))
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

// addForHost takes a record whose URL is a bare host, as a capture over both http and https.
func addForHost(chunk *robotsindex.Chunk, record robotsindex.Record) error {
	host := strings.TrimSpace(record.URL)
	if _, rest, hasScheme := strings.Cut(host, "://"); hasScheme {
		host = rest
	}
	host, _, _ = strings.Cut(host, "/")
	for _, scheme := range []string{"http://", "https://"} {
		record.URL = scheme + host + "/robots.txt"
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
	return hint.Errorf("%s is neither a WARC file nor a snapshot table: if it is the robots.txt of the host %s, "+
		"say when it was fetched with %s", storage.Public(file.Name), hostOf(file.Rel), hint.FetchedAt)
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

	source.Read = func(ctx context.Context, in *robotsindex.Intake) error {
		defer r.OnRead(0, 1)
		return r.readHostFiles(ctx, files, in)
	}
	return source
}

func (r *captureReader) readHostFiles(ctx context.Context, files []File, in *robotsindex.Intake) error {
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
		URL:    hostOf(file.Rel),
		Time:   r.fetchedAt,
		Status: http.StatusOK,
		Place:  place,
		Body:   func() ([]byte, bool) { return body, true },
	})
}
