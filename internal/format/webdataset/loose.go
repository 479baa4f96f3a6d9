package webdataset

// This file says where the members go that belong to no sample.

import (
	"archive/tar"
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"
)

// noticeNames are those of the files without a dot that describe a shard as a whole, in lower case.
var noticeNames = []string{"readme", "license", "licence", "copying", "notice", "authors", "citation", "version"}

var errLoose = errors.New("it belongs to no sample, so nothing says whether it holds a page that is dropped: " +
	"name it KEY.txt after its sample and pack it next to KEY.json, or take it out of the shard")

// A folderEntry is the member that stands for a folder.
type folderEntry struct {
	name   string
	stored []byte
}

// takesLoose reports whether the output takes a member that lies among or before the members of s.
// taken says whether it takes s.
func (o *output) takesLoose(m *member, s *sample, taken bool) (bool, error) {
	name := m.header.Name
	folder, base := path.Split(name)
	switch {
	case o.added != nil:
		return true, nil
	case m.header.Typeflag == tar.TypeDir && !taken && strings.HasPrefix(s.key, name):
		o.holdFolder(m)
		return false, nil
	case !isFile(m.header) || len(m.content) == 0:
		return true, nil
	case isMetadata(name) || strings.HasPrefix(base, "."):
		return o.dropped, nil // it may list the samples
	case !slices.Contains(noticeNames, strings.ToLower(base)):
		return false, errLoose
	}

	// A README in each of several folders is part of the data.
	if path.Clean(folder) != "." {
		o.noticeFolders[folder] = true
	}
	if len(o.noticeFolders) > 1 {
		return false, errLoose
	}
	return true, nil
}

// holdFolder forgets the waiting folders that this one is not in, since the shard has left them.
func (o *output) holdFolder(m *member) {
	name := strings.TrimSuffix(m.header.Name, "/") + "/"
	o.folders = slices.DeleteFunc(o.folders, func(f folderEntry) bool { return !strings.HasPrefix(name, f.name) })
	o.folders = append(o.folders, folderEntry{name: name, stored: bytes.Clone(m.stored)})
}

// writeFoldersOf writes the waiting folders that a member is in.
func (o *output) writeFoldersOf(m *member) error {
	for len(o.folders) > 0 && strings.HasPrefix(m.header.Name, o.folders[0].name) {
		if _, err := o.buffer.Write(o.folders[0].stored); err != nil {
			return err
		}
		o.folders = o.folders[1:]
	}
	return nil
}
