package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

// An image is the content of each file below a folder, by its relative name.
type image map[string]string

// A disk knows what has been synced below root, and keeps what a power cut at each sync could leave.
type disk struct {
	root string

	mu     sync.Mutex
	inodes []*inode
	images []image
}

// An inode is a file or folder as of its last sync.
type inode struct {
	file    *os.File // kept open, so that its number is not used again
	info    fs.FileInfo
	data    string
	entries map[string]*inode
}

// find reports false for a file that is gone.
func (d *disk) find(name string) (*inode, bool) {
	file, err := os.Open(name)
	if err != nil {
		return nil, false
	}
	info := Must(file.Stat())
	for _, known := range d.inodes {
		if os.SameFile(known.info, info) {
			_ = file.Close()
			return known, true
		}
	}
	found := &inode{file: file, info: info}
	d.inodes = append(d.inodes, found)
	return found, true
}

func (d *disk) list(dir string) map[string]*inode {
	entries := map[string]*inode{}
	listed, _ := os.ReadDir(dir) // a folder that is gone has none
	for _, entry := range listed {
		if found, ok := d.find(filepath.Join(dir, entry.Name())); ok {
			entries[entry.Name()] = found
		}
	}
	return entries
}

func (d *disk) sync(file *os.File) error {
	if !strings.HasPrefix(file.Name(), d.root) {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()

	d.cutPower()
	synced, _ := d.find(file.Name())
	if synced.info.IsDir() {
		synced.entries = d.list(file.Name())
	} else {
		synced.data = Read(file.Name())
	}
	return nil
}

// cutPower keeps the two extremes: no unsynced name reached the disk, or all of them did. Unsynced data never does.
func (d *disk) cutPower() {
	root, _ := d.find(d.root)
	for _, allNames := range []bool{false, true} {
		left := image{}
		d.collect(left, "", root, allNames)
		if !slices.ContainsFunc(d.images, func(other image) bool { return maps.Equal(other, left) }) {
			d.images = append(d.images, left)
		}
	}
}

func (d *disk) collect(left image, rel string, node *inode, allNames bool) {
	if !node.info.IsDir() {
		left[rel] = node.data
		return
	}
	entries := node.entries
	if allNames {
		entries = d.list(filepath.Join(d.root, rel))
	}
	for name, child := range entries {
		d.collect(left, path.Join(rel, name), child, allNames)
	}
}

// watchDisk replaces fsync for the rest of the test.
func watchDisk(t *testing.T) *disk {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot sync a folder")
	}
	d := &disk{root: t.TempDir()}
	storage.ReplaceSync(t, d.sync)
	t.Cleanup(func() {
		for _, node := range d.inodes {
			_ = node.file.Close()
		}
	})
	return d
}

// syncedImage is what is sure to outlast a power cut now.
func (d *disk) syncedImage() image {
	root, _ := d.find(d.root)
	left := image{}
	d.collect(left, "", root, false)
	return left
}

// published returns the files below dir that are not hidden.
func published(dir string) image {
	files := image{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains("/"+rel, "/.") {
			files[rel] = Read(dir, rel)
		}
		return nil // a run that failed early has no folder
	})
	return files
}

// exampleJob returns a job that writes to root/out, and whose reports are the same at any time.
func exampleJob(t *testing.T, root string) pipeline.Job {
	t.Helper()
	t.Setenv("SOURCE_DATE_EPOCH", "1800000000")
	return pipeline.Job{
		Robots:  []string{Repo("testdata/snapshots.jsonl")},
		Inputs:  []string{Repo("testdata/corpus")},
		Out:     filepath.Join(root, "out"),
		Workers: 1,
	}
}

// checkResumes checks that what an interrupted job published is whole, and that running it again gives want.
func checkResumes(t *testing.T, job pipeline.Job, want image) {
	t.Helper()
	left := published(job.Out)
	for rel, data := range left {
		Equal(t, rel+" is whole", data == want[rel], true)
	}
	if _, finished := left["manifest.json"]; finished {
		Equal(t, "files beside the manifest", len(left), len(want))
	}

	_, err := pipeline.Run(t.Context(), job)
	Check(t, err)
	resumed := published(job.Out)
	Equal(t, "files after resuming", len(resumed), len(want))
	for rel, data := range want {
		Equal(t, rel+" after resuming", resumed[rel], data)
	}
}

// A checkpoint or a manifest that outlasts the data it points to would make a resumed run skip lost rows.
func TestARunResumesAfterAPowerCutAtEachSync(t *testing.T) {
	storage.ShortenLockTimes(t)
	d := watchDisk(t)
	job := exampleJob(t, d.root)
	Must(pipeline.Run(t.Context(), job))
	want := published(job.Out)

	synced := d.syncedImage()
	for rel, data := range want {
		Equal(t, rel+" is synced when Run returns", synced["out/"+rel] == data, true)
	}
	Equal(t, "each file gave an image", len(d.images) > len(want), true)

	storage.ReplaceSync(t, func(*os.File) error { return nil })
	for i, left := range d.images {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			Check(t, os.RemoveAll(job.Out))
			for rel, data := range left {
				// The lock of a dead process costs a wait, and has its own tests.
				if !strings.Contains(rel, "lock") {
					Write(t, d.root, rel, data)
				}
			}
			checkResumes(t, job, want)
		})
	}
}

func TestARunResumesAfterTheDiskFillsAtEachWrite(t *testing.T) {
	storage.ReplaceSync(t, func(*os.File) error { return nil })
	job := exampleJob(t, t.TempDir())
	Must(pipeline.Run(t.Context(), job))
	want := published(job.Out)

	for room := int64(0); ; room++ {
		var writes atomic.Int64
		failing := job
		failing.Store = storage.New(storage.Options{Fault: func(op, name string) error {
			isWrite := (op == "write" || op == "finish") && strings.HasPrefix(name, job.Out)
			if isWrite && writes.Add(1) > room {
				return syscall.ENOSPC
			}
			return nil
		}})
		Check(t, os.RemoveAll(job.Out))
		_, err := pipeline.Run(t.Context(), failing)
		if writes.Load() <= room {
			Check(t, err)
			Equal(t, "each file met a fault", room > int64(len(want)), true)
			return
		}
		Equal(t, fmt.Sprint("error: ", err), errors.Is(err, syscall.ENOSPC), true)
		checkResumes(t, job, want)
	}
}

// A caller that ignores the error of a write must not publish half a file.
func TestAWriteThatFailsHalfwayKeepsTheOldFile(t *testing.T) {
	for _, failing := range []string{"write", "sync"} {
		t.Run(failing, func(t *testing.T) {
			dir := t.TempDir()
			name := Write(t, dir, "file", "old")
			isFull := false
			fault := func(op, _ string) error {
				if isFull && op == failing {
					return syscall.ENOSPC
				}
				return nil
			}
			storage.ReplaceSync(t, func(*os.File) error { return fault("sync", "") })

			w := Must(storage.New(storage.Options{Fault: fault}).Create(t.Context(), name, ""))
			half := bytes.Repeat([]byte("new"), 1000)
			Must(w.Write(half))
			isFull = true
			_, _ = w.Write(half)
			Fails(t, w.Commit(), name, syscall.ENOSPC.Error())
			w.Abort()

			Equal(t, "content", Read(name), "old")
			Equal(t, "files", len(Must(os.ReadDir(dir))), 1)
		})
	}
}
