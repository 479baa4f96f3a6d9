//go:build !unix

package robotsindex

func adviseRandom([]byte)                 {}
func adviseWanted([]byte, uint64, uint64) {}
