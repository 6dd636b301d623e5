package store

import "sync"

// Topic is a kind of change that somebody may wait for.
type Topic string

// Every change that a page can show is announced as Pages.
const (
	Pages    Topic = "pages"
	Memory   Topic = "memory"
	Commands Topic = "commands"
)

var topics = []Topic{Pages, Memory, Commands}

// Changed returns a channel that closes at the next change to topic, on any
// replica. Take it before reading, so that no change is missed.
func (s *Store) Changed(topic Topic) <-chan struct{} { return s.changes.next(topic) }

type signals struct {
	mu      sync.Mutex
	waiting map[Topic]chan struct{}
}

func (s *signals) next(topic Topic) chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = map[Topic]chan struct{}{}
	}
	if s.waiting[topic] == nil {
		s.waiting[topic] = make(chan struct{})
	}
	return s.waiting[topic]
}

func (s *signals) raise(topic Topic) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if waiting := s.waiting[topic]; waiting != nil {
		close(waiting)
		delete(s.waiting, topic)
	}
}
