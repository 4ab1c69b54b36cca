//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/cli/plan"
)

// One branch has each danger, and changes that only look like one.
func TestPlanCallsADangerJustWhatFluxDeletes(t *testing.T) {
	t.Parallel()
	s, elsewhere := newStory(t), newPlainStory(t)
	s.push("first", "1.0.0")
	s.push("second", "1.0.0")
	git := s.newGit("git", files{"README": []byte("Empty.\n")})
	level := func(name string) *kustomizev1.Kustomization { return noWait(git.kustomization(name)) }
	orphaning, renamed := level("orphaning"), level("renamed")
	orphaning.Spec.DeletionPolicy = kustomizev1.DeletionPolicyOrphan
	renamed.Spec.Path, renamed.Spec.Suspend = "old-name", true // So the old one is sure to be first.
	unpruned := level("unpruned")
	unpruned.Spec.Prune = false
	volume := &corev1.PersistentVolumeClaim{ObjectMeta: s.meta("data"), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}},
	}}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns + "-tools"}}
	tool := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "tool"}}
	base := files{
		"cluster/all.yaml": s.yaml(level("cluster"), level("apps"), level("removed"), level("old-name"), orphaning, unpruned, namespace),
		"apps/all.yaml": s.yaml(tool, volume, s.release("pruned"), s.release("protected", annotated(kustomizev1.GroupVersion.Group+"/prune", "disabled")),
			s.release("name"), s.release("default-name"), s.release("storage"), s.release("target"),
			s.release("chart", chart("first", "1.0.0"))),
		"unpruned/all.yaml": s.yaml(s.release("unpruned")),
		"removed/all.yaml":  s.yaml(s.release("with-owner")), "orphaning/all.yaml": s.yaml(s.release("orphan")), "old-name/all.yaml": s.yaml(s.release("moved")),
	}
	branch := files{
		"cluster/all.yaml": s.yaml(level("cluster"), level("apps"), renamed), "old-name/all.yaml": base["old-name/all.yaml"],
		"apps/all.yaml": s.yaml(tool,
			s.release("name", func(r *helmv2.HelmRelease) { r.Spec.ReleaseName = "another" }),
			s.release("default-name", value("new"), func(r *helmv2.HelmRelease) { r.Spec.ReleaseName = r.Name }),
			s.release("storage", func(r *helmv2.HelmRelease) { r.Spec.StorageNamespace = elsewhere.ns }),
			s.release("target", func(r *helmv2.HelmRelease) { r.Spec.TargetNamespace, r.Spec.ReleaseName = elsewhere.ns, r.Name }),
			s.release("chart", chart("second", "1.0.0"))),
	}
	lost, safe := []string{"pruned", "with-owner", "moved", "name", "storage", "target", "chart"}, []string{"protected", "orphan", "unpruned", "default-name"}

	var verdict plan.Plan
	out, _ := s.cliCommand("plan", "--repo", s.checkout(branch), "--path", "cluster", "--base", s.checkout(base), "--fail-on=danger", "-o", "json").run(1)
	require.NoError(t, json.Unmarshal([]byte(out), &verdict))
	var dangers []string
	for _, d := range verdict.Dangers {
		dangers = append(dangers, string(d.Reason)+" "+d.Name)
	}
	assert.ElementsMatch(t, []string{
		"Deleted pruned", "Deleted with-owner", "Deleted data", "Deleted " + namespace.Name, "Moved old-name",
		"Reinstall name", "Reinstall storage", "Reinstall target", "Reinstall chart",
	}, dangers)

	git.deliver(base)
	s.apply(level("cluster"))
	s.awaitRevision(1, slices.Concat(lost, safe)...)
	s.awaitApplied("", "apps", "removed", "orphaning", "unpruned", "old-name")
	git.deliver(branch)

	isGone := func(object client.Object) bool {
		err := cluster.Client.Get(s.ctx, client.ObjectKeyFromObject(object), object)
		return client.IgnoreNotFound(err) == nil && (err != nil || object.GetDeletionTimestamp() != nil)
	}
	uninstalls := func(r plane.Record) bool { return r.Status == "uninstalling" }
	for _, name := range lost {
		s.record(name, "is uninstalled", uninstalls)
	}
	s.await("the volume and the Namespace are deleted", func() bool { return isGone(volume) && isGone(namespace) })
	s.awaitRevision(2, "default-name")
	for _, k := range []*kustomizev1.Kustomization{orphaning, unpruned} {
		s.await("Kustomization "+k.Name+" is gone", func() bool {
			return cluster.Client.Get(s.ctx, s.key(k.Name), &kustomizev1.Kustomization{}) != nil
		})
	}
	for _, name := range safe {
		assert.False(t, isGone(s.named(name)) || slices.ContainsFunc(records.Of(s.key(name).String()), uninstalls), "%s stays", name)
	}
}
