package timeparse

import (
	"testing"
	"time"
)

func TestCivilAgreesWithTheLibrary(t *testing.T) {
	for year := 1; year <= 9999; year++ {
		for month := 1; month <= 12; month++ {
			for _, day := range []int{0, 1, 28, 29, 30, 31, 32} {
				want := time.Date(year, time.Month(month), day, 23, 58, 57, 0, time.UTC)
				got, err := civil(year, month, day, 23, 58, 57)
				if exists := want.Day() == day; exists != (err == nil) || exists && got != want.Unix() {
					t.Fatalf("%d-%d-%d gives %d, %v, want %v", year, month, day, got, err, want)
				}
			}
		}
	}
}
