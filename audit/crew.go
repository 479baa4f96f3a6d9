package audit

// A crew is the state of each worker. A goroutine borrows one member at a time.
type crew[T any] struct {
	members []*T
	idle    chan *T
}

func newCrew[T any](workers int, hire func() *T) crew[T] {
	c := crew[T]{idle: make(chan *T, workers)}
	for range workers {
		member := hire()
		c.members = append(c.members, member)
		c.idle <- member
	}
	return c
}

// with waits for an idle member, and lends it to do.
func (c crew[T]) with(do func(*T) error) error {
	member := <-c.idle
	defer func() { c.idle <- member }()
	return do(member)
}
