package counts

// A workerPool is the state of each worker. A goroutine borrows one at a time.
type workerPool[T any] struct {
	all  []*T
	idle chan *T
}

func newWorkerPool[T any](workers int, newWorker func() *T) workerPool[T] {
	p := workerPool[T]{idle: make(chan *T, workers)}
	for range workers {
		worker := newWorker()
		p.all = append(p.all, worker)
		p.idle <- worker
	}
	return p
}

// with waits for an idle worker, and lends it to do.
func (p workerPool[T]) with(do func(*T) error) error {
	worker := <-p.idle
	defer func() { p.idle <- worker }()
	return do(worker)
}
