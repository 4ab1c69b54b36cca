//go:build e2e

package e2e

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	appsv1 "k8s.io/api/apps/v1"
)

// These stories write their order only on Kustomizations: app's depends on db's.

// deliverWhileDBIsSlow keeps db's upgrade under way until app waits for it, or has failed to.
func (g *gitRepository) deliverWhileDBIsSlow(content files) {
	s := g.s
	s.Helper()
	var revision string
	resume := s.stallConfigMap("db", func() { revision = g.deliver(content) })
	defer resume()
	s.awaitApplied(revision, "app")
	s.awaitWaiting("app", 2, s.ns+"/db")
}

func TestHealthChecksNameAPredecessorsDeployment(t *testing.T) {
	keepsWorkers(t)
	needsLocalPlane(t)
	s := newStory(t)
	commit := func(db values, app string) files {
		db.Workload = true
		return s.folders(s.release("db", with(db)), s.release("app", value(app)))
	}
	git := s.newGitWithNamespace("git", commit(values{Value: "old"}, "old"))
	db := noWait(git.kustomization("db"))
	db.Spec.HealthChecks = []meta.NamespacedObjectKindReference{{APIVersion: "apps/v1", Kind: "Deployment", Namespace: s.ns, Name: "db"}}
	s.apply(db, noWait(git.kustomization("app", "db")))
	s.reportHealthy("db")
	s.awaitRevision(1, "db", "app")

	// The check passes at once, on the Deployment as it was.
	git.deliverWhileDBIsSlow(commit(values{Value: "new"}, "new"))
	s.await("db's Deployment has changed", func() bool {
		var d appsv1.Deployment
		return cluster.Client.Get(s.ctx, s.key("db"), &d) == nil && d.Generation > 1
	})
	s.reportHealthy("db")
	s.assertOrder(2, "db", "app")

	git.deliver(commit(values{Value: "new", Broken: true}, "newer"))
	s.awaitEvent("app", "Blocked", s.ns+"/db")
	s.assertActions("app", 2)
	s.assertNoWarning()
}

func TestAKustomizationWithNoHealthCheckStillOrdersItsReleases(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	git := s.newGitWithNamespace("git", s.folders(s.release("db"), s.release("app")))
	s.apply(noWait(git.kustomization("db")), noWait(git.kustomization("app", "db")))
	s.awaitRevision(1, "db", "app")

	git.deliverWhileDBIsSlow(s.folders(s.release("db", value("new")), s.release("app", value("new"))))
	s.assertOrder(2, "db", "app")

	git.deliver(s.folders(s.release("db", with(values{Broken: true})), s.release("app", value("newer"))))
	s.awaitStalled("db")
	s.awaitRevision(3, "app")
	s.assertNoWarning()
}

func TestAFailedReleaseThatFluxLeavesOutHoldsNothingUp(t *testing.T) {
	t.Parallel()
	const reconcile, ssa = "kustomize.toolkit.fluxcd.io/reconcile", "kustomize.toolkit.fluxcd.io/ssa"
	plain, stories := value(""), map[string]func(*testing.T){}
	for name, tc := range map[string]struct {
		first, later option
		byHand       bool
	}{
		"IfNotPresent":     {first: annotated(ssa, "IfNotPresent"), later: annotated(ssa, "IfNotPresent")},
		"disabled by hand": {first: plain, later: plain, byHand: true},
		// Flux skips the manifest, so the annotation never reaches the cluster.
		"disabled in Git": {first: plain, later: annotated(reconcile, "disabled")},
	} {
		stories[name] = func(t *testing.T) {
			s := newStory(t)
			db := func(o option) files { return s.folders(s.release("db", valuesFrom("ConfigMap", "db-values"), o)) }
			s.apply(s.valuesMap("db-values", "old"))
			content := db(tc.first)
			content["app/release.yaml"] = s.yaml(s.release("app"))
			git := s.newGitWithNamespace("git", content)
			s.install([]string{"db", "app"}, git.kustomization("db"), noWait(git.kustomization("app", "db")))
			if tc.byHand {
				s.mustRun("", "kubectl", "annotate", "helmrelease", "db", reconcile+"=disabled")
			}
			s.awaitApplied(git.deliver(db(tc.later)), "db", "app")

			s.patch(s.valuesMap("db-values", ""), `{"data": {"values.yaml": "broken: true"}}`)
			s.awaitStalled("db")
			s.awaitApplied(git.deliver(s.folders(s.release("app", value("new")))), "db", "app")
			s.awaitRevision(2, "app")
			s.assertNoWarning()
		}
	}
	sideBySide(t, stories)
}
