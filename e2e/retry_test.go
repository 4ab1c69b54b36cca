//go:build e2e

package e2e

import (
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

func aStalledReleaseGetsOneFreshAttempt(t *testing.T, restart outage) {
	s := newStory(t)
	broken := with(values{Broken: true})
	s.apply(s.release("db", wave(0)), s.release("app", wave(1), broken), s.release("never", wave(1), broken, annotated(hold.KeyRetry, "never")))
	s.awaitStalled("app")
	s.awaitStalled("never")
	s.assertActions("app", 1)

	s.apply(s.release("db", wave(0), value("new")))
	assert.Less(t, s.deployed("db", 2).Sequence, s.begun("app", 2).Sequence)
	s.awaitRelease("app", "has handled the reset", func(r *helmv2.HelmRelease) bool { return r.Status.LastHandledResetAt != "" })
	s.awaitStalled("app")

	// Neither a restart nor a hold that deploys nothing is a new change.
	restart.pass()
	s.apply(s.release("db", wave(0), value("new"), annotated(hold.KeyHold, "again")))
	s.awaitCurrent("db")
	s.reconcile("app")
	s.assertActions("app", 2)
	s.assertActions("never", 1)
}

func aHelmActionThatFailsForWantOfTheWebhookIsRepeated(t *testing.T, whileDown outage) {
	s := newStory(t, hold.KeyWindow, "* * * * * 1m UTC")
	// Helm applies a hook only once the workload is healthy.
	installs := func(hook client.Object) option {
		hook.SetAnnotations(map[string]string{"helm.sh/hook": "post-install,post-upgrade"})
		return with(values{Workload: true, Objects: []*unstructured.Unstructured{s.manifest(hook)}})
	}
	names := []string{"db", "umbrella"}
	s.apply(s.release("db", wave(0), installs(s.valuesMap("hook", ""))), s.release("umbrella", installs(s.release("child"))), s.release("app", wave(1)))
	for _, name := range names {
		s.awaitDeployment(name)
	}

	whileDown(func() {
		for _, name := range names {
			s.reportHealthy(name)
		}
		for _, name := range names {
			s.awaitStalled(name)
			s.awaitMessage(name, "failed calling webhook")
		}
		s.await("the watcher has tried in vain", func() bool {
			return len(s.series(cluster.Watcher, "fluxwave_requests_total", "reason", "retry", "result", "error")) > 0
		})
	})
	s.awaitEvent("db", "Retried", "for want of the webhook")
	s.awaitRevision(2, names...)
	s.awaitRevision(1, "app", "child")
}

// A rule in fluxwave's name, whose server has gone, fails Helm's write while the dry run is answered.
func TestAFreshAttemptThatFailsForWantOfTheWebhookIsRepeatedToo(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("db"))
	s.awaitRevision(1, "db")
	gone := admissionv1.WebhookClientConfig{URL: new("https://" + plane.FreeAddr())}
	rule := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: s.ns}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "gone.fluxwave.dev", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
		NamespaceSelector: s.selector(), ClientConfig: gone, Rules: []admissionv1.RuleWithOperations{plane.UpdatesOf("configmaps")},
	}}}
	s.applyToCluster(rule)
	s.await("the rule counts", func() bool {
		return cluster.Client.Update(s.ctx, &corev1.ConfigMap{ObjectMeta: s.meta("db")}, client.DryRunAll) != nil
	})

	s.apply(s.release("db", value("new")))
	s.await("the upgrade and a fresh attempt have failed", func() bool {
		latest := s.get("db").Status.History.Latest()
		return latest.Version >= 3 && latest.Status == "failed"
	})
	require.NoError(t, cluster.Client.Delete(s.ctx, rule))
	s.awaitCurrent("db")
	s.assertDeployed("db", "1.0.0", "new")
}

func TestAPredecessorBringsWhatWasMissing(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("app", wave(1), with(values{Requires: "db"})))
	s.awaitMessage("app", "ConfigMap db is missing")
	s.apply(s.release("db", wave(0)))
	s.assertOrder(1, "db", "app")
}

func TestAFailureBeforeHelmIsRetriggered(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t)
	s.apply(s.release("app", valuesFrom("Secret", "values")))
	s.awaitMessage("app", "not found")
	lifted := len(s.requests("helmreleases"))
	s.await("it is re-triggered twice", func() bool { return len(s.requests("helmreleases")) >= lifted+2 })

	s.mustRun("", "kubectl", "create", "secret", "generic", "values", "--from-literal=values.yaml=value: late")
	s.awaitRevision(1, "app")
}

