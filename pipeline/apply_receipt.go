package pipeline

import (
	"context"
	"errors"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/storage"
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
	// identity is that of the input as it was read.
	identity
	Rows         AppliedRows  `json:"rows"`
	Output       audit.Output `json:"output"`
	OutputStamps stamps       `json:"output_stamps"`
}

func applyReceiptPath(rel string) string {
	return applyReceiptsDir + storage.SumOf([]byte(rel)).SHA256[:32] + ".json"
}

// resume returns the receipts of the files that are finished, and the numbers of the others.
func (a *applier) resume(ctx context.Context, held holdings) (receipts []*applyReceipt, todo []int, err error) {
	receipts = make([]*applyReceipt, len(a.files))
	err = storage.Each(ctx, len(a.files), func(ctx context.Context, i int) (err error) {
		receipts[i], err = a.goodReceipt(ctx, held.files, i)
		if errors.Is(err, errNoCheckpoint) {
			return nil
		}
		return err
	})

	for i, r := range receipts {
		if r == nil {
			todo = append(todo, i)
		}
	}
	return receipts, todo, err
}

// goodReceipt fails with errNoCheckpoint unless this job has finished the file, and that work is still valid.
func (a *applier) goodReceipt(ctx context.Context, files listing, i int) (*applyReceipt, error) {
	rel := applyReceiptPath(a.files[i].Rel)
	if !files.has(rel) {
		return nil, errNoCheckpoint
	}
	r, _, err := read[applyReceipt](ctx, a.out, rel)
	if err != nil && !absentOrDamaged(err) {
		return nil, err
	}
	if err != nil || r.Job != a.record.Job {
		return nil, errNoCheckpoint
	}

	// The job's id covers the size and the fingerprint.
	found := a.found[i]
	r.Size = found.identity.Size
	r.Fingerprint = found.identity.Fingerprint
	was := pastInput{identity: r.identity}
	state, _, err := a.out.validate(ctx, found, was, []audit.Output{r.Output}, r.OutputStamps)
	if err != nil {
		return nil, err
	}
	if state != valid {
		return nil, errNoCheckpoint
	}
	return r, nil
}
