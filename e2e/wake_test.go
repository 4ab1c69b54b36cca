//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxwave/fluxwave/internal/hold"
)

func TestAChainOfKustomizationsIsWokenOnceAndThenLeftAlone(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	git := s.newGit("git", s.plainFolders("old", "a", "b", "c"))
	revision := git.deliver(files{"root/apps.yaml": s.yaml(
		noWait(git.kustomization("a", "gate")), noWait(git.kustomization("b", "a")), noWait(git.kustomization("c", "b")))})
	s.awaitApplied(revision)
	s.apply(noWait(git.kustomization("root")))
	s.awaitReason(meta.DependencyNotReadyReason, "a", "b", "c")
	assert.Empty(t, s.asks())

	revision = git.deliver(s.plainFolders("old", "gate"))
	s.awaitApplied(revision, "root")
	s.apply(noWait(git.kustomization("gate")))
	s.awaitApplied(revision, "a", "b", "c")
	assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1}, s.asks())

	before, after := &kustomizev1.Kustomization{}, &kustomizev1.Kustomization{}
	require.NoError(t, cluster.Client.Get(s.ctx, s.key("b"), before))
	s.mustRun("", "flux", "reconcile", "kustomization", "root")
	require.NoError(t, cluster.Client.Get(s.ctx, s.key("b"), after))
	assert.Contains(t, before.Annotations, meta.ReconcileRequestAnnotation)
	assert.Equal(t, before.ResourceVersion, after.ResourceVersion, "kustomize-controller saw drift")

	git.deliver(files{"gate/values.yaml": unbuildable})
	s.awaitReason(meta.BuildFailedReason, "gate")
	s.awaitReason(meta.DependencyNotReadyReason, "a", "b", "c")
	s.letTheWatcherDecide("probe")
	assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1}, s.asks())
}

func TestManifestsThatNeedAReleasesCRDAreTriedAgain(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	group := s.ns + ".example.com"
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "widgets." + group}, Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "widgets", Kind: "Widget"},
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{
			OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"},
		}}},
	}}
	content := s.folders(s.release("operator", dependsOn("gate"), with(values{Objects: []*unstructured.Unstructured{s.manifest(crd)}})))
	for _, name := range []string{"config", "never"} {
		content[name+"/widget.yaml"] = fmt.Appendf(nil, "{apiVersion: %s/v1, kind: Widget, metadata: {namespace: %s, name: %s}}", group, s.ns, name)
	}
	git := s.newGit("git", content)
	s.apply(noWait(git.kustomization("operator")))
	s.awaitApplied("", "operator")
	never := noWait(git.kustomization("never", "operator"))
	never.Annotations = map[string]string{hold.KeyRetry: "never"}
	s.apply(noWait(git.kustomization("config", "operator")), never)
	s.awaitReason(meta.ReconciliationFailedReason, "config", "never")

	s.apply(s.release("gate"))
	s.awaitApplied("", "config")
	assert.NotContains(t, s.asks(), "never")
}

func TestAKustomizationIsWokenByItsReadyExpr(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	content := s.plainFolders("", "sound", "lenient", "strict")
	content["broken/values.yaml"] = unbuildable
	git := s.newGit("git", content)
	dependencies := map[string]*kustomizev1.Kustomization{"lenient": git.kustomization("broken"), "strict": git.kustomization("sound")}
	for name, dep := range dependencies {
		dep.Labels = map[string]string{"go": "no"}
		k := noWait(git.kustomization(name, dep.Name))
		k.Spec.DependsOn[0].ReadyExpr = "dep.metadata.labels.go == 'yes'"
		s.apply(k, noWait(dep))
	}
	s.awaitApplied("", "sound")
	s.awaitReason(meta.BuildFailedReason, "broken")
	s.awaitReason(meta.DependencyNotReadyReason, "lenient", "strict")
	s.letTheWatcherDecide("probe")
	assert.Empty(t, s.asks())

	for _, dep := range dependencies {
		s.patch(dep, `{"metadata": {"labels": {"go": "yes"}}}`)
	}
	s.awaitApplied("", "lenient", "strict")
	assert.Equal(t, map[string]int{"lenient": 1, "strict": 1}, s.asks())
}

// awaitWoken leaves Kustomizations polling for a dependency, brings that, and returns those that fluxwave asked.
func (s *story) awaitWoken() []string {
	git := s.newGit("git", s.plainFolders("", "first", "managed", "opted-out"))
	optedOut := noWait(git.kustomization("opted-out", "first"))
	optedOut.Labels = map[string]string{hold.KeyEnabled: "false"}
	s.apply(noWait(git.kustomization("managed", "first")), optedOut)
	s.awaitReason(meta.DependencyNotReadyReason, "managed", "opted-out")
	s.apply(noWait(git.kustomization("first")))
	s.awaitApplied("", "first")
	s.letTheWatcherDecide("probe")
	return slices.Sorted(maps.Keys(s.asks()))
}

func TestAKustomizationCanOptOut(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"managed"}, newStory(t).awaitWoken())
}
