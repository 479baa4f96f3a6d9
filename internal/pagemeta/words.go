package pagemeta

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// The lowest and the highest bit of each of eight bytes.
const (
	lows  = 0x0101010101010101
	highs = 0x8080808080808080
)

// MayHoldTags is false only for a text in which no meta tag can say anything. Such a text has none of the words that
// count, in any letter case, and no character reference that could spell a part of one.
func MayHoldTags(text []byte) bool { return indexWord(text) >= 0 }

// indexWord returns the place of the first such word or reference, or -1. It is many times faster than the
// tokenizer, since it tries eight places at once for the start of a word.
func indexWord(text []byte) int {
	rest := text
	for ; len(rest) >= 10; rest = rest[8:] {
		first := binary.LittleEndian.Uint64(rest) | ' '*lows
		second := binary.LittleEndian.Uint64(rest[1:]) | ' '*lows
		third := binary.LittleEndian.Uint64(rest[2:]) | ' '*lows

		// Each has a zero byte where its letters start. One bit tells a from i.
		noaOrNoi := (first ^ 'n'*lows) | (second ^ 'o'*lows) | ((third | ('a'^'i')*lows) ^ 'i'*lows)
		tdm := (first ^ 't'*lows) | (second ^ 'd'*lows) | (third ^ 'm'*lows)
		ai := (first ^ 'a'*lows) | (second ^ 'i'*lows) | (third ^ '-'*lows)
		reference := (first ^ '&'*lows) | (second ^ '#'*lows)

		places := (zeros(noaOrNoi) | zeros(tdm) | zeros(ai) | zeros(reference)) & highs
		for ; places != 0; places &= places - 1 {
			word := rest[bits.TrailingZeros64(places)/8:]
			if startsWord(word) {
				return len(text) - len(word)
			}
		}
	}

	for ; len(rest) > 0; rest = rest[1:] {
		if startsWord(rest) {
			return len(text) - len(rest)
		}
	}
	return -1
}

// zeros sets the highest bit of each byte that is zero, and may set it in others.
func zeros(x uint64) uint64 { return (x - lows) &^ x }

func startsWord(text []byte) bool {
	if number, ok := bytes.CutPrefix(text, []byte("&#")); ok {
		return isWordCharacter(number)
	}
	return startsWith(text, noAI) || startsWith(text, noImageAI) ||
		startsWith(text, aiTraining) || startsWith(text, tdmName)
}

func startsWith(text []byte, word string) bool {
	return len(text) >= len(word) && bytes.EqualFold(text[:len(word)], []byte(word))
}

// isWordCharacter reports whether the number of a character reference is that of an ASCII letter or a hyphen.
// No named reference gives a character of the words.
func isWordCharacter(number []byte) bool {
	digits := "0123456789"
	if startsWith(number, "x") {
		digits = "0123456789abcdef"
		number = number[1:]
	}

	code := 0
	for _, c := range number {
		digit := bytes.IndexByte([]byte(digits), c|' ')
		if digit < 0 || c < '0' || code > 'z' {
			break
		}
		code = code*len(digits) + digit
	}
	return code == '-' || 'a' <= code|' ' && code|' ' <= 'z'
}
