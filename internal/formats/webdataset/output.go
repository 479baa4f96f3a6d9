package webdataset

import (
	"bufio"
	"fmt"
	"io"

	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/table"
)

// An output is a tar file that is being written.
type output struct {
	added []table.Field
	// packed is one compressed stream, because Python's tarfile reads no further than the first.
	packed io.WriteCloser
	buffer *bufio.Writer

	lastKey    string
	lastNumber int64
}

func newOutput(planned table.Output, codec squeeze.Codec) (*output, error) {
	packed, err := codec.NewWriter(planned.W)
	if err != nil {
		return nil, err
	}
	return &output{
		added:  planned.Added,
		packed: packed,
		buffer: bufio.NewWriterSize(packed, 256<<10),
	}, nil
}

// write stores the sample if the part has it, and in any case the members that are of no sample.
func (o *output) write(s *sample, p part) error {
	taken := p.rows[s]
	if taken {
		if err := o.follow(s); err != nil {
			return err
		}
	}

	for _, m := range s.members {
		if !taken && s.owns(m) {
			continue
		}
		stored, ok := p.replaced[m]
		if !ok {
			stored = m.stored
		}
		if _, err := o.buffer.Write(stored); err != nil {
			return err
		}
	}
	return nil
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
