//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/e2e/upstream"
	"github.com/fluxwave/fluxwave/internal/hold"
)

const (
	// longest bounds a wait for a condition. It is no measure of speed.
	longest = 2 * time.Minute
	tick    = 50 * time.Millisecond
)

// hour is every interval, so that nothing passes by polling.
var hour = metav1.Duration{Duration: time.Hour}

// story is one scenario's namespace. A HelmRepository of the same name serves the probe chart at 1.0.0.
// Stories can't share a name for it: a new index has source-controller reconcile the charts of each namesake in the cluster.
type story struct {
	*testing.T
	ctx     context.Context
	ns      string
	enabled bool
	charts  *upstream.ChartRepository
	// kustomizationLabels and releaseLabels go on each Kustomization and release that it makes.
	kustomizationLabels, releaseLabels map[string]string
}

var stories atomic.Int32

// newStory starts a story in an enabled namespace with these annotations, given as key, value, ….
func newStory(t *testing.T, annotations ...string) *story {
	return startStory(t, true, annotations...)
}

// newPlainStory starts a story that is left to Flux alone.
func newPlainStory(t *testing.T) *story { return startStory(t, false) }

func startStory(t *testing.T, enabled bool, annotations ...string) *story {
	words := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "")
	s := &story{T: t, ctx: t.Context(), ns: fmt.Sprintf("%.24s-%d", words, stories.Add(1)), enabled: enabled}
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns, Annotations: pairs(annotations)}}
	if enabled {
		ns.Labels = map[string]string{hold.KeyEnabled: "true"}
	}
	s.apply(ns)
	s.charts = upstream.NewChartRepository()
	t.Cleanup(s.charts.Close)
	t.Cleanup(s.end)
	s.push("probe", "1.0.0")
	repository := s.repository()
	repository.Finalizers = []string{sourcev1.SourceFinalizer} // Or Flux would add it, and then pause.
	s.apply(repository)
	s.awaitReady(repository)
	return s
}

func pairs(list []string) map[string]string {
	m := map[string]string{}
	for i := 0; i < len(list); i += 2 {
		m[list[i]] = list[i+1]
	}
	return m
}

// end shows how a failed story stood, and leaves nothing that would keep a controller busy.
func (s *story) end() {
	ctx := context.Background()
	if s.Failed() {
		out, _ := cluster.Command(ctx, plane.Tool("kubectl"), "get", "-n", s.ns,
			"helmreleases,helmcharts,kustomizations,events", "--ignore-not-found").CombinedOutput()
		s.Logf("%s", out)
	}
	// A control would refuse what the Kustomizations prune.
	ns := &corev1.Namespace{}
	if cluster.Client.Get(ctx, client.ObjectKey{Name: s.ns}, ns) == nil && ns.Labels[hold.KeyGuarded] != "" {
		require.NoError(s, cluster.Client.Patch(ctx, ns, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": null}}`))))
	}
	for _, kind := range []schema.GroupVersionKind{
		kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind), helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind),
		sourcev1.GroupVersion.WithKind(sourcev1.HelmChartKind), sourcev1.GroupVersion.WithKind(sourcev1.HelmRepositoryKind),
		sourcev1.GroupVersion.WithKind(sourcev1.GitRepositoryKind), sourcev1.GroupVersion.WithKind(sourcev1.OCIRepositoryKind),
		sourcev1.GroupVersion.WithKind(sourcev1.BucketKind),
	} {
		assert.NoError(s, cluster.Discard(ctx, kind, s.ns))
	}
}

func (s *story) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.ns, Name: name}
}

// key resolves "name" in the story's namespace, or "namespace/name".
func (s *story) key(name string) client.ObjectKey {
	if namespace, name, found := strings.Cut(name, "/"); found {
		return client.ObjectKey{Namespace: namespace, Name: name}
	}
	return client.ObjectKey{Namespace: s.ns, Name: name}
}

// apply does a server-side apply of each object, which fails on any conflict.
func (s *story) apply(objects ...client.Object) {
	s.Helper()
	for _, obj := range objects {
		_, err := cluster.Apply(s.ctx, obj)
		require.NoError(s, err)
	}
}

