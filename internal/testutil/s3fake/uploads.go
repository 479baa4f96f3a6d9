package s3fake

import (
	"encoding/xml"
	"net/http"
	"strconv"
)

const leastPartSize = 5 << 20

type upload struct {
	parts map[string]object // by number
	// summed means that it was started with a checksum algorithm. Then each part needs one, and otherwise none may.
	summed bool
}

type initiateMultipartUploadResult struct {
	ID string `xml:"UploadId"`
}

type completeMultipartUploadResult struct{ ETag string }

func (s *Server) startUpload(w http.ResponseWriter, r request) {
	s.started++
	id := strconv.Itoa(s.started)
	s.uploads[id] = &upload{parts: map[string]object{}, summed: r.Header.Get("X-Amz-Checksum-Algorithm") == "CRC32"}
	writeXML(w, initiateMultipartUploadResult{id})
}

func (s *Server) continueUpload(w http.ResponseWriter, r request) {
	id := r.URL.Query().Get("uploadId")
	u := s.uploads[id]
	switch {
	case u == nil:
		Fail(w, http.StatusNotFound, "NoSuchUpload", "The specified upload does not exist")
	case r.Method == http.MethodPut:
		s.putPart(w, r, u)
	case r.Method == http.MethodDelete:
		delete(s.uploads, id)
		w.WriteHeader(http.StatusNoContent)
	default:
		s.complete(w, r, id)
	}
}

func (s *Server) putPart(w http.ResponseWriter, r request, u *upload) {
	if !s.checkData(w, r) {
		return
	}
	checksum := r.Header.Get(checksumHeader)
	if u.summed != (checksum != "") {
		Fail(w, http.StatusBadRequest, "InvalidRequest", "Checksum Type mismatch occurred")
		return
	}

	part := newObject(r.body)
	u.parts[r.URL.Query().Get("partNumber")] = part
	w.Header().Set("ETag", part.etag)
	if u.summed {
		w.Header().Set(checksumHeader, checksum)
	}
}

func (s *Server) complete(w http.ResponseWriter, r request, id string) {
	var list struct {
		Part []struct{ PartNumber, ETag, ChecksumCRC32 string }
	}
	if err := xml.Unmarshal(r.body, &list); err != nil {
		Fail(w, http.StatusBadRequest, "MalformedXML", err.Error())
		return
	}

	u := s.uploads[id]
	var data []byte
	for i, listed := range list.Part {
		part, found := u.parts[listed.PartNumber]
		if !found || part.etag != listed.ETag || u.summed && listed.ChecksumCRC32 != checksumOf(part.data) {
			Fail(w, http.StatusBadRequest, "InvalidPart", "Part "+listed.PartNumber+" does not match")
			return
		}
		if len(part.data) < leastPartSize && i < len(list.Part)-1 {
			Fail(w, http.StatusBadRequest, "EntityTooSmall", "Part "+listed.PartNumber+" is too small")
			return
		}
		// This is R2's rule.
		firstSize := len(u.parts[list.Part[0].PartNumber].data)
		if len(part.data) > firstSize || len(part.data) < firstSize && i < len(list.Part)-1 {
			Fail(w, http.StatusBadRequest, "InvalidPart", "All non-trailing parts must have the same length")
			return
		}
		data = append(data, part.data...)
	}

	delete(s.uploads, id)
	s.objects[r.key] = newObject(data)
	writeXML(w, completeMultipartUploadResult{s.objects[r.key].etag})
}
