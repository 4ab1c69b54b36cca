//go:build e2e

package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

const unconfirmed = "the watcher's view has yet to be confirmed"

// These stories mostly wait, so they leave the cores to those that need no fluxwave.
// By the name of its file, this is the last test that runs alone: all of those are on offer by then.
func TestALateWatchHidesNoPredecessor(t *testing.T) {
	relay := newStory(t).relayWatcher()
	stories := map[string]func(*testing.T, func()){}
	for name, tell := range map[string]func(*testing.T, *plane.Relay, func()){
		"applied by hand":            aPredecessorThatWasAppliedUnseenGoesFirst,
		"through two Kustomizations": aPredecessorThatWasCommittedUnseenGoesFirst,
		"nor a freeze":               aFreezeThatTheWatcherHasNotSeenHolds,
		"nor an approved change":     anApprovalOutlastsAHoldThatTheWatcherHasNotSeen,
		"nor a slot that is taken":   aLateWatchOpensNoFurtherSlot,
	} {
		stories[name] = func(t *testing.T, awaitTurn func()) {
			tell(t, relay, func() {
				awaitTurn()
				startOffered()
			})
		}
	}
	takeTurns(t, stories)
}

func aPredecessorThatWasAppliedUnseenGoesFirst(t *testing.T, relay *plane.Relay, awaitTurn func()) {
	s := newStory(t)
	s.apply(s.release("db", wave(0)), s.release("app", wave(1)))
	s.awaitRevision(1, "db", "app")

	awaitTurn()
	resume := relay.Stall("helmreleases", "unseen-by-hand")
	defer resume()
	s.apply(s.release("app", wave(1), value("new")), s.release("db", wave(0), value("unseen-by-hand")))
	s.awaitWaiting("app", 2, unconfirmed)
	resume()
	s.assertOrder(2, "db", "app")
	s.assertNoWarning()
}

func aPredecessorThatWasCommittedUnseenGoesFirst(t *testing.T, relay *plane.Relay, awaitTurn func()) {
	s := newStory(t)
	commit := func(v string) files {
		return files{"app/app.yaml": s.yaml(s.release("app", wave(1), value(v))), "late/db.yaml": s.yaml(s.release("db", wave(0), value(v+"-db")))}
	}
	repository := s.newLateRepository(commit("old"))
	s.awaitRevision(1, "db", "app")

	awaitTurn()
	resume := relay.Stall("helmreleases", "unseen-db")
	defer resume()
	repository.deliverSlowly(commit("unseen"))
	s.await("the watcher has seen all but db's change", func() bool {
		return !isHeld(s.get("app")) || isHeld(s.get("db")) && s.confirmsSince(s.get("db").ManagedFields[0].Time.Time)
	})
	assert.True(t, isHeld(s.get("app")))
	resume()
	s.assertOrder(2, "db", "app")
}

// confirmsSince reports whether the watcher has listed the namespace's releases since a time.
func (s *story) confirmsSince(since time.Time) bool {
	all, err := cluster.Requests()
	require.NoError(s, err)
	return slices.ContainsFunc(all, func(r plane.Request) bool {
		return r.Verb == "list" && r.Object.Resource == "helmreleases" && r.Object.Namespace == s.ns && r.At.After(since)
	})
}
