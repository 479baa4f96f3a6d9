package table

import (
	"context"
	"errors"
)

// ErrReadOnly means that rows were to be written again in a format that has no rewriter.
var ErrReadOnly = errors.New("rows cannot be written in this format: write only verdicts, or convert the file")

// ReadOnly is the Opener of a format that keeps the contract for reading alone. It refuses a Plan with outputs.
func ReadOnly[R Reading[Decoder]](open func(context.Context, Source) (R, error)) Opener {
	return func(ctx context.Context, source Source) (Reader, error) {
		reader, err := open(ctx, source)
		if err != nil {
			return nil, err
		}
		return readOnly{reader}, nil
	}
}

type readOnly struct{ Reading[Decoder] }

func (r readOnly) Start(plan Plan) error {
	if len(plan.Outputs) > 0 {
		return ErrReadOnly
	}
	return r.Reading.Start(plan)
}

func (r readOnly) Next() (Batch, error) {
	batch, err := r.Reading.Next()
	if err != nil {
		return nil, err
	}
	return readOnlyBatch{batch}, nil
}

func (readOnly) Finish() error { return nil }

type readOnlyBatch struct{ Decoder }

func (readOnlyBatch) Select(int, []bool, bool) error { return ErrReadOnly }

func (readOnlyBatch) Extend(int, []Column) error { return ErrReadOnly }
