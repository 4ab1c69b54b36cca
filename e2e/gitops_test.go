//go:build e2e

package e2e

import (
	"context"
	"slices"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

const requestedAt = meta.ReconcileRequestAnnotation

func TestApplyingAgainChangesNothing(t *testing.T) {
	t.Parallel()
	t.Run("alone", func(t *testing.T) { applyAgain(newStory(t)) })
	t.Run("beside another webhook", func(t *testing.T) {
		needsLocalPlane(t)
		s := newStory(t)
		s.addDefaultingWebhook()
		applyAgain(s)
		assert.Equal(t, new(7), s.get("app").Spec.MaxHistory)
	})
}

func applyAgain(s *story) {
	app := s.release("app", wave(1), dependsOn("cache"))
	manifest := string(s.yaml(app))
	s.apply(app, s.release("cache"), s.release("db", wave(0)))
	s.assertOrder(1, "db", "app")
	before := s.get("app")
	require.Len(s, before.Spec.DependsOn, 2)
	for _, entry := range before.ManagedFields {
		assert.NotEqual(s, hold.FieldManager, entry.Manager)
	}

	written := s.written("app")
	s.apply(app)
	assert.Equal(s, written, s.written("app"))
	s.mustRun(manifest, "kubectl", "diff", "--server-side", "--field-manager=author", "-f", "-")

	for _, args := range [][]string{{"apply"}, {"apply"}, {"replace"}} {
		s.mustRun(manifest, "kubectl", append(args, "-f", "-")...)
		after := s.get("app")
		assert.Equal(s, before.Generation, after.Generation, args)
		assert.Subset(s, after.Annotations, before.Annotations, args)
	}
	s.mustRun(manifest, "kubectl", "apply", "-f", "-")
	s.mustRun(manifest, "kubectl", "diff", "-f", "-")
	assert.Equal(s, hour, s.get("app").Spec.Interval)

	// A dry run of a real change shows that change, and no hold or stamp.
	dry, err := cluster.Apply(s.ctx, s.release("app", wave(1), dependsOn("cache"), value("new")), client.DryRunAll)
	require.NoError(s, err)
	assert.Subset(s, dry.GetAnnotations(), before.Annotations)
	assert.NotContains(s, dry.GetAnnotations(), hold.KeyHeld)
	s.assertActions("app", 1)
}

// addDefaultingWebhook adds a webhook that runs after ours, and sets a field of the spec.
func (s *story) addDefaultingWebhook() {
	clientConfig := s.serveWebhook(func(context.Context, admission.Request) admission.Response {
		return admission.Patched("", jsonpatch.NewOperation("add", "/spec/maxHistory", 7))
	})
	config := &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "later-" + s.ns},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "defaults.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig:      clientConfig,
			FailurePolicy:     new(admissionv1.Ignore),
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.ns}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{helmv2.GroupVersion.Group}, APIVersions: []string{"v2"}, Resources: []string{"helmreleases"}},
			}},
		}},
	}
	s.apply(config)
	s.Cleanup(func() { assert.NoError(s, cluster.Client.Delete(context.Background(), config)) })
	s.await("the other webhook is called", func() bool {
		reply, err := cluster.Apply(s.ctx, s.release("probe"), client.DryRunAll)
		require.NoError(s, err)
		_, found, _ := unstructured.NestedInt64(reply.Object, "spec", "maxHistory")
		return found
	})
}

func TestAnUnknownFieldSurvives(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t)
	release := s.manifest(s.release("app", wave(0)))
	require.NoError(t, unstructured.SetNestedField(release.Object, "kept", "spec", "futureField"))
	s.apply(release)
	s.awaitRevision(1, "app")
	assert.Equal(t, "kept", s.mustRun("", "kubectl", "get", "helmrelease/app", "-o=jsonpath={.spec.futureField}"))
}

func TestAnIdleClusterGetsNoRequest(t *testing.T) {
	needsLocalPlane(t)
	s := newStory(t)
	s.applyEach(s.waves(2, chart("probe", "1.x"))...)
	s.assertOrder(1, "w0", "w1")
	requests := func() []plane.Request {
		all, err := cluster.Requests()
		require.NoError(t, err)
		return slices.DeleteFunc(all, func(r plane.Request) bool { return r.Verb == "watch" || r.Verb != "list" && r.Object.Namespace != s.ns })
	}
	before := len(requests())
	require.NotZero(t, before)

	// What Flux does on its intervals, and a restart, give the watcher cause to decide again.
	s.restart(cluster.Watcher, func() {})
	for range 3 {
		s.request(s.repository())
		s.reconcile("w0")
		s.reconcile("w1")
	}
	assert.Empty(t, requests()[before:])
}

func TestARandomChartGetsOneRevision(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	app := s.release("app", wave(1), with(values{Random: true}))
	s.apply(app, s.release("db", wave(0)))
	s.awaitRevision(1, "app")

	for _, token := range []string{"first", "second"} {
		generation := s.get("app").Generation
		s.mustRun("", "kubectl", "annotate", "helmrelease/app", hold.KeyHold+"="+token)
		s.awaitRelease("app", "was held and lifted", func(r *helmv2.HelmRelease) bool { return isCurrent(r) && r.Generation == generation+2 })
		s.reconcile("app")
	}
	s.assertActions("app", 1)
}

func TestACommandInAManifestActsOnce(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("db", wave(0), with(values{Broken: true})))
	s.awaitStalled("db")

	hotfix := annotated(hold.KeySkip, "hotfix")
	s.apply(s.release("app", wave(1), hotfix))
	s.awaitRevision(1, "app")
	s.awaitEvent("app", "Skipped", "go ahead of its predecessors")

	s.apply(s.release("app", wave(1), hotfix, value("new")))
	s.awaitEvent("app", "Blocked", "db (wave 0)")
	s.assertActions("app", 1)
}

func aCommitAppliesAtOnceOrWhenTheWebhookIsBack(t *testing.T, whileDown outage) {
	s := newStory(t)
	commit := func(unrelated, v string) files {
		return files{"apps/all.yaml": s.yaml(s.valuesMap("unrelated", unrelated),
			s.release("db", wave(0)), s.release("queue"), s.release("app", wave(1), dependsOn("queue"), value(v)))}
	}
	git := s.newGit("git", commit("old", "old"))
	s.apply(noWait(git.kustomization("apps")))
	s.awaitRevision(1, "db", "queue", "app")
	require.Len(t, s.get("app").Spec.DependsOn, 2)

	whileDown(func() {
		s.awaitApplied(git.deliver(commit("new", "old")), "apps")
		git.deliver(commit("new", "new"))
		s.awaitReason("ReconciliationFailed", "apps")
		s.awaitRevision(1, "app")
	})
	s.awaitRevision(2, "app")
}
