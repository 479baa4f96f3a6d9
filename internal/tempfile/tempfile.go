// Package tempfile makes temporary files that no failure leaves behind.
package tempfile

import "os"

// File is a temporary file.
type File struct{ *os.File }

// New makes a file in the system's temporary folder. The pattern is that of os.CreateTemp.
func New(pattern string) (*File, error) {
	file, err := os.CreateTemp("", pattern)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // where an open file can be removed, not even a kill leaves it behind
	return &File{file}, nil
}

// Discard closes and removes the file.
func (f *File) Discard() {
	_ = f.Close()
	_ = os.Remove(f.Name())
}
