//go:build e2e

package e2e

import (
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fluxwave/fluxwave/internal/hold"
)

// reportHealthy does for a Deployment what its controller and a kubelet would.
func (s *story) reportHealthy(name string) {
	s.Helper()
	d := s.awaitDeployment(name)
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration: d.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	}
	require.NoError(s, cluster.Client.Status().Update(s.ctx, d))
}

func TestALaterWaveWaitsForWorkloads(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t)
	for revision, kstatus := range []string{"Replicas: 0/1", "latest observed generation is 1"} {
		v := values{Workload: true, Value: kstatus}
		s.apply(s.release("app", wave(1), value(kstatus)), s.release("plain", dependsOn("db"), value(kstatus)),
			s.release("db", wave(0), disableWait, with(v)))
		s.awaitRevision(revision+1, "db", "plain")
		s.awaitEvent("app", "Waiting", kstatus)
		s.assertActions("app", revision)

		s.reportHealthy("db")
		s.awaitRevision(revision+1, "app")
	}

	// With no later wave waiting, nobody looks.
	looks := len(s.requests("deployments"))
	s.apply(s.release("db", wave(0), disableWait, with(values{Workload: true})))
	s.awaitRevision(3, "db")
	assert.Len(t, s.requests("deployments"), looks)

	s.apply(s.release("db", wave(0), disableWait, with(values{Workload: true}), annotated(hold.KeyHealth, "ignore")), s.release("app", wave(1)))
	s.awaitRevision(3, "app")
}

func TestARemoteReleaseCountsByReady(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t)
	s.mustRun("", "kubectl", "create", "secret", "generic", "remote", "--from-file=value="+cluster.Kubeconfig)
	db := s.release("db", wave(0), disableWait, with(values{Workload: true}))
	db.Spec.KubeConfig = &meta.KubeConfigReference{SecretRef: &meta.SecretKeyReference{Name: "remote"}}
	s.apply(s.release("app", wave(1)), db)
	s.assertOrder(1, "db", "app")
}

func soakAndOptionalSurviveARestart(t *testing.T) {
	needsLocalPlane(t)
	s := newStory(t)
	const soak = 4 * time.Second
	s.apply(s.release("app", wave(1)),
		s.release("db", wave(0), annotated(hold.KeySoak, soak.String())),
		s.release("extra", wave(0), annotated(hold.KeyOptional, "true"), with(values{Broken: true})))
	s.awaitCurrent("db")
	s.awaitStalled("extra")
	s.restart(cluster.Watcher, func() {})

	s.assertOrder(1, "db", "app")
	assert.GreaterOrEqual(t, s.begun("app", 1).Seen.Sub(s.deployed("db", 1).Seen), soak)
	assert.Less(t, s.begun("extra", 1).Sequence, s.begun("app", 1).Sequence)
	assert.Equal(t, []helmv2.DependencyReference{{Name: "db", ReadyExpr: hold.EdgeExpr}}, s.get("app").Spec.DependsOn)
}

func TestALaterWaveWaitsForHelmTests(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	tested := func(r *helmv2.HelmRelease) { r.Spec.Test = &helmv2.Test{Enable: true} }
	s.apply(s.release("app", wave(1)), s.release("db", wave(0), tested, with(values{Test: "fail"})))
	s.awaitEvent("app", "Blocked", "db (wave 0): Helm tests failed")
	s.assertActions("app", 0)

	s.apply(s.release("db", wave(0), tested, with(values{Test: "pass"})))
	s.awaitRevision(1, "app")
	assert.Less(t, s.deployed("db", 2).Sequence, s.begun("app", 1).Sequence)
}

func TestARollbackBlocksLaterWaves(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	rollsBack := func(r *helmv2.HelmRelease) {
		r.Spec.Upgrade = &helmv2.Upgrade{Remediation: &helmv2.UpgradeRemediation{RemediateLastFailure: new(true)}}
	}
	s.apply(s.release("db", wave(0), rollsBack))
	s.awaitRevision(1, "db")

	s.apply(s.release("app", wave(1)), s.release("db", wave(0), rollsBack, with(values{Broken: true})))
	s.awaitEvent("app", "Blocked", "db (wave 0): upgrade failed")
	s.awaitEvent("db", "Blocking", "not a valid key")

	// A hold gets one Event, and that of app may have come before the rollback.
	s.awaitStalled("db")
	s.apply(s.release("web", wave(1)))
	s.awaitEvent("web", "Blocked", "db (wave 0): upgrade failed and was rolled back")
	s.assertActions("app", 0)
}
