//go:build !linux && !darwin

package storage

import "io/fs"

func inodeOf(fs.FileInfo) string { return "" }
