package storage

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSummerPassesOnWritesOfAnySize(t *testing.T) {
	data := make([]byte, 3*summedPiece+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	for _, size := range []int{1000, summedPiece - 1, summedPiece, summedPiece + 1, len(data)} {
		var out bytes.Buffer
		summer := NewSummer(&out)
		for p := range slices.Chunk(data, size) {
			n, err := summer.Write(p)
			if n != len(p) || err != nil {
				t.Fatalf("wrote %d of %d bytes: %v", n, len(p), err)
			}
		}
		if !bytes.Equal(out.Bytes(), data) || summer.Sum() != SumOf(data) {
			t.Errorf("writes of %d bytes give other bytes or another sum", size)
		}
	}
}
