package table

import (
	"math/big"
	"strings"
)

// FormatDecimal returns unscaled × 10^-scale, with scale digits after the point if scale is positive.
func FormatDecimal(unscaled *big.Int, scale int) string {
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
