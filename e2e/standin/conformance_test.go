//go:build e2e

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/e2e/upstream"
	"github.com/fluxwave/fluxwave/internal/flux"
)

const (
	poll = 6 * time.Second

	installed = "Ready=True/InstallSucceeded Released=True/InstallSucceeded"
	upgraded  = "Ready=True/UpgradeSucceeded Released=True/UpgradeSucceeded"
	waiting   = "Reconciling=True/Progressing Ready=False/DependencyNotReady"
)

// TestConformance pins the habits of Flux's helm-controller. It must pass with
// and without HELM_CONTROLLER.
func TestConformance(t *testing.T) {
	w := start(t)
	story := func(name string, tell func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tell(t)
		})
	}

	story("a rollback is not Ready", func(t *testing.T) {
		w.create(t, "rolled", `upgrade: {remediation: {retries: 0, remediateLastFailure: true}}`)
		w.await(t, "rolled", 1, installed)
		w.patch(t, "rolled", `spec: {values: {broken: true}}`)
		hr := w.await(t, "rolled", 2, "Stalled=True/RetriesExceeded Ready=False/RollbackSucceeded Released=False/UpgradeFailed Remediated=True/RollbackSucceeded")
		assert.Equal(t, "deployed", hr.Status.History.Latest().Status)
		assert.NotEqual(t, hr.Status.LastAttemptedConfigDigest, hr.Status.History.Latest().ConfigDigest)

		w.patch(t, "rolled", `spec: {values: null}`)
		hr = w.await(t, "rolled", 3, upgraded)
		assert.Equal(t, 3, hr.Status.History.Latest().Version, "asking for what was restored needs no upgrade")
	})

	story("a dependency is polled", func(t *testing.T) {
		begin := time.Now()
		w.create(t, "app", `dependsOn: [{name: db}]`)
		hr := w.await(t, "app", -1, waiting)
		assert.Contains(t, apimeta.FindStatusCondition(hr.Status.Conditions, "Ready").Message, "unable to get 'default/db' dependency")
		w.create(t, "db", ``)
		w.await(t, "app", 1, installed)
		assert.GreaterOrEqual(t, time.Since(begin), poll, "a dependency that turns Ready must wake nothing")
	})

	story("waiting uses a request up and observes nothing", func(t *testing.T) {
		w.create(t, "held", ``)
		w.await(t, "held", 1, installed)
		w.patch(t, "held", `spec: {dependsOn: [{name: held, readyExpr: "dep.metadata.name == 'other'"}]}`)
		w.await(t, "held", 1, waiting+" Released=True/InstallSucceeded")
		w.request(t, "held", "1", "forceAt")
		hr := w.await(t, "held", 1, waiting+" Released=True/InstallSucceeded")
		assert.EqualValues(t, 2, apimeta.FindStatusCondition(hr.Status.Conditions, "Ready").ObservedGeneration)

		w.patch(t, "held", `spec: {dependsOn: null}`)
		hr = w.await(t, "held", 3, installed)
		assert.Len(t, hr.Status.History, 1, "neither the force nor a new generation may upgrade")
		w.request(t, "held", "2", "forceAt")
		w.await(t, "held", 3, upgraded)
	})

	story("Stalled lasts until a reset or a new generation", func(t *testing.T) {
		const stalled = "Stalled=True/RetriesExceeded Ready=False/%[1]sFailed Released=False/%[1]sFailed"
		revision := func(generation int64, action string) int {
			return w.await(t, "broken", generation, fmt.Sprintf(stalled, action)).Status.History.Latest().Version
		}
		w.create(t, "broken", `values: {broken: true}`)
		assert.Equal(t, 1, revision(1, "Install"))
		w.request(t, "broken", "1")
		assert.Equal(t, 1, revision(1, "Install"))
		w.request(t, "broken", "2", "resetAt")
		assert.Equal(t, 2, revision(1, "Upgrade"))
		w.patch(t, "broken", `spec: {interval: 2h}`)
		assert.Equal(t, 3, revision(2, "Upgrade"))
	})

	story("Ready goes stale", func(t *testing.T) {
		w.create(t, "stale", `values: {a2: 1, a10: [{z: 0.5, b: 12345678}]}`)
		hr := w.await(t, "stale", 1, installed)
		assert.Equal(t, digest([]byte("a10:\n- b: 12345678\n  z: 0.5\na2: 1\n")), hr.Status.LastAttemptedConfigDigest)
		assert.Equal(t, []helmv2.ResourceRef{{ID: "default_stale__ConfigMap", Version: "v1"}}, hr.Status.Inventory.Entries)

		changes, err := w.Client.Watch(t.Context(), &helmv2.HelmReleaseList{}, client.MatchingFields{"metadata.name": "stale"},
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: hr.ResourceVersion, TimeoutSeconds: new(int64(60))}})
		require.NoError(t, err)
		defer changes.Stop()
		w.patch(t, "stale", `spec: {values: {value: new}}`)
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

		w.patch(t, "stale", `spec: {suspend: true, values: {value: newer}}`)
		assert.EqualValues(t, 2, w.await(t, "stale", 3, upgraded).Status.LastAttemptedGeneration)
	})

	story("an action keeps the generation that it began at", func(t *testing.T) {
		const acting = "Reconciling=True/Progressing Ready=Unknown/Progressing"
		w.create(t, "slow", `values: {workload: true}`)
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.NoError(c, w.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "slow"}, &appsv1.Deployment{}))
		}, time.Minute, 50*time.Millisecond)
		w.patch(t, "slow", `spec: {interval: 2h}`)
		hr := w.await(t, "slow", -1, acting)
		assert.True(t, flux.Release(hr).PassIsOutdated, "%+v", hr.Status)
	})

	story("a release waits for its HelmChart, and follows it", func(t *testing.T) {
		charts := upstream.NewChartRepository()
		defer charts.Close()
		repo := &sourcev1.HelmRepository{ObjectMeta: named("charts"), Spec: sourcev1.HelmRepositorySpec{URL: charts.URL, Interval: metav1.Duration{Duration: time.Second}}}
		require.NoError(t, w.Client.Create(t.Context(), repo))
		w.create(t, "ranged", `chart: {spec: {chart: probe, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}}}`)
		hr := w.await(t, "ranged", -1, "Reconciling=True/Progressing Ready=False/SourceNotReady")
		assert.Equal(t, "default/default-ranged", hr.Status.HelmChart)
		require.NoError(t, charts.Push(probe(t, "1.0.0")))
		w.await(t, "ranged", 1, installed)
		require.NoError(t, charts.Push(probe(t, "1.1.0")))
		assert.Equal(t, "1.1.0", w.await(t, "ranged", 1, upgraded).Status.LastAttemptedRevision)
	})

	story("an OCI digest is part of the version", func(t *testing.T) {
		w.create(t, "oci", ``)
		hr := w.await(t, "oci", 1, installed)
		sum := strings.TrimPrefix(w.revision, "1.0.0@")
		assert.Equal(t, sum, hr.Status.LastAttemptedRevisionDigest)
		assert.Equal(t, sum, hr.Status.History.Latest().OCIDigest)
		assert.Equal(t, "1.0.0+"+strings.TrimPrefix(sum, "sha256:")[:12], hr.Status.LastAttemptedRevision)
	})
}

