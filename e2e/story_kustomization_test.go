//go:build e2e

package e2e

import (
	"net/http"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
)

func noWait(k *kustomizev1.Kustomization) *kustomizev1.Kustomization {
	k.Spec.Wait = false
	return k
}

// byName has a Kustomization check the release of its own name, in place of all that it applied.
func byName(k *kustomizev1.Kustomization) *kustomizev1.Kustomization {
	k.Spec.HealthChecks = []meta.NamespacedObjectKindReference{
		{APIVersion: helmv2.GroupVersion.String(), Kind: helmv2.HelmReleaseKind, Namespace: k.Namespace, Name: k.Name},
	}
	return noWait(k)
}

// plainFolders gives each name a folder with one ConfigMap.
func (s *story) plainFolders(value string, names ...string) files {
	content := files{}
	for _, name := range names {
		content[name+"/values.yaml"] = s.yaml(s.valuesMap(name+"-values", value))
	}
	return content
}

// unbuildable is a file that makes its folder fail to build.
var unbuildable = []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, name: b")

// awaitReason waits until Kustomizations give this reason for their present spec.
func (s *story) awaitReason(reason string, names ...string) {
	s.Helper()
	for _, name := range names {
		s.await(name+" says "+reason, func() bool {
			k := &kustomizev1.Kustomization{}
			if cluster.Client.Get(s.ctx, s.key(name), k) != nil {
				return false
			}
			ready := apimeta.FindStatusCondition(k.Status.Conditions, meta.ReadyCondition)
			return ready != nil && ready.Reason == reason && ready.ObservedGeneration == k.Generation
		})
	}
}

// asks counts fluxwave's requests to each Kustomization.
func (s *story) asks() map[string]int {
	s.Helper()
	counts := map[string]int{}
	for _, request := range s.requests("kustomizations") {
		if request.Response.Code == http.StatusOK {
			counts[request.Object.Name]++
		}
	}
	return counts
}

// letTheWatcherDecide waits for a release to be held and lifted. By then the
// watcher has done what it would do about all that came before.
func (s *story) letTheWatcherDecide(name string) {
	s.Helper()
	s.apply(s.release(name))
	s.awaitCurrent(name)
}
