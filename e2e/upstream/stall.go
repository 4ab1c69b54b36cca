package upstream

import (
	"net/http"
	"sync"
)

// stalls keeps downloads waiting, each under a name.
type stalls struct {
	mu      sync.Mutex
	resumed map[string]chan struct{}
}

func (s *stalls) begin(name string) (resume func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resumed == nil {
		s.resumed = map[string]chan struct{}{}
	}
	resumed := make(chan struct{})
	s.resumed[name] = resumed
	return sync.OnceFunc(func() { close(resumed) })
}

// await returns once the download may go on, or its client has given up.
func (s *stalls) await(req *http.Request, name string) {
	s.mu.Lock()
	resumed := s.resumed[name]
	s.mu.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-req.Context().Done():
		}
	}
}
