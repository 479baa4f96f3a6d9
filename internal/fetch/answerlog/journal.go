package answerlog

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

// A journal file holds answers that are not in the index yet, one frame for each:
//
//	length (4), CRC-32 of the payload (4), payload
//
// Numbers are little-endian. The payloads together are a gob stream of entries.
// A kill may tear the last frame, so reading ends at the first one that is not whole.
const (
	frameHead     = 8
	journalEnding = ".journal1"
)

// An entry is an answer, with the keys that are to be remembered once its captures are in the index.
type entry struct {
	Source   string
	Captures []provider.Capture
	Keys     []key
}

type journal struct {
	file    *os.File
	writer  *bufio.Writer
	payload bytes.Buffer
	encoder *gob.Encoder
	size    int64
}

// createJournal starts a file whose name is unique, and sorts after those of earlier files.
func createJournal(dir string) (*journal, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%020d-%s%s", time.Now().UnixNano(), rand.Text(), journalEnding)
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}

	j := &journal{file: file, writer: bufio.NewWriterSize(file, 1<<16)}
	j.encoder = gob.NewEncoder(&j.payload)
	return j, nil
}

func (j *journal) append(e *entry) error {
	j.payload.Reset()
	if err := j.encoder.Encode(e); err != nil {
		return err
	}

	payload := j.payload.Bytes()
	head := binary.LittleEndian.AppendUint32(nil, uint32(len(payload)))
	head = binary.LittleEndian.AppendUint32(head, crc32.ChecksumIEEE(payload))
	if _, err := j.writer.Write(head); err != nil {
		return err
	}
	_, err := j.writer.Write(payload)
	j.size += int64(frameHead + len(payload))
	return err
}

func (j *journal) close() error {
	return errors.Join(j.writer.Flush(), j.file.Sync(), j.file.Close())
}

// readJournal visits the entries of a file, up to the first that is not whole.
func readJournal(name string, visit func(*entry) error) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read

	reader := bufio.NewReader(file)
	var payload bytes.Buffer
	decoder := gob.NewDecoder(&payload)
	for {
		whole, err := readFrame(reader, &payload)
		if err != nil || !whole {
			return err
		}

		var e entry
		if err := decoder.Decode(&e); err != nil {
			return fmt.Errorf("%s is no journal of a fetch: remove it: %w", name, err)
		}
		if err := visit(&e); err != nil {
			return err
		}
	}
}

func readFrame(r io.Reader, payload *bytes.Buffer) (whole bool, err error) {
	payload.Reset()
	_, err = io.CopyN(payload, r, frameHead)
	if err != nil {
		return false, unlessEnd(err)
	}
	length := binary.LittleEndian.Uint32(payload.Next(4))
	checksum := binary.LittleEndian.Uint32(payload.Next(4))

	_, err = io.CopyN(payload, r, int64(length))
	if err != nil {
		return false, unlessEnd(err)
	}
	// A power cut may leave zeros, which would pass for an empty frame.
	return length > 0 && crc32.ChecksumIEEE(payload.Bytes()) == checksum, nil
}

func unlessEnd(err error) error {
	if err == io.EOF {
		return nil
	}
	return err
}
