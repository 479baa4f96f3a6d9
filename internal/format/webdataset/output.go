package webdataset

import (
	"bufio"
	"fmt"
	"io"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// An output is a tar file that is being written.
type output struct {
	added   []table.Field
	dropped bool
	// packed is one compressed stream, because Python's tarfile reads no further than the first.
	packed io.WriteCloser
	buffer *bufio.Writer

	lastKey    string
	lastNumber int64
	// folders are the entries that wait for a member below them, since a folder may be named after a page.
	folders []folderEntry
	// noticeFolders has the folders in which a README or a licence was seen.
	noticeFolders map[string]bool
}

func newOutput(planned table.Output, codec compress.Codec) (*output, error) {
	packed, err := codec.NewWriter(planned.W)
	if err != nil {
		return nil, err
	}
	return &output{
		added:         planned.Added,
		dropped:       planned.Dropped,
		noticeFolders: map[string]bool{},
		packed:        packed,
		buffer:        bufio.NewWriterSize(packed, 256<<10),
	}, nil
}

// write stores the sample if the part has it, and those members of no sample that the output takes.
func (o *output) write(s *sample, p part) error {
	taken := p.rows[s]
	if taken {
		if err := o.follow(s); err != nil {
			return err
		}
	}

	for _, m := range s.members {
		wanted := taken
		if !s.owns(m) {
			var err error
			wanted, err = o.takesLoose(m, s, taken)
			if err != nil {
				return fmt.Errorf("%s: %w", m, err)
			}
		}
		if !wanted {
			continue
		}
		if err := o.writeMember(m, p); err != nil {
			return err
		}
	}
	return nil
}

func (o *output) writeMember(m *member, p part) error {
	if err := o.writeFoldersOf(m); err != nil {
		return err
	}
	stored, ok := p.replaced[m]
	if !ok {
		stored = m.stored
	}
	_, err := o.buffer.Write(stored)
	return err
}

// follow refuses two samples of one key that only rows of another output kept apart.
func (o *output) follow(s *sample) error {
	if s.key == o.lastKey {
		return fmt.Errorf("%s has the key of sample %d, and without the samples between them "+
			"the two would read as one: give each sample a key of its own", s, o.lastNumber)
	}
	o.lastKey = s.key
	o.lastNumber = s.number
	return nil
}

func (o *output) finish() error {
	if _, err := o.buffer.Write(endMark[:]); err != nil {
		return err
	}
	if err := o.buffer.Flush(); err != nil {
		return err
	}
	return o.packed.Close()
}
