package ruleset

// The features of a path are 32 bits. A rule needs some of them, which rules out nearly all of a set's rules
// without a look at their patterns. The low bits tell of the path's second and third bytes, and the high ones
// of the rarer letters that it has anywhere.
const (
	secondBits = 11
	thirdBits  = 5
	letterMask = 0xffff << (secondBits + thirdBits)
)

// letterBits leaves out the letters that nearly every path has.
var letterBits = func() (table [256]uint32) {
	const own = "?=&%._-"
	const shared = 16 - len(own)
	for c := range table {
		table[c] = 1 << (31 - c%shared)
	}
	for i := range len(own) {
		table[own[i]] = 1 << (secondBits + thirdBits + i)
	}
	for _, c := range "/*$acdeilmnorst" {
		table[c] = 0
	}
	return table
}()

// startOf gives the features of a path's first bytes, or those that a head needs.
func startOf(text string) (features uint32) {
	if len(text) > 1 {
		features = 1 << (text[1] % secondBits)
	}
	if len(text) > 2 {
		features |= 1 << (secondBits + text[2]%thirdBits)
	}
	return features
}

func lettersOf(text string) uint32 { return unionOf(&letterBits, text) }

// unionOf joins what a table says of each byte.
func unionOf(table *[256]uint32, text string) (union uint32) {
	for ; len(text) >= 4; text = text[4:] {
		union |= table[text[0]] | table[text[1]] | table[text[2]] | table[text[3]]
	}
	for i := range len(text) {
		union |= table[text[i]]
	}
	return union
}
