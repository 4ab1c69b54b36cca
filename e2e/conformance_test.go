//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fluxwave/fluxwave/e2e/upstream"
	"github.com/fluxwave/fluxwave/internal/flux"
)

// TestConformance pins the habits of Flux's helm-controller, which the stand-in must share.
// It must pass with and without HELM_CONTROLLER.
func TestConformance(t *testing.T) { withoutFluxwave(t, helmControllerKeepsItsHabits) }

func helmControllerKeepsItsHabits(t *testing.T) {
	const (
		poll = 6 * time.Second

		installed = "Ready=True/InstallSucceeded Released=True/InstallSucceeded"
		upgraded  = "Ready=True/UpgradeSucceeded Released=True/UpgradeSucceeded"
		waiting   = "Reconciling=True/Progressing Ready=False/DependencyNotReady"
	)
	shared := newPlainStory(t)
	shared.useHelmShard("--requeue-dependency=" + poll.String())
	probe := shared.newRegistry().source("probe", sourcev1.OCIRepositoryRef{Tag: "1.0.0"})
	shared.apply(probe)
	shared.awaitReady(probe)

	stories := map[string]func(*testing.T){}
	story := func(name string, tell func(*testing.T, habit)) {
		stories[name] = func(t *testing.T) {
			s := *shared
			s.T = t
			tell(t, habit{&s})
		}
	}

	story("a rollback is not Ready", func(t *testing.T, h habit) {
		h.create("rolled", `upgrade: {remediation: {retries: 0, remediateLastFailure: true}}`)
		h.awaitStatus("rolled", 1, installed)
		h.change("rolled", `spec: {values: {broken: true}}`)
		hr := h.awaitStatus("rolled", 2, "Stalled=True/RetriesExceeded Ready=False/RollbackSucceeded Released=False/UpgradeFailed Remediated=True/RollbackSucceeded")
		assert.Equal(t, "deployed", hr.Status.History.Latest().Status)
		assert.NotEqual(t, hr.Status.LastAttemptedConfigDigest, hr.Status.History.Latest().ConfigDigest)

		h.change("rolled", `spec: {values: null}`)
		hr = h.awaitStatus("rolled", 3, upgraded)
		assert.Equal(t, 3, hr.Status.History.Latest().Version, "asking for what was restored needs no upgrade")
	})

	story("a dependency is polled", func(t *testing.T, h habit) {
		begin := time.Now()
		h.create("app", `dependsOn: [{name: db}]`)
		hr := h.awaitStatus("app", -1, waiting)
		assert.Contains(t, apimeta.FindStatusCondition(hr.Status.Conditions, "Ready").Message, "unable to get '"+h.ns+"/db' dependency")
		h.create("db", ``)
		h.awaitStatus("app", 1, installed)
		assert.GreaterOrEqual(t, time.Since(begin), poll, "a dependency that turns Ready must wake nothing")
	})

	story("waiting uses a request up and observes nothing", func(t *testing.T, h habit) {
		h.create("held", ``)
		h.awaitStatus("held", 1, installed)
		h.change("held", `spec: {dependsOn: [{name: held, readyExpr: "dep.metadata.name == 'other'"}]}`)
		h.awaitStatus("held", 1, waiting+" Released=True/InstallSucceeded")
		h.ask("held", "1", "forceAt")
		hr := h.awaitStatus("held", 1, waiting+" Released=True/InstallSucceeded")
		assert.EqualValues(t, 2, apimeta.FindStatusCondition(hr.Status.Conditions, "Ready").ObservedGeneration)

		h.change("held", `spec: {dependsOn: null}`)
		hr = h.awaitStatus("held", 3, installed)
		assert.Len(t, hr.Status.History, 1, "neither the force nor a new generation may upgrade")
		h.ask("held", "2", "forceAt")
		h.awaitStatus("held", 3, upgraded)
	})

	story("Stalled lasts until a reset or a new generation", func(t *testing.T, h habit) {
		const stalled = "Stalled=True/RetriesExceeded Ready=False/%[1]sFailed Released=False/%[1]sFailed"
		revision := func(generation int64, action string) int {
			return h.awaitStatus("broken", generation, fmt.Sprintf(stalled, action)).Status.History.Latest().Version
		}
		h.create("broken", `values: {broken: true}`)
		assert.Equal(t, 1, revision(1, "Install"))
		h.ask("broken", "1")
		assert.Equal(t, 1, revision(1, "Install"))
		h.ask("broken", "2", "resetAt")
		assert.Equal(t, 2, revision(1, "Upgrade"))
		h.change("broken", `spec: {interval: 2h}`)
		assert.Equal(t, 3, revision(2, "Upgrade"))
	})

	story("Ready goes stale", func(t *testing.T, h habit) {
		h.create("stale", `values: {a2: 1, a10: [{z: 0.5, b: 12345678}]}`)
		hr := h.awaitStatus("stale", 1, installed)
		assert.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("a10:\n- b: 12345678\n  z: 0.5\na2: 1\n"))), hr.Status.LastAttemptedConfigDigest)
		assert.Equal(t, []helmv2.ResourceRef{{ID: h.ns + "_stale__ConfigMap", Version: "v1"}}, hr.Status.Inventory.Entries)

		changes, err := cluster.Client.Watch(t.Context(), &helmv2.HelmReleaseList{}, client.InNamespace(h.ns), client.MatchingFields{"metadata.name": "stale"},
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: hr.ResourceVersion, TimeoutSeconds: new(int64(60))}})
		require.NoError(t, err)
		defer changes.Stop()
		h.change("stale", `spec: {values: {value: new}}`)
		var seen []string
		for change := range changes.ResultChan() {
			hr := change.Object.(*helmv2.HelmRelease)
			if seen = append(seen, conditions(hr)); hr.Status.ObservedGeneration == 2 {
				break
			}
			if conditions(hr) == upgraded {
				seen = append(seen, "Ready before observedGeneration")
			}
		}
		assert.Subset(t, seen, []string{"Reconciling=True/Progressing " + installed, "Ready before observedGeneration"})

		h.change("stale", `spec: {suspend: true, values: {value: newer}}`)
		assert.EqualValues(t, 2, h.awaitStatus("stale", 3, upgraded).Status.LastAttemptedGeneration)
	})

	story("an action keeps the generation that it began at", func(t *testing.T, h habit) {
		const acting = "Reconciling=True/Progressing Ready=Unknown/Progressing"
		h.create("slow", `values: {workload: true}`)
		h.awaitDeployment("slow")
		h.change("slow", `spec: {interval: 2h}`)
		hr := h.awaitStatus("slow", -1, acting)
		assert.True(t, flux.Release(hr).PassIsOutdated, "%+v", hr.Status)
		h.reportHealthy("slow")
		assert.False(t, flux.Release(h.awaitStatus("slow", 2, installed)).PassIsOutdated)
	})

	story("a release waits for its HelmChart, and follows it", func(t *testing.T, h habit) {
		charts := upstream.NewChartRepository()
		defer charts.Close()
		repo := &sourcev1.HelmRepository{ObjectMeta: h.meta("empty"), Spec: sourcev1.HelmRepositorySpec{URL: charts.URL, Interval: metav1.Duration{Duration: time.Second}}}
		require.NoError(t, cluster.Client.Create(t.Context(), repo))
		h.create("ranged", `chart: {spec: {chart: probe, version: 1.x, sourceRef: {kind: HelmRepository, name: empty}}}`)
		hr := h.awaitStatus("ranged", -1, "Reconciling=True/Progressing Ready=False/SourceNotReady")
		assert.Equal(t, h.ns+"/"+h.ns+"-ranged", hr.Status.HelmChart)
		require.NoError(t, charts.Push(h.pack("probe", "1.0.0")))
		h.awaitStatus("ranged", 1, installed)
		require.NoError(t, charts.Push(h.pack("probe", "1.1.0")))
		assert.Equal(t, "1.1.0", h.awaitStatus("ranged", 1, upgraded).Status.LastAttemptedRevision)
	})

	story("an OCI digest is part of the version", func(t *testing.T, h habit) {
		h.create("oci", ``)
		hr := h.awaitStatus("oci", 1, installed)
		source := &sourcev1.OCIRepository{}
		require.NoError(t, cluster.Client.Get(h.ctx, h.key("probe"), source))
		sum := strings.TrimPrefix(source.GetArtifact().Revision, "1.0.0@")
		assert.Equal(t, sum, hr.Status.LastAttemptedRevisionDigest)
		assert.Equal(t, sum, hr.Status.History.Latest().OCIDigest)
		assert.Equal(t, "1.0.0+"+strings.TrimPrefix(sum, "sha256:")[:12], hr.Status.LastAttemptedRevision)
	})

	sideBySide(t, stories)
}

