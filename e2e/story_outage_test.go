//go:build e2e

package e2e

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

// outage is a story's part in an outage that several share. The story calls it
// at most once. It waits until the processes are down, runs whileDown, and
// returns when they are back.
type outage func(whileDown func())

// pass is for a story that has nothing to do while the processes are down.
func (o outage) pass() { o(func() {}) }

// beforehand is for a story that has no part in the outage, and so ends before it.
func beforehand(tell func(*testing.T)) func(*testing.T, outage) {
	return func(t *testing.T, _ outage) { tell(t) }
}

// takeTurns has stories prepare side by side. Once a story has called awaitTurn, it runs alone until it ends.
func takeTurns(t *testing.T, stories map[string]func(t *testing.T, awaitTurn func())) {
	var turn sync.Mutex
	prepared := map[string]func(*testing.T, outage){}
	for name, tell := range stories {
		prepared[name] = func(t *testing.T, others outage) {
			tell(t, func() {
				others.pass()
				turn.Lock()
				t.Cleanup(turn.Unlock)
			})
		}
	}
	shareOutage(t, nil, prepared)
}

// shareOutage tells stories side by side. It kills the processes when every story
// waits for the outage or has ended, and starts them again when all are done with it.
func shareOutage(t *testing.T, processes []*plane.Process, stories map[string]func(*testing.T, outage)) {
	needsLocalPlane(t)
	var before, during, told sync.WaitGroup
	down, back := make(chan struct{}), make(chan struct{})
	for name, tell := range stories {
		before.Add(1)
		during.Add(1)
		told.Go(func() {
			ready, done := sync.OnceFunc(before.Done), sync.OnceFunc(during.Done)
			defer ready()
			defer done()
			t.Run(name, func(t *testing.T) {
				tell(t, func(whileDown func()) {
					// A story that fails meanwhile must clean up, and that may need the processes.
					defer func() {
						done()
						<-back
					}()
					ready()
					<-down
					whileDown()
				})
			})
		})
	}
	defer told.Wait()
	defer close(back)
	before.Wait()

	for _, process := range processes {
		process.Kill()
	}
	close(down)
	during.Wait()
	for _, process := range processes {
		require.NoError(t, process.Start(context.Background()))
	}
	require.NoError(t, cluster.WaitForAdmission(t.Context()))
}