// world is a control plane with the probe chart in a ready OCIRepository.
type world struct {
	*plane.Plane
	revision string
}

func start(t *testing.T) *world {
	p, err := plane.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, p.Stop())
		if t.Failed() && p.HelmController != nil {
			log, _ := os.ReadFile(p.HelmController.LogPath)
			t.Logf("helm-controller:\n%s", log)
		}
	})
	require.NoError(t, p.StartFlux(t.Context()))
	p.HelmController.Kill()
	p.HelmController.Args = append(p.HelmController.Args, "--requeue-dependency="+poll.String())
	require.NoError(t, p.HelmController.Start(t.Context()))

	registry := upstream.NewRegistry()
	t.Cleanup(registry.Close)
	require.NoError(t, registry.Push(probe(t, "1.0.0")))
	repo := &sourcev1.OCIRepository{ObjectMeta: named("probe"), Spec: sourcev1.OCIRepositorySpec{
		URL: registry.Repository() + "/probe", Insecure: true, Reference: &sourcev1.OCIRepositoryRef{Tag: "1.0.0"}, Interval: metav1.Duration{Duration: time.Hour},
	}}
	require.NoError(t, p.Client.Create(t.Context(), repo))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, p.Client.Get(t.Context(), client.ObjectKeyFromObject(repo), repo))
		require.Empty(c, whyNotReady(repo))
	}, time.Minute, 50*time.Millisecond)
	return &world{p, repo.GetArtifact().Revision}
}

func probe(t *testing.T, version string) upstream.Chart {
	c, err := upstream.Package(filepath.Join(plane.Root(), "e2e", "testdata", "probe"), "probe", version)
	require.NoError(t, err)
	return c
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "default", Name: name}
}

func (w *world) create(t *testing.T, name, spec string) {
	t.Helper()
	hr := &helmv2.HelmRelease{ObjectMeta: named(name)}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{interval: 1h, "+spec+"}"), &hr.Spec))
	if hr.Spec.Chart == nil {
		hr.Spec.ChartRef = &helmv2.CrossNamespaceSourceReference{Kind: sourcev1.OCIRepositoryKind, Name: "probe"}
	}
	require.NoError(t, w.Client.Create(t.Context(), hr))
}

func (w *world) patch(t *testing.T, name, patch string) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(t, err)
	require.NoError(t, w.Client.Patch(t.Context(), &helmv2.HelmRelease{ObjectMeta: named(name)}, client.RawPatch(types.MergePatchType, data)))
}

// request sets requestedAt, and the other annotations named, to the token.
func (w *world) request(t *testing.T, name, token string, others ...string) {
	t.Helper()
	var annotations string
	for _, key := range append(others, "requestedAt") {
		annotations += fmt.Sprintf("reconcile.fluxcd.io/%s: %q, ", key, token)
	}
	w.patch(t, name, "metadata: {annotations: {"+annotations+"}}")
}

// await waits until the release has handled its request, and has this
// observedGeneration and exactly these conditions, in this order.
func (w *world) await(t *testing.T, name string, observed int64, want string) (hr *helmv2.HelmRelease) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		hr = &helmv2.HelmRelease{ObjectMeta: named(name)}
		require.NoError(c, w.Client.Get(t.Context(), client.ObjectKeyFromObject(hr), hr))
		assert.Equal(c, want, conditions(hr))
		assert.Equal(c, observed, hr.Status.ObservedGeneration)
		assert.Equal(c, hr.Annotations["reconcile.fluxcd.io/requestedAt"], hr.Status.LastHandledReconcileAt)
	}, 40*time.Second, 50*time.Millisecond)
	return hr
}

func conditions(hr *helmv2.HelmRelease) string {
	var words []string
	for _, c := range hr.Status.Conditions {
		words = append(words, fmt.Sprintf("%s=%s/%s", c.Type, c.Status, c.Reason))
	}
	return strings.Join(words, " ")
}
