package webdataset

import (
	"bufio"
	"context"
	"io"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/jsonl"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// batchSize is about how much of the tar file makes a batch.
const batchSize = 1 << 20

// reader implements table.Reader. As in JSON Lines, a key that a sample lacks is null there.
type reader struct {
	*jsonl.Objects
	samples sampleReader
	stream  *table.Stream
	codec   compress.Codec

	first []*sample // read to learn the columns, and in no batch yet
	empty bool

	reject  func([]byte) error
	opaque  bool
	outputs []*output
}

// newReader reads the first samples, to learn the columns.
func newReader(ctx context.Context, source table.Source) (*reader, error) {
	r := &reader{stream: source.OpenStream(ctx), codec: source.Codec}
	r.samples.members.source = bufio.NewReaderSize(r.stream, 32<<10)

	first, err := r.readSamples()
	if err != nil {
		r.Close()
		return nil, err
	}
	var objects [][]byte
	for _, s := range first {
		objects = append(objects, s.object)
	}
	r.Objects = jsonl.NewObjects(objects)
	r.first = first
	r.empty = len(first) == 0 || first[0].key == ""
	return r, nil
}

// readSamples returns none only at the end.
func (r *reader) readSamples() ([]*sample, error) {
	samples := r.first
	if samples != nil {
		r.first = nil
		return samples, nil
	}
	for weight := 0; weight < batchSize; {
		s, err := r.samples.next()
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, err
		}
		samples = append(samples, s)
		weight += s.weight
	}
	return samples, nil
}

// Search implements table.Keyed. If no sample can be a row at all, it says why.
func (r *reader) Search(ctx context.Context, names []string) (string, error) {
	find := jsonl.Finder(names)
	var firstFault error
	var anyJSON bool
	for ctx.Err() == nil {
		samples, err := r.readSamples()
		if err != nil {
			return "", err
		}
		if len(samples) == 0 && anyJSON {
			return "", nil
		}
		if len(samples) == 0 {
			return "", firstFault
		}

		for _, s := range samples {
			name := find(s.object)
			if name != "" {
				return name, nil
			}
			anyJSON = anyJSON || s.json != nil
			if firstFault == nil {
				firstFault = s.describeFault()
			}
			s.release()
		}
	}
	return "", ctx.Err()
}

// Rows is known only for a file without any.
func (r *reader) Rows() int64 {
	if r.empty {
		return 0
	}
	return -1
}

// Start implements table.Reader.
func (r *reader) Start(plan table.Plan) error {
	r.Objects.Start(plan)
	r.reject = plan.Reject
	r.opaque = plan.Opaque
	for _, planned := range plan.Outputs {
		out, err := newOutput(planned, r.codec)
		if err != nil {
			return err
		}
		r.outputs = append(r.outputs, out)
	}
	return nil
}

// Next implements table.Reader.
func (r *reader) Next() (table.Batch, error) {
	samples, err := r.readSamples()
	if err != nil {
		return nil, err
	}
	if len(samples) == 0 {
		return nil, io.EOF
	}

	return &batch{
		reader:      r,
		samples:     samples,
		storedBytes: r.stream.Progress(),
		parts:       make([]part, len(r.outputs)),
	}, nil
}

// Finish implements table.Reader.
func (r *reader) Finish() error {
	for _, out := range r.outputs {
		if err := out.finish(); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the input.
func (r *reader) Close() { r.stream.Close() }
