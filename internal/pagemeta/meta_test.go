package pagemeta

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding/unicode"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

const tag = `<meta name="robots" content="noai">`

// documents tells whether each document refuses.
var documents = map[string]bool{
	"<!doctype html><html><head><title>a</title>" + tag: true,
	"\xef\xbb\xbf" + tag:                                   true,
	"<META CONTENT='index, NoAI' NAME=Robots />":           true,
	`<meta name=robots content="n&#111;ai">`:               true,
	`<meta name=robots content="&#X004Eoai">`:              true,
	`<meta name="tdm&#45reservation" content="&#49;">`:     true,
	`<meta x=">" name=tdm-reservation content=1>`:          true,
	`<meta name=robots content=noai content=all>`:          true,
	"<script>'</head><body>'</script>" + tag:               true,
	"<!-- </head><body> -->" + tag:                         true,
	"<noscript><img src=a></noscript>" + tag:               true,
	"<template><p>a</p></template>" + tag:                  true,
	"<head></head>\n" + tag + "<body>":                     true,
	"Warning<br><head><div></div>" + tag + "</head><body>": true,
	"<head></head><body><p>text</p>" + tag:                 true,
	"<p>noai</p><script>'noai'</script>" + tag:             true,
	"<body><svg><title/></svg>" + tag:                      true,
	"<noscript>" + tag + "</noscript>":                     true,
	`<meta name=robots content="AI-Training:disallow">`:    true,

	"<!-- " + tag + " -->":                     false,
	"<script>'" + tag + "'</script>":           false,
	"<script/>" + tag:                          false,
	"<title>" + tag + "</title>":               false,
	"<template>" + tag + "</template>":         false,
	"<body><textarea>" + tag + "</textarea>":   false,
	`<meta name=description content=noai>`:     false,
	`<meta name=otherbot content=noai>`:        false,
	`<meta http-equiv=robots content=noai>`:    false,
	`<meta name=robots content="noimageai">`:   false,
	`<meta name=tdm-reservation content="10">`: false,
}

func readTags(d Document) Page {
	var b Builder
	b.Tags(d)
	return b.Page(false)
}

func refusesAnyone(p Page) bool { return p.NoAI("").Refuses() || p.TDM(Finding{}).Refuses() }

func TestWhichMetaTagsCount(t *testing.T) {
	for text, want := range documents {
		// The search for words takes eight bytes at a time.
		for shift := range 9 {
			padded := strings.Replace(text, "<", strings.Repeat(" ", shift)+"<", 1)
			page := readTags(Document{Text: []byte(padded)})
			Equal(t, padded, refusesAnyone(page), want)
		}
	}
}

func TestOtherSpellingsOfADocument(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
		for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			wide := Must(unicode.UTF16(order, mark).NewEncoder().Bytes([]byte(tag)))
			page := readTags(Document{Text: wide})
			Equal(t, string(wide), refusesAnyone(page), true)
		}
	}
	page := readTags(Document{Text: []byte(`<?xml version="1.0"?><script src="a"/>` + tag), XML: true})
	Equal(t, "XHTML", refusesAnyone(page), true)
}

func TestOnlyTheFirstMiBIsSearched(t *testing.T) {
	text := strings.Repeat("x", MaxSearched-len(tag)) + tag
	Equal(t, "within", refusesAnyone(readTags(Document{Text: []byte(text)})), true)
	Equal(t, "past", refusesAnyone(readTags(Document{Text: []byte("x" + text)})), false)
}

// The search for words must spare only tokens that say nothing.
func FuzzTags(f *testing.F) {
	for text := range documents {
		f.Add([]byte(text), false)
	}
	f.Fuzz(func(t *testing.T, text []byte, xml bool) {
		var b Builder
		all := tagReader{builder: &b, tokens: html.NewTokenizer(bytes.NewReader(asUTF8(text))), xml: xml}
		for more := true; more; {
			_, more = all.next()
		}
		Equal(t, "page", readTags(Document{Text: text, XML: xml}), b.Page(false))
	})
}

func BenchmarkMayHoldTags(b *testing.B) {
	text := bytes.Repeat([]byte(`<li><a href="/notes/17" class="item">It&#8217;s not a noise</a></li>`), 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		MayHoldTags(text)
	}
}
