package storage

import "context"

// The module's exported functions take their storage settings from a context.
// Each finds its Store here, once, and hands it down as a value.

type contextKey struct{}

// With returns a context that carries a new Store, which is closed when the context ends.
func With(ctx context.Context, o Options) context.Context {
	s := New(o)
	context.AfterFunc(ctx, s.Close)
	return context.WithValue(ctx, contextKey{}, s)
}

// Released returns the Store that With put in ctx, or else one with the default options.
func Released(ctx context.Context) *Store {
	if s, ok := ctx.Value(contextKey{}).(*Store); ok {
		return s
	}
	return Default
}

// Or returns store, or Released(ctx) if it is nil.
func Or(ctx context.Context, store *Store) *Store {
	if store != nil {
		return store
	}
	return Released(ctx)
}
