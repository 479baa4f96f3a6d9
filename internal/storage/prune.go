package storage

import (
	"context"
	"os"
)

// RemoveEmpty deletes a folder if it holds nothing. A link to a folder stays.
func RemoveEmpty(_ context.Context, dir string) {
	if IsRemote(dir) {
		return
	}
	info, err := os.Lstat(dir)
	if err == nil && info.IsDir() {
		_ = os.Remove(dir) // which fails if it holds anything
	}
}
