//go:build !amd64 || purego

package splice

func decodeRun(d *decoder) { decodeRunGo(d) }

func shiftRun(s *shifter) { shiftRunGo(s) }
