//go:build e2e

package e2e

import (
	"sync"
	"testing"
)

// withAndWithout tells a story twice. Without fluxwave, assertOrder expects the
// wrong order, which proves that the story can fail.
func withAndWithout(t *testing.T, tell func(*story)) { tellTwice(t, (*testing.T).Parallel, tell) }

// tellTwice is withAndWithout for a story that has its own way to run beside others.
func tellTwice(t *testing.T, parallel func(*testing.T), tell func(*story)) {
	defer offer(t, "Flux alone", func(t *testing.T) { tell(newPlainStory(t)) })()
	parallel(t)
	t.Run("fluxwave", func(t *testing.T) { tell(newStory(t)) })
}

// withoutFluxwave is for a test that needs neither the webhook nor the watcher.
func withoutFluxwave(t *testing.T, tell func(*testing.T)) {
	defer offer(t, "without fluxwave", tell)()
	t.Parallel()
}

var offered struct {
	sync.Mutex
	stories []func()
}

// offer lets startOffered tell a subtest while t still waits for the tests that run alone.
// t must call finish, which waits for the subtest, or tells it if it hasn't begun.
func offer(t *testing.T, name string, tell func(*testing.T)) (finish func()) {
	finish = sync.OnceFunc(func() { t.Run(name, tell) })
	offered.Lock()
	defer offered.Unlock()
	offered.stories = append(offered.stories, finish)
	return finish
}

func startOffered() {
	offered.Lock()
	defer offered.Unlock()
	for _, tell := range offered.stories {
		go tell()
	}
	offered.stories = nil
}

// sideBySide tells stories at once. With t.Parallel each would queue behind every
// other test, and the suite would end on these few with its cores idle.
func sideBySide(t *testing.T, stories map[string]func(*testing.T)) {
	var told sync.WaitGroup
	for name, tell := range stories {
		told.Go(func() { t.Run(name, tell) })
	}
	told.Wait()
}
