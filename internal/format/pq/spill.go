package pq

import (
	"bufio"
	"context"
	"fmt"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/tempfile"
)

// A spillFile holds an output's row groups back in a temporary file, until it is
// known which values of the category columns the output uses.
type spillFile struct {
	file   *tempfile.File
	w      *bufio.Writer
	size   int64
	groups []spilledGroup
}

type spilledGroup struct {
	group   builtGroup // whose chunks have no parts
	offsets []int64    // of the chunks
}

func spillError(err error) error {
	return fmt.Errorf("hold back a Parquet file with category columns: %w: "+
		"set TMPDIR to a folder with room for it", err)
}

func newSpillFile() (*spillFile, error) {
	file, err := tempfile.New("robotsieve-*.parquet")
	if err != nil {
		return nil, spillError(err)
	}
	return &spillFile{file: file, w: bufio.NewWriterSize(file, 64<<10)}, nil
}

func (s *spillFile) close() { s.file.Discard() }

func (s *spillFile) write(g builtGroup) error {
	held := spilledGroup{group: g}
	for i, c := range g.chunks {
		for _, part := range c.parts {
			if _, err := s.w.Write(part); err != nil {
				return spillError(err)
			}
		}
		held.group.chunks[i].parts = nil
		held.offsets = append(held.offsets, s.size)
		s.size += c.size
	}
	s.groups = append(s.groups, held)
	return nil
}

// load returns a chunk with its bytes, in one part.
func (s *spillFile) load(g spilledGroup, column int, arena *buffers.Arena) (builtChunk, error) {
	c := g.group.chunks[column]
	c.parts = [][]byte{arena.Get(int(c.size))}
	if _, err := s.file.ReadAt(c.parts[0], g.offsets[column]); err != nil {
		return builtChunk{}, spillError(notEOF(err))
	}
	return c, nil
}

// drain writes the row groups, with one dictionary for each category.
func (s *spillFile) drain(ctx context.Context, out *fileWriter, categories []*category) error {
	if err := s.w.Flush(); err != nil {
		return spillError(err)
	}
	dictionaries := map[int]*sharedDictionary{}
	for _, k := range categories {
		if k.ranks == nil {
			continue
		}
		dictionary, err := s.mergeDictionaries(k)
		if err != nil {
			return err
		}
		dictionaries[k.index] = dictionary
	}
	for _, g := range s.groups {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.drainGroup(out, g, dictionaries); err != nil {
			return err
		}
	}
	return nil
}

func (s *spillFile) mergeDictionaries(k *category) (*sharedDictionary, error) {
	dictionary := k.newDictionary()
	var arena buffers.Arena
	defer arena.Release()
	for _, g := range s.groups {
		if g.group.chunks[k.index].dictionarySize == 0 {
			continue
		}
		c, err := s.load(g, k.index, &arena)
		if err != nil {
			return nil, err
		}
		if err := dictionary.include(c, &arena); err != nil {
			return nil, err
		}
		arena.Release()
	}
	dictionary.number()
	return dictionary, nil
}

func (s *spillFile) drainGroup(out *fileWriter, g spilledGroup, dictionaries map[int]*sharedDictionary) error {
	var arena buffers.Arena
	defer arena.Release()
	whole := builtGroup{sorting: g.group.sorting, rows: g.group.rows}
	for i := range g.group.chunks {
		c, err := s.load(g, i, &arena)
		if err != nil {
			return err
		}
		if dictionary := dictionaries[i]; dictionary != nil && c.dictionarySize > 0 {
			c, err = dictionary.recode(c, &arena)
			if err != nil {
				return err
			}
		}
		whole.chunks = append(whole.chunks, c)
	}
	return out.write(whole)
}
