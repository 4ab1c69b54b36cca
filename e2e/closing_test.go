//go:build e2e

package e2e

import (
	"net/http"
	"slices"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

// aFreezeThatTheWatcherHasNotSeenHolds needs the watcher behind a relay.
func aFreezeThatTheWatcherHasNotSeenHolds(t *testing.T, relay *plane.Relay, awaitTurn func()) {
	s, elsewhere := newStory(t), newStory(t)
	s.apply(s.release("db", wave(0), with(values{Workload: true})), s.release("app", wave(1)), s.release("waits", dependsOn(elsewhere.ns+"/later"), annotated(hold.KeyGroup, "apart")))
	s.awaitWaiting("app", 1, s.ns+"/db")
	s.awaitLift("waits")

	awaitTurn()
	resume := relay.Stall("namespaces", "an unseen freeze")
	defer resume()
	s.cli(0, "freeze", "--reason", "an unseen freeze")
	s.awaitRelease("waits", "is held again", isHeld)
	s.reportHealthy("db")
	s.await("the webhook has refused the lift", func() bool {
		return slices.ContainsFunc(s.requests("helmreleases"), func(r plane.Request) bool { return r.Object.Name == "app" && r.Response.Code == http.StatusLocked })
	})
	resume()
	s.awaitControl("app", "freeze")
	s.assertActions("app", 0)

	elsewhere.apply(elsewhere.release("later"))
	s.cli(0, "thaw")
	s.awaitRevision(1, "app", "waits")
}

func TestWhatFluxKeepsWaitingIsHeldAgainAndKeepsItsApproval(t *testing.T) {
	t.Parallel()
	s, elsewhere := newStory(t, hold.KeyApproval, "required"), newStory(t)
	s.apply(s.release("app", dependsOn(elsewhere.ns+"/later")))
	s.cli(0, "approve", "app")
	s.awaitLift("app")

	s.cli(0, "freeze")
	s.awaitControl("app", "freeze")
	elsewhere.apply(elsewhere.release("later"))
	elsewhere.awaitCurrent("later")
	s.reconcile("app")
	s.assertActions("app", 0)

	s.cli(0, "thaw")
	s.awaitRevision(1, "app")
}

// approveDuringAFreeze has the release app at 1.0.0, and a change to 1.1.0 and new values approved.
func (s *story) approveDuringAFreeze() (moveTag func(version string)) {
	s.Helper()
	// In the release's own namespace, a chart would be refused while the webhook is down.
	registry := newPlainStory(s.T).newRegistry()
	source := registry.source("probe", sourcev1.OCIRepositoryRef{Tag: "1.0.0"})
	fromSource := func(r *helmv2.HelmRelease) {
		chartRef(sourcev1.OCIRepositoryKind, source.Name)(r)
		r.Spec.ChartRef.Namespace = source.Namespace
	}
	registry.push("probe", "1.1.0")
	registry.push("probe", "1.2.0")
	s.apply(source, s.release("app", fromSource))
	s.awaitRevision(1, "app")
	moveTag = func(version string) {
		s.patch(source, `{"spec": {"ref": {"tag": "`+version+`"}}}`)
		s.awaitReady(source)
	}

	s.control(hold.KeyApproval, "required")
	s.cli(0, "freeze")
	s.apply(s.release("app", fromSource, value("new")))
	moveTag("1.1.0")
	assert.Contains(s, s.cli(0, "approve", "app").stdout.String(), "1.1.0")
	return moveTag
}

// assertNeedsANewApproval ends the freeze.
func (s *story) assertNeedsANewApproval(version string) {
	s.Helper()
	s.cli(0, "thaw")
	s.awaitControl("app", "approval")
	s.awaitRelease("app", "has lost its approval", func(r *helmv2.HelmRelease) bool { return r.Annotations[hold.KeyApproved] == "" })
	s.assertActions("app", 1)
	s.cli(0, "approve", "app")
	s.awaitRevision(2, "app")
	s.assertDeployed("app", version, "new")
}

func aChartThatGetsPastTheWebhookNeedsANewApproval(t *testing.T, whileDown outage) {
	s := newStory(t)
	moveTag := s.approveDuringAFreeze()
	whileDown(func() { moveTag("1.2.0") })
	s.assertNeedsANewApproval("1.2.0")
}

func TestATagThatGoesBackNeedsANewApproval(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.approveDuringAFreeze()("1.0.0")
	s.assertNeedsANewApproval("1.0.0")
}

func TestUnhealthyWorkloadsKeepASlotFromLaterChanges(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t, hold.KeyMaxParallel, "1")
	s.apply(s.release("first", disableWait, with(values{Workload: true})))
	s.awaitCurrent("first")

	s.apply(s.release("second", disableWait, with(values{Workload: true})))
	s.awaitWaiting("second", 1, "needs a slot")
	s.assertActions("second", 0)
	s.reportHealthy("first")
	s.awaitRevision(1, "second")
}

func TestASuspendedReleaseKeepsItsSlotUntilItsActionEnds(t *testing.T) {
	keepsWorkers(t)
	needsLocalPlane(t)
	s := newStory(t, hold.KeyMaxParallel, "1")
	s.apply(s.release("first", with(values{Workload: true})))
	s.begun("first", 1)
	s.patch(s.named("first"), `{"spec": {"suspend": true}}`)

	s.apply(s.release("second"))
	s.awaitWaiting("second", 1, "needs a slot")
	s.reportHealthy("first")
	s.awaitRevision(1, "second")
	assert.Equal(t, 1, s.mostAtOnce("first", "second"))
}
