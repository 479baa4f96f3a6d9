package reservation

import (
	"bytes"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// MaxHead is how many bytes of a document are searched for meta tags.
const MaxHead = 1 << 20

// A Document is the start of an HTML page, after any decompression.
type Document struct {
	Text []byte
	// Whole says that nothing follows Text.
	Whole bool
	// XML is for XHTML, in which <script/> is an empty element and does not open one.
	XML bool
}

// Head takes the meta tags in the head of a document. It reports whether it saw all of the head.
// If not, it may be given more of the same document, since a tag that comes twice counts once.
func (b *Builder) Head(d Document) (complete bool) {
	whole := d.Whole && len(d.Text) <= MaxHead
	text := asUTF8(d.Text[:min(len(d.Text), MaxHead)])
	if whole && !MayHoldTags(text) {
		return true
	}
	text = bytes.TrimRight(text, "</") // the start of a tag that is cut would pass for text
	reader := headReader{builder: b, tokens: html.NewTokenizer(bytes.NewReader(text)), xml: d.XML}
	return reader.read() || whole
}

type metaTag struct{ name, content string }

// A headReader follows the tokens of a document to the end of its head.
//
// For a browser, text or an element of the body ends the head. But pages put such things there by mistake, and mean
// the tags after them all the same. So those are held back, and count if a </head> follows.
type headReader struct {
	builder *Builder
	tokens  *html.Tokenizer
	xml     bool

	templates int  // that are open
	inRawText bool // the token before opened a script or the like
	strayed   bool // something has come that belongs in the body
	closed    bool // by </head>
	held      []metaTag
}

// read reports whether the head ended before the text did.
func (r *headReader) read() bool {
	for !r.closed || !r.strayed {
		kind := r.tokens.Next()
		inRawText := r.inRawText
		r.inRawText = false

		switch kind {
		case html.ErrorToken:
			return false
		case html.TextToken:
			counts := !inRawText && r.templates == 0
			r.strayed = r.strayed || counts && len(bytes.TrimSpace(r.tokens.Raw())) > 0
		case html.StartTagToken, html.SelfClosingTagToken:
			r.startTag(r.xml && kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			r.endTag()
		case html.CommentToken, html.DoctypeToken:
		}
	}
	return true
}

func (r *headReader) startTag(empty bool) {
	name, _ := r.tokens.TagName()
	tag := atom.Lookup(name)
	if empty {
		r.tokens.NextIsNotRawText()
	}
	if tag == atom.Template && !empty {
		r.templates++
	}
	if r.templates > 0 {
		return
	}

	switch tag {
	case atom.Meta:
		r.meta()
	case atom.Title, atom.Script, atom.Style, atom.Noscript, atom.Noframes:
		r.inRawText = !empty
	case atom.Html, atom.Head, atom.Link, atom.Base, atom.Basefont, atom.Bgsound, atom.Template:
	case atom.Body, atom.Frameset:
		r.strayed = true
		r.closed = true
	default:
		r.strayed = true
	}
}

func (r *headReader) endTag() {
	name, _ := r.tokens.TagName()
	switch tag := atom.Lookup(name); {
	case tag == atom.Template && r.templates > 0:
		r.templates--
	case tag == atom.Head && r.templates == 0:
		for _, held := range r.held {
			r.builder.Meta(held.name, held.content)
		}
		r.held = nil
		r.closed = true
	}
}

func (r *headReader) meta() {
	var tag metaTag
	for more := true; more; {
		var key, value []byte
		key, value, more = r.tokens.TagAttr()
		switch {
		case string(key) == "name" && tag.name == "":
			tag.name = string(value)
		case string(key) == "content" && tag.content == "":
			tag.content = string(value)
		}
	}

	if r.strayed {
		r.held = append(r.held, tag)
		return
	}
	r.builder.Meta(tag.name, tag.content)
}
