package webdataset

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// A sample is a run of files with one key, and the members without a key that lie among them or lead up to them.
// Only a tar file without any sample gives one that has no key.
type sample struct {
	key     string
	number  int64 // from 1
	offset  int64
	members []*member
	weight  int

	object []byte  // gives the columns
	json   *member // takes the added columns
	fault  error   // says why the sample is no row
}

func (s *sample) String() string {
	return fmt.Sprintf("sample %d (key %s, offset %d)", s.number, quoteName(s.key), s.offset)
}

// owns is false for a member that is of no sample.
func (s *sample) owns(m *member) bool {
	if m.key != "" || s.key == "" {
		return m.key != ""
	}
	folder, _ := path.Split(m.header.Name)
	return ownerOf(m.header.Name) == s.key || folder == s.key
}

func (s *sample) release() {
	for _, m := range s.members {
		buffers.Put(m.stored)
	}
}

var errNoJSON = errors.New("it has no JSON member, and so no URL " +
	"(the members of a sample must follow each other, as with tar --sort=name)")

// jsonMembers lists KEY.json first, and then the members like KEY.meta.json.
func (s *sample) jsonMembers() (found []*member, err error) {
	seen := map[string]bool{}
	for _, m := range s.members {
		switch {
		case m.key == "":
			continue
		case seen[m.suffix]:
			return nil, fmt.Errorf("it has two members like %s", quoteName(m.header.Name))
		case m.suffix == mainSuffix:
			found = slices.Insert(found, 0, m)
		case strings.HasSuffix(m.suffix, ".json"):
			found = append(found, m)
		}
		seen[m.suffix] = true
	}
	if len(found) == 0 {
		return nil, errNoJSON
	}
	return found, nil
}

// readJSON sets the sample's object and JSON member, or its fault.
func (s *sample) readJSON() {
	members, err := s.jsonMembers()
	if err != nil {
		s.fault = err
		return
	}
	s.json, s.object = joinJSON(members)
}

// A sampleReader groups members.
type sampleReader struct {
	members memberReader
	ahead   []*member // what was read of the next sample
	count   int64
	ended   bool
}

// next returns io.EOF after the last sample.
func (r *sampleReader) next() (*sample, error) {
	s := &sample{number: r.count + 1}
	for _, m := range r.ahead {
		s.add(m)
	}
	r.ahead = nil
	if err := r.fill(s); err != nil {
		return nil, err
	}
	if len(s.members) == 0 {
		return nil, io.EOF
	}

	r.count++
	s.readJSON()
	return s, nil
}

func (s *sample) add(m *member) {
	if s.key == "" {
		s.key = m.key
		s.offset = m.offset
	}
	s.members = append(s.members, m)
	s.weight += len(m.stored)
}

// fill reads up to the first file of another key.
func (r *sampleReader) fill(s *sample) error {
	for !r.ended {
		m, err := r.members.next()
		if err == io.EOF {
			r.ended = true
			break
		}
		if err != nil {
			return err
		}

		if m.key != "" && s.key != "" && m.key != s.key {
			r.ahead = append(s.cutLoose(), m)
			break
		}
		s.add(m)
		if s.weight > maxSample {
			return fmt.Errorf("%s: %w", s, errBig)
		}
	}
	return nil
}

// cutLoose takes off the last members that the sample does not own, since the next one may.
func (s *sample) cutLoose() []*member {
	end := len(s.members)
	for !s.owns(s.members[end-1]) {
		end--
	}
	loose := s.members[end:]
	s.members = s.members[:end:end]
	return loose
}

func (s *sample) describeFault() error {
	if s.fault == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s, s.fault)
}
