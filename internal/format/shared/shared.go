// Package shared has what the columnar formats, Parquet and Arrow, both need.
package shared

import (
	"math/big"
	"os"
	"strings"
)

// SpellDecimal returns unscaled × 10^-scale, with scale digits after the point if scale is positive.
func SpellDecimal(unscaled *big.Int, scale int) string {
	if scale <= 0 && unscaled.Sign() == 0 {
		return "0"
	}
	if scale <= 0 {
		return unscaled.String() + strings.Repeat("0", -scale)
	}

	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	point := len(digits) - scale
	if negative {
		return "-" + digits[:point] + "." + digits[point:]
	}
	return digits[:point] + "." + digits[point:]
}

// Scratch is a temporary file that holds an output back.
type Scratch struct{ *os.File }

// NewScratch makes a file in the system's temporary folder. The pattern is that of os.CreateTemp.
func NewScratch(pattern string) (*Scratch, error) {
	file, err := os.CreateTemp("", pattern)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // where an open file can be removed, not even a kill leaves it behind
	return &Scratch{file}, nil
}

// Discard closes and removes the file.
func (s *Scratch) Discard() {
	_ = s.Close()
	_ = os.Remove(s.Name())
}
