package cc

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A draft is a list of origins on disk, which may be begun again.
type draft struct {
	file *os.File
	text *bufio.Writer
}

func newDraft(name string) (*draft, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, err
	}
	file, err := os.Create(name)
	if err != nil {
		return nil, err
	}
	return &draft{file, bufio.NewWriter(file)}, nil
}

// add leaves its error to flush.
func (d *draft) add(origin string) { _, _ = d.text.WriteString(origin + "\n") }

func (d *draft) flush() error { return d.text.Flush() }
func (d *draft) close()       { _ = d.file.Close() }

func (d *draft) restart() error {
	d.text.Reset(d.file)
	if _, err := d.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return d.file.Truncate(0)
}

// eachLine passes over a last line that a kill cut short. A missing file has no lines.
func eachLine(name string, visit func(line string) error) error {
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	text := bufio.NewReader(file)
	for {
		line, err := text.ReadString('\n')
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(strings.TrimSuffix(line, "\n")); err != nil {
			return err
		}
	}
}
