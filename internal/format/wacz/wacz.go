// Package wacz reads the members of a WACZ file, a zip archive of WARC files. Their names are only ever labels.
//
// Each member is held to its checksum. Indexes and page lists are not used. A file is refused if it has no WARC or ARC
// member, another kind in archive/, a nested WACZ file, an encrypted member, or members that share a name or their
// bytes. Each member has a share, by its stored size, of the limit on expansion.
package wacz

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/robotsieve/robotsieve/internal/compress"
)

// readSize is how much of a member is asked for at once, since each read of a remote file is a request.
const readSize = 8 << 20

// Member is an archive within a WACZ file.
type Member struct {
	Name       string
	StoredSize int64
	Deflated   bool
	// Limit is the member's share of what the whole file may expand to.
	Limit int64

	offset, size int64
	checksum     uint32
}

// Members lists the members whose names isArchive takes.
func Members(file io.ReaderAt, size int64, isArchive func(name string) bool) ([]Member, error) {
	directory, err := zip.NewReader(file, size)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("it has no zip directory at its end, so it is cut short or no WACZ file: fetch it again")
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, fmt.Errorf("its zip directory: %w", err)
	}
	entries, err := pick(directory.File, isArchive)
	if err != nil {
		return nil, err
	}

	var members []Member
	var stored int64
	for _, entry := range entries {
		member, err := newMember(entry, size)
		if err != nil {
			return nil, fmt.Errorf("member %q: %w", entry.Name, err)
		}
		stored += member.StoredSize
		if stored > size {
			return nil, errors.New("its members share their bytes, as those of a zip bomb do: fetch it again")
		}
		members = append(members, member)
	}

	for i := range members {
		m := &members[i]
		m.Limit = int64(float64(compress.MaxExpanded(size)) * float64(m.StoredSize) / float64(max(stored, 1)))
		if m.size > m.Limit {
			return nil, fmt.Errorf("member %q: %w", m.Name, compress.ErrExpands)
		}
	}
	return members, nil
}

// pick refuses an entry that may hold captures and would be passed over.
func pick(entries []*zip.File, isArchive func(name string) bool) (picked []*zip.File, err error) {
	seen := map[string]bool{}
	for _, entry := range entries {
		name := strings.ToLower(strings.ReplaceAll(entry.Name, `\`, "/"))
		switch {
		case strings.HasSuffix(name, "/") || strings.HasPrefix(path.Base(name), "._") || path.Base(name) == ".ds_store":
			// A folder, or what macOS leaves in one.
		case seen[entry.Name]:
			return nil, fmt.Errorf("it has the member %q twice: unzip it, and add its WARC files", entry.Name)
		case isArchive(name):
			seen[entry.Name] = true
			picked = append(picked, entry)
		case path.Ext(name) == ".wacz":
			return nil, fmt.Errorf("it holds other WACZ files, such as %q: unzip it, and add those", entry.Name)
		case strings.HasPrefix(name, "archive/"):
			return nil, fmt.Errorf("member %q is not named like a WARC file: unzip it, and add its WARC files",
				entry.Name)
		}
	}
	if len(picked) == 0 {
		return nil, errors.New("it holds no WARC file: check the name")
	}
	return picked, nil
}

func newMember(entry *zip.File, fileSize int64) (Member, error) {
	const encrypted = 1
	if entry.Flags&encrypted != 0 || entry.Method != zip.Store && entry.Method != zip.Deflate {
		return Member{}, errors.New("it is encrypted, or neither stored nor deflated: unzip it, and add it by itself")
	}
	offset, err := entry.DataOffset()
	if err != nil {
		return Member{}, fmt.Errorf("its zip header: %w", err)
	}
	if offset > fileSize || entry.CompressedSize64 > uint64(fileSize-offset) {
		return Member{}, errors.New("it runs past the end of the file: fetch the file again")
	}

	return Member{
		Name:       entry.Name,
		StoredSize: int64(entry.CompressedSize64),
		Deflated:   entry.Method == zip.Deflate,
		offset:     offset,
		size:       int64(min(entry.UncompressedSize64, 1<<62)),
		checksum:   entry.CRC32,
	}, nil
}

// Open is not package zip's, which reads 4 KiB at a time, and only through the reader that listed the members.
func (m *Member) Open(file io.ReaderAt) io.Reader {
	section := io.NewSectionReader(file, m.offset, m.StoredSize)
	var content io.Reader = bufio.NewReaderSize(section, int(min(m.StoredSize, readSize)))
	if m.Deflated {
		content = flate.NewReader(content)
	}
	return &checked{member: m, content: content}
}

// checked holds a member to the size and checksum that the directory gives.
type checked struct {
	member   *Member
	content  io.Reader
	size     int64
	checksum uint32
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.content.Read(p)
	c.size += int64(n)
	c.checksum = crc32.Update(c.checksum, crc32.IEEETable, p[:n])

	whole := c.size == c.member.size && c.checksum == c.member.checksum
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	ended := err == io.EOF || err == io.ErrUnexpectedEOF // a wrapped one names its own cause
	if corrupt || ended && !whole || c.size > c.member.size {
		return 0, fmt.Errorf("the zip member is corrupt, at or before its byte %d: fetch the file again", c.size)
	}
	return n, err
}
