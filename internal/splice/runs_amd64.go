//go:build !purego

package splice

//go:noescape
func decodeRun(d *decoder)

//go:noescape
func shiftRun(s *shifter)