func TestAForceIsCarriedToTheLift(t *testing.T) {
	t.Parallel()
	// maxHistory is a change of spec that needs no upgrade, so only the force makes one.
	harmless := func(r *helmv2.HelmRelease) { r.Spec.MaxHistory = new(9) }

	t.Run("during a hold", func(t *testing.T) {
		s := newStory(t)
		s.apply(s.release("app", wave(0)))
		s.awaitRevision(1, "app")
		s.block(s.release("app", wave(0), harmless))
		s.reconcile("app", helmv2.ForceRequestAnnotation)
		s.delete("blocker")
		s.awaitRevision(2, "app")
	})
	t.Run("in the manifest", func(t *testing.T) {
		s := newStory(t)
		s.apply(s.release("app", wave(0)))
		s.awaitRevision(1, "app")
		forced := s.release("app", wave(0), harmless, annotated(requestedAt, "once"), annotated(helmv2.ForceRequestAnnotation, "once"))
		s.block(forced)
		s.awaitRelease("app", "was passed over", func(r *helmv2.HelmRelease) bool { return r.Status.LastHandledReconcileAt == r.Annotations[requestedAt] })
		s.delete("blocker")
		s.awaitRevision(2, "app")

		version := s.written("app")
		s.apply(forced)
		assert.Equal(t, version, s.written("app"), "applying it again forces nothing")
	})
}

func aLastingHoldIsReportedAsStuck(t *testing.T) {
	s := newStory(t)
	s.block(s.release("app", wave(0)))
	s.awaitEvent("blocker", "Stuck", "blocker: install failed")
	assert.Len(t, s.series(cluster.Watcher, "fluxwave_stuck", "release", s.ns+"/app", "reason", "Failed", "root", s.ns+"/blocker"), 1)
}

func TestAReleaseThatFluxWillRetryLaterGetsItsFreshAttemptNow(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	target := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns + "-target"}}
	inTarget := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: target.Name, Name: "settings"}}
	app := s.release("app", wave(1), with(values{Objects: []*unstructured.Unstructured{s.manifest(inTarget)}}))
	app.Spec.Install = &helmv2.Install{Strategy: &helmv2.InstallStrategy{Name: "RetryOnFailure", RetryInterval: &hour}}
	s.apply(s.release("db", wave(0)), app)
	s.awaitMessage("app", target.Name)

	s.apply(s.release("db", wave(0), with(values{Objects: []*unstructured.Unstructured{s.manifest(target)}})))
	s.awaitRevision(2, "db", "app")
}

func TestAnInstallThatTimedOutIsTriedAgainOnceItIsHealthy(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t)
	slow := func(r *helmv2.HelmRelease) {
		with(values{Workload: true})(r)
		r.Spec.Timeout = &metav1.Duration{Duration: 3 * time.Second}
	}
	s.apply(s.release("db", wave(0), slow), s.release("app", wave(1)), s.release("never", slow, annotated(hold.KeyRetry, "never")))
	s.awaitStalled("never")
	s.awaitEvent("app", "Blocked", "install failed")

	s.reportHealthy("never")
	s.reportHealthy("db")
	s.awaitEvent("db", "Retried", "its workloads have turned healthy")
	s.awaitRevision(2, "db")
	s.awaitRevision(1, "app")
	s.assertActions("never", 1)
}

func TestNoRequestMeetsTheActionOfARestartedHelmController(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	var flags []string
	if plane.RealHelmController() {
		flags = []string{"--feature-gates=CancelHealthCheckOnNewRevision=true"}
	}
	controller := s.useHelmShard(flags...)
	s.apply(s.release("db", wave(0)))
	s.awaitRevision(1, "db")
	s.apply(s.release("db", wave(0), with(values{Workload: true})))
	s.begun("db", 2)
	s.restart(controller, func() {
		s.await("a request would be due", func() bool {
			lift, _ := hold.ParseID(s.get("db").Annotations[hold.KeyLifted])
			return time.Since(lift.At) > 2*time.Second
		})
	})
	asked := s.get("db").Annotations[requestedAt]
	s.begun("db", 3)
	s.awaitDeployment("db")
	s.reportHealthy("db")
	s.awaitRevision(3, "db")
	assert.Equal(t, asked, s.get("db").Annotations[requestedAt])
}
