package pagemeta

import (
	"encoding/binary"
	"errors"
	"strings"
)

// maxEncoded bounds the encoding of a Page that a Builder made.
const maxEncoded = 60 << 10

// An encoded page starts with a byte of flags:
//
//	bits 0-1  TDMHeader
//	bits 2-3  TDMMeta
//	bit  4    Image
//	bits 5-7  whether Usage, RobotsHeader and RobotsMeta follow, each behind its length as a uvarint
//
// A Signal is stored after Usage and a newline, which no valid Content-Usage holds.
// So a page that says nothing is 00, and one with only "X-Robots-Tag: noai" is 40 05 6e 6f 61 69 0a.
const (
	stanceMask   = 3
	metaShift    = 2
	imageFlag    = 1 << 4
	firstTextBit = 5
)

var errEncoding = errors.New("the record of a page is damaged")

func (p *Page) texts() [3]*string { return [3]*string{&p.Usage, &p.RobotsHeader, &p.RobotsMeta} }

// Append appends the page's encoding, which tells its own length. Equal pages have equal encodings.
func (p Page) Append(data []byte) []byte {
	if p.Signal != "" {
		p.Usage += "\n" + p.Signal
	}

	start := len(data)
	data = append(data, byte(p.TDMHeader)|byte(p.TDMMeta)<<metaShift)
	if p.Image {
		data[start] |= imageFlag
	}
	for i, text := range p.texts() {
		if *text == "" {
			continue
		}
		data[start] |= 1 << (firstTextBit + i)
		data = binary.AppendUvarint(data, uint64(len(*text)))
		data = append(data, *text...)
	}
	return data
}

// Decode reads the page that data starts with, and returns what follows it. The page does not share data's memory.
func Decode(data []byte) (page Page, rest []byte, err error) {
	if len(data) == 0 {
		return Page{}, nil, errEncoding
	}
	flags := data[0]
	page.TDMHeader = Stance(flags & stanceMask)
	page.TDMMeta = Stance(flags >> metaShift & stanceMask)
	page.Image = flags&imageFlag != 0
	if page.TDMHeader > Refuses || page.TDMMeta > Refuses {
		return Page{}, nil, errEncoding
	}

	rest = data[1:]
	for i, text := range page.texts() {
		if flags&(1<<(firstTextBit+i)) == 0 {
			continue
		}
		length, n := binary.Uvarint(rest)
		if n <= 0 || length == 0 || length > uint64(len(rest)-n) {
			return Page{}, nil, errEncoding
		}
		*text = string(rest[n:][:length])
		rest = rest[n:][length:]
	}
	page.Usage, page.Signal, _ = strings.Cut(page.Usage, "\n")
	return page, rest, nil
}
