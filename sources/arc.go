package sources

import "github.com/robotsieve/robotsieve/internal/formats/arc"

var arcFiles = captureKind{
	named: "an ARC file (.arc, .arc.gz)",
	takes: func(file *File) bool { return file.kind.Is(arc.Format) },
	read:  (*captureReader).readArchive,
}
