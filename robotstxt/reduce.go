package robotstxt

import "unsafe"

// Reduced is a robots.txt with the lines that decide nothing left blank. Both
// texts are robots.txt files themselves and keep the body's line numbers. Sites
// whose files differ only in comments and sitemaps share them.
type Reduced struct {
	// Crawl answers every question as the body does.
	Crawl []byte
	// Signals does too, except about the wildcard's Allow and Disallow rules.
	// For most sites it is empty.
	Signals []byte
	Notes   Notes

	lines []line
}

// Reduce replaces r's contents with those of body, reusing its memory.
func (r *Reduced) Reduce(body []byte) {
	body = Clip(body)
	// The lines are a view of body, and are dropped before returning.
	text := unsafe.String(unsafe.SliceData(body), len(body))
	var notes noteTaker
	lines := r.lines[:0]
	for number, raw := range Lines(text) {
		l := readLine(number, raw)
		notes.see(&l)
		if l.kind == agentLine || l.kind.isContent() || l.kind.isRule() && notes.sawAgent {
			lines = append(lines, l)
		}
	}
	r.Notes = notes.finish(text)
	crawl := numbered{text: r.Crawl[:0]}
	signals := numbered{text: r.Signals[:0]}
	crawl.add(lines)
	for rest := lines; len(rest) > 0; {
		n := groupLength(rest)
		addSignals(&signals, rest[:n])
		rest = rest[n:]
	}
	clear(lines)
	r.Crawl = crawl.text
	r.Signals = signals.text
	r.lines = lines
}

func groupLength(lines []line) int {
	ruled := false
	for i := range lines {
		if ruled && lines[i].kind == agentLine {
			return i
		}
		ruled = ruled || lines[i].kind.isRule()
	}
	return len(lines)
}

func addSignals(out *numbered, group []line) {
	content := false
	for i := range group {
		if group[i].kind == agentLine && group[i].value != Wildcard {
			out.add(group)
			return
		}
		content = content || group[i].kind.isContent()
	}
	if !content {
		return
	}
	// One rule stays, to end the run of User-agent lines.
	ruled := false
	for i := range group {
		if !ruled || !group[i].kind.isRule() {
			out.add(group[i : i+1])
		}
		ruled = ruled || group[i].kind.isRule()
	}
}

// numbered writes lines at their own line numbers.
type numbered struct {
	text   []byte
	breaks int32
}

func (n *numbered) add(lines []line) {
	for i := range lines {
		for ; n.breaks < lines[i].number-1; n.breaks++ {
			n.text = append(n.text, '\n')
		}
		n.text = append(n.text, lines[i].text...)
	}
}
