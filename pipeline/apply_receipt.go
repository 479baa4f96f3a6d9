package pipeline

import (
	"context"
	"errors"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/storage"
)

type appliedInput struct {
	Path        string      `json:"path"`
	Source      string      `json:"source"`
	Size        int64       `json:"size"`
	Fingerprint string      `json:"fingerprint"`
	Rows        AppliedRows `json:"rows"`
}

type applyReceipt struct {
	Job string `json:"job"`
	// Version is the input's time of change or its ETag, which tells of changes that a fingerprint misses.
	Version string       `json:"input_version"`
	Rows    AppliedRows  `json:"rows"`
	Output  audit.Output `json:"output"`
}

func applyReceiptPath(rel string) string {
	return applyReceiptsDir + storage.SumOf([]byte(rel)).SHA256[:32] + ".json"
}

// resume returns the receipts of the files that are finished, and the numbers of the others.
func (a *applier) resume(ctx context.Context, held holdings) (receipts []*applyReceipt, todo []int, err error) {
	receipts = make([]*applyReceipt, len(a.files))
	err = storage.Each(ctx, len(a.files), func(ctx context.Context, i int) error {
		file := &a.files[i]
		rel := applyReceiptPath(file.Rel)
		if !held.files.has(rel) || file.Version == "" {
			return nil
		}
		r, _, err := read[applyReceipt](ctx, a.out, rel)
		if err != nil && !errors.Is(err, errUnreadable) {
			return err
		}
		sameWork := r != nil && r.Job == a.record.Job && r.Version == file.Version
		if sameWork && held.files.hasAll([]audit.Output{r.Output}) {
			receipts[i] = r
		}
		return nil
	})

	for i, r := range receipts {
		if r == nil {
			todo = append(todo, i)
		}
	}
	return receipts, todo, err
}
