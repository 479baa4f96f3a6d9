package crawl

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"

	"github.com/robotsieve/robotsieve/internal/compress"
)

var (
	gzipMagic = []byte{0x1f, 0x8b}
	errPadded = errors.New("the compressed data is far longer than its text")
)

// A byteRange is the bytes [from, to).
type byteRange struct{ from, to int64 }

// A member is a gzip member that holds some text. Its stored span is empty until its end is read.
type member struct{ text, stored byteRange }

// A rawReader is a file as it is read. While it records, it keeps the latest bytes.
type rawReader struct {
	file      io.Reader
	read      atomic.Int64 // a decompressor may read ahead, in a goroutine of its own
	failure   error        // of the file itself
	recording bool
	latest    bytes.Buffer // ends at read
}

func (t *rawReader) Read(p []byte) (int, error) {
	if t.failure != nil {
		return 0, t.failure
	}
	if t.latest.Len() > 2*maxRecord {
		return 0, errPadded
	}

	n, err := t.file.Read(p)
	t.read.Add(int64(n))
	if t.recording {
		t.latest.Write(p[:n])
	}
	if err != io.EOF {
		t.failure = err
	}
	return n, err
}

// forgetBefore forgets the bytes before an offset, and returns those from it on.
func (t *rawReader) forgetBefore(offset int64) []byte {
	t.latest.Next(t.latest.Len() - int(t.read.Load()-offset))
	return t.latest.Bytes()
}

// An input is the text of a file. It unpacks gzip one member at a time, so that members can be copied.
type input struct {
	raw      rawReader
	stored   *bufio.Reader
	produced int64

	text io.ReadCloser // nil for gzip

	gzip    gzip.Reader
	open    bool     // the last member has not ended
	members []member // from the one in which the current record starts
}

// newInput goes by the first bytes to tell gzip from plain text, since downloads often have the wrong ending.
func newInput(file io.Reader, codec compress.Codec) *input {
	in := &input{raw: rawReader{file: file, recording: true}}
	in.stored = bufio.NewReaderSize(&in.raw, 128<<10)
	start, _ := in.stored.Peek(len(gzipMagic)) // the raw reader repeats a failure
	if bytes.Equal(start, gzipMagic) {
		return in
	}

	if codec == compress.Gzip && len(start) > 0 {
		codec = compress.None
	}
	in.raw.recording = false
	in.text = codec.NewReader(in.stored)
	return in
}

func (in *input) isGzip() bool { return in.text == nil }

func (in *input) close() {
	if in.text != nil {
		_ = in.text.Close() // it was only read
	}
}

// read may return no bytes and no error.
func (in *input) read(p []byte) (n int, err error) {
	if in.text != nil {
		n, err = in.text.Read(p)
	} else {
		n, err = in.gunzip(p)
	}
	in.produced += int64(n)
	if in.produced > compress.MaxExpanded(in.raw.read.Load()) {
		return 0, compress.ErrExpands
	}
	return n, err
}

// position is how far gzip has come in the file.
func (in *input) position() int64 { return in.raw.read.Load() - int64(in.stored.Buffered()) }

func (in *input) gunzip(p []byte) (int, error) {
	if !in.open {
		return 0, in.openMember()
	}

	n, err := in.gzip.Read(p)
	last := &in.members[len(in.members)-1]
	last.text.to += int64(n)
	if err != io.EOF {
		return n, err
	}

	in.open = false
	last.stored.to = in.position()
	if last.text.from == last.text.to {
		in.members = in.members[:len(in.members)-1]
	}
	return n, nil
}

// openMember passes over the zeros with which some files are padded.
func (in *input) openMember() error {
	for {
		next, err := in.stored.Peek(1)
		if err != nil {
			return err
		}
		if next[0] != 0 {
			break
		}
		_, _ = in.stored.Discard(1) // it was peeked at
	}

	in.open = true
	in.members = append(in.members, member{
		text:   byteRange{in.produced, in.produced},
		stored: byteRange{in.position(), in.position()},
	})
	err := in.gzip.Reset(in.stored)
	in.gzip.Multistream(false)
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

// takeMember is called for each record in turn, once the text after it has been seen. It returns the gzip member
// that holds that record and nothing else, or nil. The bytes hold until the next read.
func (in *input) takeMember(record byteRange) []byte {
	if in.text != nil {
		return nil
	}

	var stored []byte
	if first := in.members[0]; first.text == record {
		stored = in.raw.forgetBefore(first.stored.from)[:first.stored.to-first.stored.from]
	}
	for len(in.members) > 0 && in.members[0].text.to <= record.to {
		in.members = in.members[1:]
	}

	// Only a member that starts with a record can be copied.
	needed := in.position()
	for _, m := range in.members {
		if m.text.from >= record.to {
			needed = min(needed, m.stored.from)
		}
	}
	in.raw.forgetBefore(needed)
	return stored
}

// place words where a fault lies, given the offset in the text of the record that was being read.
func (in *input) place(record int64, ofGzip bool) string {
	if len(in.members) == 0 {
		return fmt.Sprintf("offset %d", record)
	}
	at := in.members[0]
	if ofGzip {
		at = in.members[len(in.members)-1]
	}
	if at.text.from >= record {
		return fmt.Sprintf("offset %d", at.stored.from)
	}
	return fmt.Sprintf("offset %d (offset %d after decompression)", at.stored.from, record)
}
