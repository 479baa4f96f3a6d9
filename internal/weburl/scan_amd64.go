//go:build !purego

package weburl

// scan passes over lower-case letters, digits, dots and hyphens from start, which is at most 8. It may stop before
// the last of them. It also reports whether raw has a "#" anywhere.
//
//go:noescape
func scan(raw string, start int) (end int, hasFragment bool)
