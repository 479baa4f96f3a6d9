package storage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/iocount"
)

// Sum is a file's size and its SHA-256 in hexadecimal.
type Sum struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Summer sums what is written through it.
type Summer struct {
	counter iocount.Writer
	hash    hash.Hash
}

// NewSummer passes writes on to w.
func NewSummer(w io.Writer) *Summer {
	return &Summer{counter: iocount.Writer{W: w}, hash: sha256.New()}
}

// summedPiece is small enough to be still in the processor's cache when it is passed on.
const summedPiece = 256 << 10

// Write ends its pieces at multiples of summedPiece, which lets the page cache take each as one unit.
// After an error the sum means nothing.
func (s *Summer) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) {
		room := summedPiece - int(s.counter.Size%summedPiece)
		piece := p[written:min(written+room, len(p))]
		s.hash.Write(piece)
		n, err := s.counter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Sum covers the writes so far.
func (s *Summer) Sum() Sum { return Sum{s.counter.Size, hex.EncodeToString(s.hash.Sum(nil))} }

// SumOf sums data.
func SumOf(data []byte) Sum {
	sum := sha256.Sum256(data)
	return Sum{int64(len(data)), hex.EncodeToString(sum[:])}
}

// WriteSummed is Write, and returns the new file's sum.
func (s *Store) WriteSummed(ctx context.Context, name, tempDir string, fill func(io.Writer) error) (Sum, error) {
	var sum Sum
	err := s.Write(ctx, name, tempDir, func(w io.Writer) error {
		summer := NewSummer(w)
		err := fill(summer)
		sum = summer.Sum()
		return err
	})
	return sum, err
}

// Copy streams a file to w, and returns its sum.
func (s *Store) Copy(ctx context.Context, w io.Writer, name string) (Sum, error) {
	r := s.Open(ctx, Info{Name: name, Size: -1})
	defer r.Close()
	summer := NewSummer(w)
	err := buffers.Copy(summer, r)
	return summer.Sum(), err
}
