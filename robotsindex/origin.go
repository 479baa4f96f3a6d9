package robotsindex

import "github.com/zeebo/xxh3"

// Origin is an origin in its normal form, such as https://example.com, with its hash.
type Origin struct {
	Name string
	// Hash and Check are the two halves of the name's XXH3-128.
	Hash, Check uint64
}

// NewOrigin hashes a name.
func NewOrigin(name string) Origin {
	sum := xxh3.HashString128(name)
	return Origin{name, sum.Hi, sum.Lo}
}