// applyEach applies releases one after the other. Flux alone gets the time to
// act on each, so that its wrong order doesn't depend on a race.
func (s *story) applyEach(releases ...*helmv2.HelmRelease) {
	s.Helper()
	for _, release := range releases {
		s.apply(release)
		if !s.enabled {
			s.awaitCurrent(release.Namespace + "/" + release.Name)
		}
	}
}

func (s *story) patch(obj client.Object, mergePatch string) {
	s.Helper()
	require.NoError(s, cluster.Client.Patch(s.ctx, obj, client.RawPatch(types.MergePatchType, []byte(mergePatch))))
}

// named is a release to patch or delete.
func (s *story) named(name string) *helmv2.HelmRelease {
	key := s.key(name)
	return &helmv2.HelmRelease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
}

func (s *story) get(name string) *helmv2.HelmRelease {
	s.Helper()
	release := &helmv2.HelmRelease{}
	require.NoError(s, cluster.Client.Get(s.ctx, s.key(name), release))
	return release
}

// written is a release's metadata, less what a write of its status changes. Flux
// may make one more pass after it looks done, so the resourceVersion won't do.
func (s *story) written(name string) metav1.ObjectMeta {
	s.Helper()
	m := s.get(name).ObjectMeta
	m.ResourceVersion = ""
	m.ManagedFields = slices.DeleteFunc(m.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" })
	return m
}

func (s *story) delete(name string) {
	s.Helper()
	require.NoError(s, cluster.Client.Delete(s.ctx, s.named(name)))
}

// request sets `requestedAt`, and any other keys, to one new token, which it returns.
func (s *story) request(obj client.Object, keys ...string) string {
	s.Helper()
	token, err := cluster.Reconcile(s.ctx, obj, keys...)
	require.NoError(s, err)
	return token
}

// reconcile has helm-controller make a pass over a release, and waits for its end.
func (s *story) reconcile(name string, keys ...string) {
	s.Helper()
	token := s.request(s.named(name), keys...)
	s.awaitRelease(name, "has handled the request", func(r *helmv2.HelmRelease) bool { return r.Status.LastHandledReconcileAt == token })
}

// setEnabled labels the namespace, and waits until the API server goes by it.
func (s *story) setEnabled(enabled bool) {
	s.Helper()
	s.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns}}, fmt.Sprintf(`{"metadata": {"labels": {%q: "%t"}}}`, hold.KeyEnabled, enabled))
	s.enabled = enabled
	s.await("the label counts", func() bool {
		_, err := cluster.Apply(s.ctx, s.release("label-probe", annotated(hold.KeyWave, "bad")), client.DryRunAll)
		return (err != nil) == enabled
	})
}

// tool runs kubectl or flux in the story's namespace, and returns all that it printed.
func (s *story) tool(stdin, name string, args ...string) (string, error) {
	cmd := cluster.Command(s.ctx, plane.Tool(name), append([]string{"--namespace", s.ns}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *story) mustRun(stdin, name string, args ...string) string {
	s.Helper()
	out, err := s.tool(stdin, name, args...)
	require.NoError(s, err, out)
	return out
}

// restart kills a process and starts it again, with whileDown run in between.
func (s *story) restart(process *plane.Process, whileDown func()) {
	s.Helper()
	needsLocalPlane(s.T)
	process.Kill()
	defer func() { require.NoError(s, process.Start(context.Background())) }()
	whileDown()
}

// reconfigure restarts a process with more arguments, until the story ends.
func (s *story) reconfigure(process *plane.Process, args ...string) {
	s.Helper()
	before := process.Args
	s.restart(process, func() { process.Args = slices.Concat(before, args) })
	s.Cleanup(func() { s.restart(process, func() { process.Args = before }) })
}

// relayWatcher puts a relay before the watcher, until the story ends.
func (s *story) relayWatcher() (relay *plane.Relay) {
	s.Helper()
	s.restart(cluster.Watcher, func() {
		var err error
		relay, err = plane.NewRelay(cluster.Watcher)
		require.NoError(s, err)
	})
	s.Cleanup(func() { s.restart(cluster.Watcher, relay.Close) })
	return relay
}
