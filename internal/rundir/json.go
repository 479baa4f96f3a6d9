package rundir

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
)

type document interface {
	JobRecord | Checkpoint | ShardsRecord | PartRecord | Manifest | audit.Summary | ApplyRecord | ApplyCheckpoint
}

// Marshal encodes a record, with a checksum if its kind has one.
func Marshal[T document](value *T) []byte {
	text, _ := json.Marshal(value) // these types always marshal
	switch any(value).(type) {
	case *Checkpoint, *PartRecord, *ApplyCheckpoint: // there is one for each input, and no person reads it
		return withChecksum(text)
	case *JobRecord, *ShardsRecord:
		return withChecksum(indented(text))
	}
	return indented(text)
}

func indented(text []byte) []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, text, "", " ") // the text is valid
	return append(out.Bytes(), '\n')
}

// ErrDamaged marks a record that cannot be decoded, or whose checksum is wrong.
var ErrDamaged = errors.New("the file is damaged")

// AbsentOrDamaged reports whether an error of Read means that there is no such record to go by.
func AbsentOrDamaged(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrDamaged)
}

// Read returns a record and its bytes. It fails with fs.ErrNotExist or ErrDamaged, or if the format is newer.
func Read[T document](ctx context.Context, f Dir, rel string) (*T, []byte, error) {
	name := f.Join(rel)
	raw, err := f.Store.ReadFile(ctx, name)
	if err != nil {
		return nil, nil, err
	}

	value := new(T)
	damage := json.Unmarshal(raw, value)
	format, newest, hasChecksum := formatOf(value)
	badChecksum := checkChecksum(raw, hasChecksum && format >= checksumFormat)
	if badChecksum == nil && format > newest {
		const newer = "%s has format %d, and this release reads format %d: use a newer release"
		return nil, nil, fmt.Errorf(newer, name, format, newest)
	}

	if damage := cmp.Or(damage, badChecksum); damage != nil {
		const damaged = "%s: %w (%w): restore it, or run the job again with --overwrite"
		return nil, nil, fmt.Errorf(damaged, name, ErrDamaged, damage)
	}
	return value, raw, nil
}

// FindDamaged reads the records in .work, which need not be there. It may call damaged from several goroutines.
func (d Dir) FindDamaged(ctx context.Context, m *Manifest, damaged func(rel string)) error {
	if err := checkRecord[JobRecord](ctx, d, JobPath, damaged); err != nil {
		return err
	}
	if err := checkRecord[ShardsRecord](ctx, d, ShardsPath, damaged); err != nil {
		return err
	}
	return ordered.EachIO(ctx, len(m.Inputs), func(ctx context.Context, i int) error {
		return checkRecord[Checkpoint](ctx, d, CheckpointPath(&m.Inputs[i]), damaged)
	})
}

func checkRecord[T document](ctx context.Context, f Dir, rel string, damaged func(rel string)) error {
	_, _, err := Read[T](ctx, f, rel)
	if errors.Is(err, ErrDamaged) {
		damaged(rel)
	}
	if AbsentOrDamaged(err) {
		return nil
	}
	return err
}
