package warc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"strings"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// A WAT file has a metadata record of JSON for each record of a WARC file. That of a response has these objects:
//
//	Envelope
//	  WARC-Header-Metadata, or ARC-Header-Metadata if it was made from an ARC file
//	  Payload-Metadata
//	    HTTP-Response-Metadata
//	      Response-Message
//	      Headers
//	      HTML-Metadata
//	        Head
//
// Most of its text is a list of links. So each object is found by its name, and only it is decoded.

// watFetch is the WARC header of the response. The record's own date is that of the extraction.
type watFetch struct {
	URI         string `json:"WARC-Target-URI"`
	Date        string `json:"WARC-Date"`
	PayloadType string `json:"WARC-Identified-Payload-Type"`
	Truncated   string `json:"WARC-Truncated"`
}

// watARCFetch is that for a record of an ARC file.
type watARCFetch struct {
	URI         string `json:"Target-URI"`
	Date        string `json:"Date"`
	PayloadType string `json:"Content-Type"`
	Truncated   string `json:"-"`
}

func decodeFetch(text []byte, fetch *watFetch) error {
	header := findObject(text, "WARC-Header-Metadata")
	if header != nil {
		return decodeObject(header, fetch)
	}
	return decodeObject(findObject(text, "ARC-Header-Metadata"), (*watARCFetch)(fetch))
}

type watMessage struct {
	Status json.RawMessage // a number, usually in quotes
}

// watHeaders matches names in any letter case.
type watHeaders struct {
	Type   watLines `json:"content-type"`
	TDM    watLines `json:"tdm-reservation"`
	Usage  watLines `json:"content-usage"`
	Signal watLines `json:"content-signal"`
	Robots watLines `json:"x-robots-tag"`
}

type watHead struct {
	Metas []struct{ Name, Content string }
}

// watLines gathers the lines of a header, which come as a string, as a list, or under several spellings of the name.
type watLines []string

func (l *watLines) UnmarshalJSON(data []byte) error {
	lines := make([]string, 1)
	var err error
	if data[0] == '[' {
		err = json.Unmarshal(data, &lines)
	} else {
		err = json.Unmarshal(data, &lines[0])
	}
	*l = append(*l, lines...)
	return err
}

func (q Quirks) readWAT(record *Record) (page Page, ok bool, err error) {
	text := bytes.TrimSpace(record.block)
	response := findObject(text, "HTTP-Response-Metadata")
	if response == nil {
		return Page{}, false, nil
	}
	if record.clipped {
		return Page{}, false, nil // what lies past the limit is unknown
	}

	page, ok, err = q.decodeWAT(text, response)
	if err != nil {
		return Page{}, false, &Corrupt{Offset: record.Offset, Err: err}
	}
	page.Offset = record.Offset
	return page, ok, nil
}

func (q Quirks) decodeWAT(text, response []byte) (page Page, ok bool, err error) {
	var fetch watFetch
	var message watMessage
	var headers watHeaders
	var head watHead
	err = errors.Join(
		decodeFetch(text, &fetch),
		decodeObject(findObject(response, "Response-Message"), &message),
		decodeObject(findObject(response, "Headers"), &headers),
	)
	headText := findObject(response, "Head")
	if err == nil && (pagemeta.MayHoldTags(headText) || bytes.Contains(headText, []byte(`\u00`))) {
		err = decodeObject(headText, &head)
	}
	if err != nil || !bytes.HasSuffix(text, []byte("}")) {
		return Page{}, false, errors.New("its JSON is not that of a WAT record")
	}
	stated, err := timeparse.Parser{}.Parse(fetch.Date)
	if err != nil || fetch.URI == "" {
		return Page{}, false, errors.New("its JSON lacks the target URI or a valid date of the fetch")
	}
	fetched, err := q.fetchTime(stated)
	if err != nil {
		return Page{}, false, err
	}

	code := status(fmt.Appendf(nil, "HTTP %s", bytes.Trim(message.Status, `"`)))
	var said pagemeta.Builder
	found := headers.addTo(&said)
	if found == untyped {
		found = mediaTypeOf(fetch.PayloadType)
	}
	for _, tag := range head.Metas {
		// Older extractors leave character references as they are.
		said.Meta(html.UnescapeString(tag.Name), html.UnescapeString(tag.Content))
	}

	hasBody := code != http.StatusNotModified && code != http.StatusPartialContent
	// Common Crawl cuts a body for its length only after the part that is searched.
	hasTags := headText != nil && (fetch.Truncated == "" || fetch.Truncated == "length")
	complete := hasBody && (hasTags || found == imageMedia || found == otherMedia)
	reading := said.Reading(found == imageMedia, complete)
	page = Page{URL: strings.Trim(fetch.URI, "<>"), Time: fetched, Says: reading.Page}
	return page, reading.Checked && deliversPage(code), nil
}

// addTo gives the builder the lines, and returns the media type that they state.
func (h *watHeaders) addTo(said *pagemeta.Builder) (stated mediaType) {
	for _, line := range h.TDM {
		said.Header("tdm-reservation", line)
	}
	for _, line := range h.Usage {
		said.Header("content-usage", line)
	}
	for _, line := range h.Signal {
		said.Header("content-signal", line)
	}
	for _, line := range h.Robots {
		said.Header("x-robots-tag", line)
	}
	for _, line := range h.Type {
		stated = max(stated, mediaTypeOf(line))
	}
	return stated
}

// findObject returns the text from the first object of that name on, or nil. What a site wrote cannot pass for
// one: inside a string the quotes are escaped, and a header's value is never an object.
func findObject(text []byte, name string) []byte {
	for {
		// The search is faster without the opening quote, which is a common byte.
		before, after, found := bytes.Cut(text, []byte(name+`"`))
		if !found {
			return nil
		}
		value, isKey := bytes.CutPrefix(bytes.TrimLeft(after, jsonSpace), []byte(":"))
		value = bytes.TrimLeft(value, jsonSpace)
		if isKey && bytes.HasSuffix(before, []byte(`"`)) && bytes.HasPrefix(value, []byte("{")) {
			return value
		}
		text = after
	}
}

const jsonSpace = " \t\r\n"

// decodeObject decodes the object that text starts with. It leaves into as it is if there is none.
func decodeObject[T any](text []byte, into *T) error {
	if text == nil {
		return nil
	}
	return json.NewDecoder(bytes.NewReader(text)).Decode(into)
}
