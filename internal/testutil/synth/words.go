package synth

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// A zipf draws ranks from 0, each with a weight of about its rank to the minus power.
type zipf struct {
	count           int
	low, span, root float64
}

// zipfOffset keeps the first few ranks from taking most of the draws.
const zipfOffset = 2

func newZipf(count int, power float64) zipf {
	low := math.Pow(zipfOffset, 1-power)
	high := math.Pow(float64(count+zipfOffset), 1-power)
	return zipf{count: count, low: low, span: high - low, root: 1 / (1 - power)}
}

func (z zipf) draw(r *rand.Rand) int {
	rank := int(math.Pow(z.low+z.span*r.Float64(), z.root)) - zipfOffset
	return min(max(rank, 0), z.count-1)
}

const wordCount = 50000

type vocabulary struct {
	words []string
	// running holds words as often as prose has them, since drawing from it is quicker than from a zipf.
	running []uint16
}

func newVocabulary(seed uint64) *vocabulary {
	const alphabet = "etaoinsrhldcumfpgwybvk"
	r := rand.New(rand.NewPCG(seed, 0))
	v := &vocabulary{words: make([]string, wordCount), running: make([]uint16, 1<<18)}

	letters := newZipf(len(alphabet), 0.7)
	for i := range v.words {
		word := make([]byte, 1+bits.Len(uint(i))/2+r.IntN(3))
		for j := range word {
			word[j] = alphabet[letters.draw(r)]
		}
		v.words[i] = string(word)
	}

	ranks := newZipf(wordCount, 1.2)
	for i := range v.running {
		v.running[i] = uint16(ranks.draw(r))
	}
	return v
}

// appendProse writes words that snappy shrinks about as much as English, 1.75 times. Some come in set phrases.
func (v *vocabulary) appendProse(text []byte, r *rand.Rand, words int) []byte {
	word := 0
	for range words {
		if r.IntN(100) < 30 {
			word = int(v.running[word])
		} else {
			word = int(v.running[r.IntN(len(v.running))])
		}
		text = append(append(text, v.words[word]...), ' ')
	}
	return text
}
