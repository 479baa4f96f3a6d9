package policy

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/ruleset"
	"github.com/robotsieve/robotsieve/robotstxt"
)

const (
	ruleSlots  = 1 << 15
	ruleProbes = 8
	ruleBytes  = 4 << 20
)

// A ruleTable unpacks the rules that verdicts name. It gives the same line of different files the same pointer,
// so that their rows share a ruling. When it is full it forgets everything, which costs only that sharing.
// Reading it takes no lock.
type ruleTable struct {
	slots [ruleSlots]atomic.Pointer[unpackedRule]

	mu   sync.Mutex
	size int
}

type unpackedRule struct {
	record ruleset.Record
	rule   robotstxt.Rule
}

var sharedRules ruleTable

func (t *ruleTable) get(record ruleset.Record) *robotstxt.Rule {
	hash := xxh3.HashString(string(record))
	var slot *atomic.Pointer[unpackedRule]
	for i := range uint64(ruleProbes) {
		slot = &t.slots[(hash+i)%ruleSlots]
		known := slot.Load()
		if known == nil {
			break
		}
		if known.record == record {
			return &known.rule
		}
	}

	unpacked := &unpackedRule{
		record: ruleset.Record(strings.Clone(string(record))),
		rule:   robotstxt.Rule{Text: record.Text(), Line: record.Line(), Stance: robotstxt.Stance(record.Stance())},
	}
	// The overhead is more than a rule's, so that at most half of the slots fill.
	t.reserve(2*ruleBytes/ruleSlots + 2*len(record))
	slot.Store(unpacked)
	return &unpacked.rule
}

func (t *ruleTable) reserve(size int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.size += size
	if t.size <= ruleBytes {
		return
	}

	for i := range t.slots {
		t.slots[i].Store(nil)
	}
	t.size = size
}
