package sources

// This file reads what an attribute file of Dolma repeats of each document.

import (
	"fmt"
	"unicode/utf8"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/format/jsonl"
	"github.com/robotsieve/robotsieve/internal/format/table"
)

// documentPlaces are those of a document's keys.
type documentPlaces struct{ id, source, text int }

func (p *planner) planDocuments() error {
	if !p.request.Documents {
		return nil
	}
	lines, ok := p.corpus.Reader.(*jsonl.Reader)
	if !ok || lines.IsArray() {
		return fmt.Errorf("attributes for Dolma go with JSON Lines, which this file is not: " +
			"leave attributes out of --write, and give --carry-columns to have ids in the verdicts")
	}
	p.corpus.places.documents = &documentPlaces{
		id:     p.corpus.places.addAsWritten("id"),
		source: p.corpus.places.addAsWritten("source"),
		text:   p.corpus.places.addStored("text", []string{"text"}, false),
	}
	return nil
}

func (c *Corpus) decodeDocuments(stored table.Batch, p *Pages) error {
	p.Documents = p.Documents[:0]
	places := c.places.documents
	if places == nil {
		return nil
	}
	for row := range p.Times {
		document := batch.Document{
			Line:   stored.Place(row),
			ID:     p.columns[places.id].Text[row],
			Source: p.columns[places.source].Text[row],
			Length: utf8.RuneCountInString(p.columns[places.text].Text[row]),
		}
		if document.ID == "" || document.ID == `""` {
			return fmt.Errorf("line %d has no id, by which Dolma's mixer checks the attributes: give it one",
				document.Line)
		}
		p.Documents = append(p.Documents, document)
	}
	return nil
}
