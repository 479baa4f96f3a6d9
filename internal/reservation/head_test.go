package reservation

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	. "github.com/robotsieve/robotsieve/internal/testkit"
)

const tag = `<meta name="robots" content="noai">`

// heads tells whether each document refuses.
var heads = map[string]bool{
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

	"<!-- " + tag + " -->":                     false,
	"<script>'" + tag + "'</script>":           false,
	"<script/>" + tag:                          false,
	"<title>" + tag + "</title>":               false,
	"<template>" + tag + "</template>":         false,
	"<head></head><body>" + tag:                false,
	"<head><body>" + tag + "</head>":           false,
	"<head></head>text" + tag + "</head>":      false,
	"<head><title>a</title><p>" + tag:          false,
	`<meta name=description content=noai>`:     false,
	`<meta name=otherbot content=noai>`:        false,
	`<meta http-equiv=robots content=noai>`:    false,
	`<meta name=robots content="noimageai">`:   false,
	`<meta name=tdm-reservation content="10">`: false,
}

func readHead(d Document) (page Page, complete bool) {
	var b Builder
	complete = b.Head(d)
	return b.Page(false), complete
}

func refusesAnyone(p Page) bool { return p.NoAI("").Refuses() || p.TDM(Finding{}).Refuses() }

func TestWhichMetaTagsCount(t *testing.T) {
	for text, want := range heads {
		// The search for words takes eight bytes at a time.
		for shift := range 9 {
			padded := strings.Replace(text, "<", strings.Repeat(" ", shift)+"<", 1)
			page, complete := readHead(Document{Text: []byte(padded), Whole: true})
			Equal(t, padded, refusesAnyone(page), want)
			Equal(t, padded+" is complete", complete, true)
		}
	}
}

func TestOtherSpellingsOfADocument(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
		for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			wide := Must(unicode.UTF16(order, mark).NewEncoder().Bytes([]byte(tag)))
			page, _ := readHead(Document{Text: wide, Whole: true})
			Equal(t, string(wide), refusesAnyone(page), true)
		}
	}
	page, _ := readHead(Document{Text: []byte(`<?xml version="1.0"?><script src="a"/>` + tag), Whole: true, XML: true})
	Equal(t, "XHTML", refusesAnyone(page), true)
}

// A head whose end was not seen must not pass for one that says nothing.
func TestAHeadThatIsCutIsNotComplete(t *testing.T) {
	filler := strings.Repeat("x", MaxHead)
	for _, c := range []struct {
		text            string
		whole, complete bool
	}{
		{"<head><title>a</title>", false, false},
		{"<head><title>a</title></head><", false, false},
		{"<head><title>a</title></head><p>", false, true},
		{"<body>" + filler, true, true},
		{"<style>" + filler + "</style>" + tag, true, false},
	} {
		page, complete := readHead(Document{Text: []byte(c.text), Whole: c.whole})
		Equal(t, c.text[:20], complete, c.complete)
		Equal(t, c.text[:20], page, Page{})
	}
}

// A document that is not whole always goes through the tokenizer, so this holds the search for words against it.
func FuzzHead(f *testing.F) {
	for text := range heads {
		f.Add([]byte(text), false)
	}
	f.Fuzz(func(t *testing.T, text []byte, xml bool) {
		quick, _ := readHead(Document{Text: text, Whole: true, XML: xml})
		thorough, _ := readHead(Document{Text: text, XML: xml})
		Equal(t, "page", quick, thorough)
	})
}

func BenchmarkMayHoldTags(b *testing.B) {
	text := bytes.Repeat([]byte(`<li><a href="/notes/17" class="item">It&#8217;s not a noise</a></li>`), 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		MayHoldTags(text)
	}
}