// habit is a story that speaks in helm-controller's own terms: specs as YAML, and conditions as words.
type habit struct{ *story }

func (h habit) create(name, spec string) {
	h.Helper()
	hr := h.release(name)
	hr.Spec.Chart = nil
	require.NoError(h, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &hr.Spec))
	if hr.Spec.Chart == nil {
		chartRef(sourcev1.OCIRepositoryKind, "probe")(hr)
	}
	require.NoError(h, cluster.Client.Create(h.ctx, hr))
}

func (h habit) change(name, patch string) {
	h.Helper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(h, err)
	h.patch(h.named(name), string(data))
}

// ask sets requestedAt, and the other annotations named, to the token.
func (h habit) ask(name, token string, others ...string) {
	h.Helper()
	var annotations string
	for _, key := range append(others, "requestedAt") {
		annotations += fmt.Sprintf("reconcile.fluxcd.io/%s: %q, ", key, token)
	}
	h.change(name, "metadata: {annotations: {"+annotations+"}}")
}

// awaitStatus waits until the release has handled its request, and has this
// observedGeneration and exactly these conditions, in this order.
func (h habit) awaitStatus(name string, observed int64, want string) (hr *helmv2.HelmRelease) {
	h.Helper()
	h.awaitRelease(name, fmt.Sprintf("has observed %d, with %s", observed, want), func(r *helmv2.HelmRelease) bool {
		hr = r
		return conditions(r) == want && r.Status.ObservedGeneration == observed && r.Status.LastHandledReconcileAt == r.Annotations[requestedAt]
	})
	return hr
}

func conditions(hr *helmv2.HelmRelease) string {
	var words []string
	for _, c := range hr.Status.Conditions {
		words = append(words, fmt.Sprintf("%s=%s/%s", c.Type, c.Status, c.Reason))
	}
	return strings.Join(words, " ")
}
