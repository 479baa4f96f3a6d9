package rundir

// This file gives the copies of a Delta table a log. The job records the table as a card at the place of that log.

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/dataset/cards"
	"github.com/robotsieve/robotsieve/internal/dataset/delta"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// deltaCards returns a card for each table that some of the files belong to.
func deltaCards(files []sources.File) ([]cards.Card, error) {
	plans := delta.Plans{}
	for i := range files {
		if files[i].Delta == nil {
			continue
		}
		if err := plans.Add(files[i].Delta, files[i].Rel); err != nil {
			return nil, err
		}
	}

	var all []cards.Card
	for _, root := range slices.Sorted(maps.Keys(plans)) {
		text, _ := json.Marshal(plans[root]) // plain fields always marshal
		all = append(all, cards.Card{Path: root + delta.FirstCommit, Text: string(text)})
	}
	return all, nil
}

func isDeltaCard(card cards.Card) bool { return strings.HasSuffix(card.Path, delta.FirstCommit) }

// deltaLogs returns the commit of each table among the outputs of a kind.
func (m *Manifest) deltaLogs(kind sinks.Kind) ([]cards.Card, error) {
	outputs := map[string]*audit.Output{}
	for i := range m.Outputs {
		outputs[m.Outputs[i].Path] = &m.Outputs[i]
	}

	var logs []cards.Card
	for _, card := range m.Cards {
		if !isDeltaCard(card) {
			continue
		}
		text, err := m.deltaLog(card, kind, outputs)
		if err != nil {
			return nil, fmt.Errorf("making %s/%s: %w", kind, card.Path, err)
		}
		logs = append(logs, cards.Card{Path: card.Path, Text: text})
	}
	return logs, nil
}

// deltaLog leaves out files with no rows, whose partition values could only tell of rows that are not there.
func (m *Manifest) deltaLog(card cards.Card, kind sinks.Kind, outputs map[string]*audit.Output) (string, error) {
	table, err := delta.ParsePlan(card.Text)
	if err != nil {
		return "", err
	}
	if kind == sinks.Annotated {
		added := (&sinks.Target{Prefix: m.Settings.ColumnPrefix}).Fields()
		if err := table.AddColumns(added); err != nil {
			return "", err
		}
	}

	var files []delta.Written
	root := string(kind) + "/" + strings.TrimSuffix(card.Path, delta.FirstCommit)
	for _, path := range table.Paths() {
		output := outputs[root+path]
		if output != nil && output.Rows != nil && *output.Rows > 0 {
			files = append(files, delta.Written{Path: path, Size: output.Size, Rows: *output.Rows})
		}
	}
	return table.Commit(root+card.Text, files), nil
}
