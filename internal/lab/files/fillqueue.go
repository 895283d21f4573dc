package files

import (
	"context"
	"sync"
)

const (
	fillWorkers = 2
	fillBacklog = 1024
)

// fillQueue holds the objects that wait to be cached, each once however many
// downloads missed it.
type fillQueue struct {
	waiting chan string

	mu sync.Mutex
	// pending holds the ids that wait or are being cached.
	pending map[string]bool
}

func newFillQueue() *fillQueue {
	return &fillQueue{waiting: make(chan string, fillBacklog), pending: map[string]bool{}}
}

// add never blocks a download. An id that finds the queue full is dropped, and
// its next miss brings it back.
func (q *fillQueue) add(id string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.pending[id] {
		return
	}
	select {
	case q.waiting <- id:
		q.pending[id] = true
	default:
	}
}

// work calls fill for one id after another, until ctx ends.
func (q *fillQueue) work(ctx context.Context, fill func(context.Context, string)) {
	for {
		select {
		case <-ctx.Done():
			return
		case id := <-q.waiting:
			fill(ctx, id)
			q.mu.Lock()
			delete(q.pending, id)
			q.mu.Unlock()
		}
	}
}
