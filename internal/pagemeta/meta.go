package pagemeta

import (
	"bytes"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// MaxSearched is how many bytes of a document are searched for meta tags.
const MaxSearched = 1 << 20

// A Document is the start of an HTML page, after any decompression.
type Document struct {
	Text []byte
	// XML is for XHTML, in which <script/> is an empty element and does not open one.
	XML bool
}

// Tags takes the meta tags in the first MaxSearched bytes of a document. Those in the body count too, since
// frameworks that stream a page send them there. Nothing is tokenized past the last word that could count.
func (b *Builder) Tags(d Document) {
	rest := asUTF8(d.Text[:min(len(d.Text), MaxSearched)])
	untilWord := indexWord(rest)
	if untilWord < 0 {
		return
	}

	reader := tagReader{builder: b, tokens: html.NewTokenizer(bytes.NewReader(rest)), xml: d.XML}
	for untilWord >= 0 {
		size, more := reader.next()
		if !more {
			return
		}
		rest = rest[size:]
		untilWord -= size
		if untilWord < 0 {
			untilWord = indexWord(rest)
		}
	}
}

// A tagReader gives a builder the meta tags among the tokens of a document.
type tagReader struct {
	builder   *Builder
	tokens    *html.Tokenizer
	xml       bool
	templates int // that are open
}

// next reads one token, and returns its size in the text.
func (r *tagReader) next() (size int, more bool) {
	kind := r.tokens.Next()
	size = len(r.tokens.Raw())
	switch kind {
	case html.ErrorToken:
		return 0, false
	case html.StartTagToken, html.SelfClosingTagToken:
		r.startTag(kind == html.SelfClosingTagToken)
	case html.EndTagToken:
		if r.tagName() == atom.Template && r.templates > 0 {
			r.templates--
		}
	case html.TextToken, html.CommentToken, html.DoctypeToken:
	}
	return size, true
}

func (r *tagReader) tagName() atom.Atom {
	name, _ := r.tokens.TagName()
	return atom.Lookup(name)
}

func (r *tagReader) startTag(selfClosing bool) {
	tag := r.tagName()
	// The <title/> or <style/> of an inline SVG must not hide the rest of the page.
	empty := selfClosing && (r.xml || tag != atom.Script)
	// A crawler runs no scripts, so to it the content of noscript is markup.
	if empty || tag == atom.Noscript {
		r.tokens.NextIsNotRawText()
	}

	switch {
	case tag == atom.Template && !empty:
		r.templates++
	case tag == atom.Meta && r.templates == 0:
		r.meta()
	}
}

func (r *tagReader) meta() {
	var name, content string
	for more := true; more; {
		var key, value []byte
		key, value, more = r.tokens.TagAttr()
		switch {
		case string(key) == "name" && name == "":
			name = string(value)
		case string(key) == "content" && content == "":
			content = string(value)
		}
	}
	r.builder.Meta(name, content)
}
