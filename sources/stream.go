package sources

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// The places of a stream's columns.
const (
	streamURL = iota
	streamTime
	streamColumns
)

// A streamDecoder gives the URL and time columns of a stream.
type streamDecoder interface {
	// next waits for a batch, and no longer. The text holds until the next call. It returns io.EOF at the end.
	next(columns []table.Column) error
}

// StreamOptions say how a Stream is read.
type StreamOptions struct {
	// Arrow reads an Arrow IPC stream instead of lines.
	Arrow bool
	// TimeFormat and AssumeTime are as in a Layout that has been checked.
	TimeFormat, AssumeTime string
	// NeedsTime makes a row without a time worth a warning, and a stream without any an error.
	NeedsTime bool
	// Warn, if set, is told of the first row with each kind of fault.
	Warn func(error)
}

// Stream reads the pages that another program sends, which may wait for their verdicts before it sends more.
type Stream struct {
	options StreamOptions
	decoder streamDecoder
	parser  timeparse.Parser
	assumed int64
	columns [streamColumns]table.Column
	read    int64
	warned  map[error]bool
	// timed is set once a row has had a time. Until then, untimed is why the first row with a valid URL had none.
	timed   bool
	untimed error
	sawURL  bool
}

// NewStream reads nothing yet.
func NewStream(in io.Reader, options StreamOptions) (s *Stream, err error) {
	s = &Stream{options: options, warned: map[error]bool{}}
	s.parser, err = timeparse.NewParser(options.TimeFormat, true)
	if err != nil {
		return nil, err
	}
	if options.AssumeTime != "" {
		s.assumed, err = timeparse.Parser{}.Parse(options.AssumeTime)
		if err != nil {
			return nil, err
		}
	}

	if options.Arrow {
		s.decoder = &arrowDecoder{in: in}
	} else {
		s.decoder = newLineDecoder(in, maxStreamLine, s.warn)
	}
	return s, nil
}

// Next gives one record batch, or the lines that have arrived. Their text holds until the next call.
// It returns io.EOF at the end.
//
// If times are needed and no row has had one, it fails: at once for a record batch, and at the end for lines, since no
// line can stop a stream. It also fails at the end if no row has had a valid URL.
func (s *Stream) Next(pages *batch.Rows) error {
	err := s.decoder.next(s.columns[:])
	if err == io.EOF {
		return cmp.Or(s.checkAnyURL(), s.checkTimed(), err)
	}
	if err != nil {
		return err
	}

	pages.URLs = s.columns[streamURL].Text
	s.sawURL = s.sawURL || slices.ContainsFunc(pages.URLs, isValidURL)
	pages.Times = buffers.Resize(pages.Times, len(pages.URLs))
	pages.Timings = buffers.Resize(pages.Timings, len(pages.URLs))
	for row := range pages.URLs {
		s.read++
		if err := s.setTime(pages, row); err != nil {
			return err
		}
	}
	if s.options.Arrow {
		return s.checkTimed()
	}
	return nil
}

func (s *Stream) checkAnyURL() error {
	if s.sawURL || s.read == 0 {
		return nil
	}
	return errors.New("no row has an http or https URL: send whole URLs, and in a JSON object under the key url")
}

func (s *Stream) checkTimed() error {
	if s.timed || s.untimed == nil {
		return nil
	}
	return fmt.Errorf("the policy needs the time at which each page was fetched, and no row has one: %w", s.untimed)
}

// warn takes one of a few fixed causes. Rows count from 1.
func (s *Stream) warn(row int64, cause error) {
	if s.options.Warn != nil && !s.warned[cause] {
		s.warned[cause] = true
		s.options.Warn(fmt.Errorf("row %d, and perhaps later ones: %w", row, cause))
	}
}

var (
	errLacksTime = errors.New("it has no time: send one, or do without by --assume-time or a policy with time: latest")
	errBadTime   = errors.New("its time is unreadable or ambiguous: " +
		"write it as 2026-11-30T12:00:00Z, or give --time-format")
)

// setTime fails for an ambiguous time in Arrow, as a run does. No line can stop a stream.
func (s *Stream) setTime(pages *batch.Rows, row int) error {
	column := &s.columns[streamTime]
	seconds, err := readTime(s.parser, column, row)
	switch {
	case err == nil:
		pages.Times[row] = seconds
		pages.Timings[row] = batch.OwnTime
		s.timed = true
		return nil
	case errors.Is(err, errNoTime) && s.options.AssumeTime != "":
		pages.Times[row] = s.assumed
		pages.Timings[row] = batch.AssumedTime
		s.timed = true
		return nil
	case errors.Is(err, errNoTime):
		err = errLacksTime
	case errors.Is(err, timeparse.ErrAmbiguous) && s.options.Arrow:
		return fmt.Errorf("row %d: the time is %q, whose %w", s.read, column.String(row), err)
	default:
		err = errBadTime
	}

	pages.Times[row] = 0
	pages.Timings[row] = batch.NoTime
	if s.options.NeedsTime {
		s.noteUntimed(pages.URLs[row], err)
	}
	return nil
}

// noteUntimed passes over a row without a valid URL, such as a header, for which a time would change nothing.
func (s *Stream) noteUntimed(url string, cause error) {
	if !isValidURL(url) {
		return
	}

	s.warn(s.read, cause)
	if s.untimed == nil {
		s.untimed = fmt.Errorf("row %d: %w", s.read, cause)
	}
}
