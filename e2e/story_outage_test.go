//go:build e2e

package e2e

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

// outage is a story's part in an outage that several share. The story calls it
// at most once. It waits for the story's stage, runs whileDown, and returns
// when every process is back.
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
	shareOutage(t, stage{stories: prepared})
}

// stage is a part of an outage, with the stories that have something to do in it.
type stage struct {
	down    []*plane.Process
	stories map[string]func(*testing.T, outage)
}

// shareOutage tells stories side by side. Once every story waits for the outage or has ended, it goes through
// the stages, each until its own stories are done with it. Then it starts the processes again, and all stories go on.
func shareOutage(t *testing.T, stages ...stage) {
	needsLocalPlane(t)
	var before, told sync.WaitGroup
	during, begun, back := make([]sync.WaitGroup, len(stages)), make([]chan struct{}, len(stages)), make(chan struct{})
	for i, stage := range stages {
		begun[i] = make(chan struct{})
		for name, tell := range stage.stories {
			before.Add(1)
			during[i].Add(1)
			told.Go(func() {
				ready, done := sync.OnceFunc(before.Done), sync.OnceFunc(during[i].Done)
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
						<-begun[i]
						whileDown()
					})
				})
			})
		}
	}
	defer told.Wait()
	defer close(back)
	before.Wait()

	for i, stage := range stages {
		keepDownOnly(t, stage.down...)
		close(begun[i])
		during[i].Wait()
	}
	keepDownOnly(t)
	require.NoError(t, cluster.WaitForAdmission(t.Context()))
}

// keepDownOnly kills these of fluxwave's processes, and starts the others.
func keepDownOnly(t *testing.T, down ...*plane.Process) {
	for _, process := range []*plane.Process{cluster.Webhook, cluster.Watcher} {
		if slices.Contains(down, process) {
			process.Kill()
		} else {
			assert.NoError(t, process.Start(context.Background()))
		}
	}
}
