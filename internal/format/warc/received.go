package warc

import "net/http"

// Received is an answer that comes from the network, so that it is decoded just as one in a record is.
// The payload is without chunking, and cut says that it is only the start of what was sent.
func Received(status int, header http.Header, payload []byte, cut bool) Response {
	h := Response{
		Status:       status,
		Location:     header.Get("Location"),
		record:       &Record{},
		payload:      payload,
		length:       len(payload),
		contentRange: header.Get("Content-Range"),
	}
	if cut {
		h.length++
	}
	for _, codings := range header.Values("Content-Encoding") {
		h.readCodings(codings)
	}
	h.chunked = false

	if status == http.StatusPartialContent {
		h.readRange()
	}
	return h
}
