//go:build e2e

package e2e

import (
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
)

func TestAFailureBlocksLaterChangesUntilItIsFixed(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.applyEach(s.waves(3)...)
	s.awaitRevision(1, waveNames(3)...)

	s.apply(s.release("w2", wave(2), value("new")), s.release("w0", wave(0), with(values{Broken: true})))
	s.awaitStalled("w0")
	s.awaitEvent("w2", "Blocked", s.ns+"/w2 waits for "+s.ns+"/w0 (wave 0): upgrade failed")
	assert.Contains(t, s.awaitEvent("w0", "Blocking", "1 release waits for it"), "not a valid key")
	s.assertActions("w2", 1)

	// The release in between has an edge to the failed one, but no change.
	s.reconcile("w1")
	assert.True(t, isReady(s.get("w1")))

	s.apply(s.release("w0", wave(0), value("fixed")))
	s.awaitRevision(2, "w2")
	assert.Less(t, s.deployed("w0", 3).Sequence, s.begun("w2", 2).Sequence)
	s.assertActions("w1", 1)
}

func TestAHeldReleaseThatIsDeletedIsUninstalled(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("app", wave(1)))
	s.awaitRevision(1, "app")
	s.block(s.release("app", wave(1), value("new")))

	s.delete("app")
	s.awaitGone("app")
	s.assertActions("app", 0)
}

// block puts a failed release "blocker" in wave -1, and applies releases that it then holds back.
func (s *story) block(releases ...*helmv2.HelmRelease) {
	s.Helper()
	s.apply(s.release("blocker", wave(-1), with(values{Broken: true})))
	s.awaitStalled("blocker")
	for _, release := range releases {
		s.apply(release)
		s.awaitRelease(release.Name, "is stopped", isStoppedByItsHold)
	}
}

func TestDeletingAPredecessorFreesItsDependents(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("db", wave(0)), s.release("ready", wave(1)), s.release("stalled", wave(1), with(values{Broken: true})))
	s.awaitRevision(1, "ready")
	s.awaitStalled("stalled")
	s.block(s.release("held", wave(1)))

	s.delete("blocker")
	s.delete("db")
	s.awaitGone("blocker", "db")
	s.awaitRevision(1, "held")

	// On their next pass, both meet an edge to a release that is gone.
	generation := s.get("stalled").Generation
	s.reconcile("stalled")
	s.reconcile("ready")
	s.awaitRelease("ready", "is repaired", func(r *helmv2.HelmRelease) bool { return isCurrent(r) && len(r.Spec.DependsOn) == 0 })
	assert.Equal(t, generation, s.get("stalled").Generation)
	s.assertActions("stalled", 1)
	s.assertActions("ready", 1)

	// A user's reset still gets through.
	s.request(s.named("stalled"), helmv2.ResetRequestAnnotation)
	s.begun("stalled", 2)
}

func TestTheFluxCommandWorksAsBefore(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.mustRun("", "flux", "create", "helmrelease", "app", "--source=HelmRepository/"+s.ns, "--chart=probe", "--interval=1h")
	s.mustRun("", "flux", "reconcile", "helmrelease", "app")
	s.mustRun("", "flux", "suspend", "helmrelease", "app")
	s.patch(s.named("app"), `{"spec": {"values": {"value": "new"}}}`)
	assert.False(t, isHeld(s.get("app")))
	s.mustRun("", "flux", "resume", "helmrelease", "app")
	s.awaitRevision(2, "app")
	s.mustRun("", "flux", "reconcile", "helmrelease", "app", "--force")
	s.awaitRevision(3, "app")
}

func TestAReleaseSuspendedWhileHeldBlocksNobody(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("db", wave(0)))
	s.awaitRevision(1, "db")
	s.block(s.release("db", wave(0), value("new")), s.release("app", wave(1)))

	s.mustRun("", "flux", "suspend", "helmrelease", "db")
	s.delete("blocker")
	s.awaitRevision(1, "app")
	assert.Empty(t, s.get("app").Spec.DependsOn)
	s.assertActions("db", 1)
}
