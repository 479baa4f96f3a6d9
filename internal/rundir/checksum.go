package rundir

// From format 3 on, each JSON file in .work ends in a checksum of all the bytes before it:
//
//	{
//	 "format": 3,
//	 ...,
//	 "checksum": "16 hexadecimal digits of XXH3"
//	}

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"
)

const (
	checksumStart = ",\n \"checksum\": \""
	objectEnd     = "\n}\n"
	// checksumFormat is the first format, of folders and of checkpoints, in which the checksum is required.
	checksumFormat = 3
)

// withChecksum takes a JSON object that has some field.
func withChecksum(object []byte) []byte {
	body := bytes.TrimSpace(object[:bytes.LastIndexByte(object, '}')])
	return append(body, checksumField(body)...)
}

func checksumField(body []byte) string {
	return fmt.Sprintf("%s%016x\"%s", checksumStart, xxh3.Hash(body), objectEnd)
}

// checkChecksum is told whether the file must have one.
func checkChecksum(text []byte, required bool) error {
	end := bytes.LastIndex(text, []byte(checksumStart))
	switch {
	case end < 0 && required:
		return errors.New("its checksum is missing")
	case end >= 0 && string(text[end:]) != checksumField(text[:end]):
		return errors.New("its checksum is wrong")
	}
	return nil
}
