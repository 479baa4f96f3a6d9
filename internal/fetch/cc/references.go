package cc

import (
	"encoding/json"
	"errors"
	"os"
	"sync"
)

// A reference is what only a record, and not the index, tells of where a capture leads.
type reference struct {
	Record uint64 // the hash of its question
	From   uint64 // the key of its address
	Target []byte `json:",omitempty"` // of a redirect; it need not be UTF-8
	Digest string `json:",omitempty"` // of a revisit's original
}

// A referenceLog keeps references on disk, so that a resumed fetch need not read their records again.
type referenceLog struct {
	name string
	mu   sync.Mutex
}

func (l *referenceLog) add(references []reference) error {
	if len(references) == 0 {
		return nil
	}
	line, err := json.Marshal(references)
	if err != nil {
		return err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	file, err := os.OpenFile(l.name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	// The first line end closes a line that a kill cut short.
	_, err = file.WriteString("\n" + string(line) + "\n")
	return errors.Join(err, file.Close())
}

// each passes over damaged lines. Their records are then read again.
func (l *referenceLog) each(visit func(reference)) error {
	return eachLine(l.name, func(line string) error {
		var references []reference
		if json.Unmarshal([]byte(line), &references) != nil {
			return nil
		}
		for _, found := range references {
			visit(found)
		}
		return nil
	})
}
