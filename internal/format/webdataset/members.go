package webdataset

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/humanize"
)

const (
	blockSize = 512
	// maxSample bounds a sample, which is held in memory.
	maxSample = 512 << 20
	// maxHeaders bounds the headers of one member, of which there may be a chain.
	maxHeaders = 4 << 20
)

var endMark [2 * blockSize]byte

var (
	errCut = errors.New("the tar file is cut short: fetch or write it again")
	errBig = fmt.Errorf("the sample is larger than the limit of %d MiB: take it out of the shard", maxSample>>20)

	errLink = errors.New("it is a link, whose target may be dropped: " +
		"pack the shard again with tar --dereference --hard-dereference")
	errSparse = errors.New("it is a sparse file: pack the shard again without tar --sparse")
	errGlobal = errors.New("it gives all later members one name or size: pack the shard again")
	errJoined = errors.New("data follows the end of the tar file, where readers stop: " +
		"if tar files were joined with cat, join them with tar --concatenate")
)

// A member is one entry of the tar file.
type member struct {
	header *tar.Header
	offset int64  // after any decompression
	stored []byte // headers, content and padding; from package buffers
	// content lies within stored.
	content []byte
	// key is empty if the library passes over the member.
	key, suffix string
}

func (m *member) String() string {
	return fmt.Sprintf("member %s (offset %d)", quoteName(m.header.Name), m.offset)
}

func quoteName(name string) string { return fmt.Sprintf("%q", humanize.Cut(name, 200)) }

// A memberReader cuts a tar file into members.
type memberReader struct {
	source  *bufio.Reader
	offset  int64
	headers bytes.Buffer
}

// next returns io.EOF after the end mark.
func (r *memberReader) next() (*member, error) {
	header, err := r.readHeader()
	if err == io.EOF {
		return nil, r.readEnd()
	}
	if err != nil {
		return nil, fmt.Errorf("offset %d: %w", r.offset, err)
	}

	m := &member{header: header, offset: r.offset}
	if err := r.readContent(m); err != nil {
		return nil, fmt.Errorf("%s: %w", m, err)
	}
	if isFile(header) {
		m.key, m.suffix = splitName(header.Name)
	}
	r.offset += int64(len(m.stored))
	return m, nil
}

// readHeader gives each member a tar.Reader of its own, so that the content can be read past it without a copy.
func (r *memberReader) readHeader() (*tar.Header, error) {
	r.headers.Reset()
	header, err := tar.NewReader(io.TeeReader(io.LimitReader(r.source, maxHeaders), &r.headers)).Next()
	switch {
	case err == nil || errors.Is(err, tar.ErrInsecurePath):
		return header, nil
	case err == io.EOF && bytes.Equal(r.headers.Bytes(), endMark[:]):
		return nil, io.EOF
	case r.headers.Len() == maxHeaders || errors.Is(err, tar.ErrHeader) || errors.Is(err, tar.ErrFieldTooLong):
		return nil, errors.New("there is no valid tar header: fetch or write the file again")
	}
	return nil, asCut(err)
}

func asCut(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF { // a wrapped one names its own cause
		return errCut
	}
	return err
}

func (r *memberReader) readContent(m *member) error {
	if err := checkType(m.header); err != nil {
		return err
	}
	size := contentSize(m.header)
	if size > maxSample {
		return errBig
	}

	start := r.headers.Len()
	end := start + int(size)
	m.stored = buffers.Get(end + padding(end))
	m.content = m.stored[start:end]
	copy(m.stored, r.headers.Bytes())
	_, err := io.ReadFull(r.source, m.stored[start:])
	return asCut(err)
}

func padding(size int) int { return -size & (blockSize - 1) }

func isFile(h *tar.Header) bool { return h.Typeflag == tar.TypeReg || h.Typeflag == tar.TypeCont }

// contentSize is 0 for the kinds that have no content, whatever their header states.
func contentSize(h *tar.Header) int64 {
	switch h.Typeflag {
	case tar.TypeDir, tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		return 0
	}
	return h.Size
}

func checkType(h *tar.Header) error {
	switch h.Typeflag {
	case tar.TypeLink, tar.TypeSymlink:
		return errLink
	case tar.TypeGNUSparse:
		return errSparse
	}
	for key := range h.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return errSparse
		}
		if h.Typeflag == tar.TypeXGlobalHeader && (key == "path" || key == "size") {
			return errGlobal
		}
	}
	return nil
}

// readEnd reads on through the padding, and so to the checksum of any compression.
func (r *memberReader) readEnd() error {
	for offset := r.offset + int64(len(endMark)); ; {
		var block [8 * blockSize]byte
		n, err := r.source.Read(block[:])
		zeros := n - len(bytes.TrimLeft(block[:n], "\x00"))
		offset += int64(zeros)
		switch {
		case zeros < n:
			return fmt.Errorf("offset %d: %w", offset, errJoined)
		case err == io.EOF:
			return io.EOF
		case err != nil:
			return fmt.Errorf("offset %d: %w", offset, err)
		}
	}
}
