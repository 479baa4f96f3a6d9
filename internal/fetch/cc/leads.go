package cc

import (
	"encoding/json"
	"errors"
	"os"
	"sync"
)

// A lead is what only a record, and not the index, tells of where a capture leads.
type lead struct {
	Record uint64 // the hash of its question
	From   uint64 // the key of its address
	Target []byte `json:",omitempty"` // of a redirect; it need not be UTF-8
	Digest string `json:",omitempty"` // of a revisit's original
}

// A leadLog keeps leads on disk, so that a fetch which goes on after a kill need not read their records again.
type leadLog struct {
	name string
	mu   sync.Mutex
}

func (l *leadLog) add(leads []lead) error {
	if len(leads) == 0 {
		return nil
	}
	line, err := json.Marshal(leads)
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
func (l *leadLog) each(visit func(lead)) error {
	return eachLine(l.name, func(line string) error {
		var leads []lead
		if json.Unmarshal([]byte(line), &leads) != nil {
			return nil
		}
		for _, found := range leads {
			visit(found)
		}
		return nil
	})
}
