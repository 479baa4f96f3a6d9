package table_test

import (
	"math/big"
	"testing"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestFormatDecimal(t *testing.T) {
	cases := []struct {
		unscaled int64
		scale    int
		want     string
	}{
		{150, 2, "1.50"},
		{-5, 2, "-0.05"},
		{0, 1, "0.0"},
		{7, 0, "7"},
		{-7, -2, "-700"},
		{0, -2, "0"},
	}
	for _, c := range cases {
		Equal(t, c.want, table.FormatDecimal(big.NewInt(c.unscaled), c.scale), c.want)
	}
}
