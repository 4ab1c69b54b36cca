//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxwave/fluxwave/internal/cli/check"
	"github.com/fluxwave/fluxwave/internal/hold"
)

// checkDeployment stands for a controller. It has no replicas, since it is only to be read.
func (s *story) checkDeployment(name, tag string, args ...string) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{ObjectMeta: s.meta(name), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "manager", Image: name + ":" + tag, Args: args}}},
		},
	}}
}

func (s *story) checkLease(renewed time.Time) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: s.meta("fluxwave-watcher"), Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("pod-1"), LeaseDurationSeconds: new(int32(600)), RenewTime: &metav1.MicroTime{Time: renewed},
	}}
}

// bindFluxwavesRoles gives the chart's rights to the accounts of a fluxwave in the story's namespace.
func (s *story) bindFluxwavesRoles() {
	for role, account := range map[string]string{"fluxwave-watcher": "default", "fluxwave-webhook": "fluxwave-webhook"} {
		s.applyToCluster(&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: s.ns + "-" + role}, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: s.ns, Name: account}},
		})
	}
}

// checkHere runs the check on the story's namespace, and returns the results by "name status".
func (s *story) checkHere(code int, args ...string) map[string]string {
	s.Helper()
	out, _ := s.cliCommand(slices.Concat([]string{"check", "-o", "json", "-n", s.ns, "--flux-namespace", s.ns, "--fluxwave-namespace", s.ns}, args)...).run(code)
	var report check.Report
	require.NoError(s, json.Unmarshal([]byte(out), &report))
	results := map[string]string{}
	for _, r := range report.Checks {
		results[r.Name+" "+string(r.Status)] += r.Message + " " + r.Cure
	}
	return results
}

func TestCheckFindsFaultsAndTheirCuresMendThem(t *testing.T) {
	t.Parallel()
	s := newStory(t, hold.KeyWave, "first")
	s.apply(
		s.checkDeployment("helm-controller", "v1.4.5", "--no-cross-namespace-refs=true"),
		s.checkDeployment("kustomize-controller", "v1.7.3", "--concurrent=1"),
		s.checkDeployment("fluxwave-watcher", "dev", "watcher", "--leader-elect"),
		s.checkLease(time.Now().Add(-time.Hour)),
		s.release("app"),
		&kustomizev1.Kustomization{ObjectMeta: s.meta("apps"), Spec: kustomizev1.KustomizationSpec{
			Interval: hour, SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: "none"},
			HealthChecks: []meta.NamespacedObjectKindReference{{Kind: "HelmRelease", Name: "app"}},
		}})
	results := s.checkHere(1)
	for name, part := range map[string]string{
		"flux failed": "v1.4.5", "leader failed": "pod-1 has stopped renewing", "namespaces failed": `"first" is not valid`,
		"workers warning": "--concurrent=2", "cross-namespace-refs failed": "watcher.noCrossNamespaceRefs",
		"rights failed": "list or watch or patch kustomizations",
	} {
		assert.Contains(t, results[name], part, results)
	}

	s.apply(
		s.checkDeployment("helm-controller", "v1.6.2", "--no-cross-namespace-refs=true"),
		s.checkDeployment("kustomize-controller", "v1.9.6", "--concurrent=2"),
		s.checkDeployment("fluxwave-watcher", "dev", "watcher", "--leader-elect", "--no-cross-namespace-refs"),
		s.checkLease(time.Now()))
	s.bindFluxwavesRoles()
	s.mustRun("", "kubectl", "annotate", "namespace", s.ns, hold.KeyWave+"-")
	out, _ := s.cliCommand("check", "-n", s.ns, "--flux-namespace", s.ns, "--fluxwave-namespace", s.ns).run(0)
	lines := strings.Split(strings.TrimSpace(out), "\n")
	assert.GreaterOrEqual(t, len(lines), 9)
	for _, line := range lines {
		assert.Regexp(t, `^ok `, line)
	}
}

func TestCheckSaysWhoCanPassAControlAndWhatPages(t *testing.T) {
	t.Parallel()
	e, _ := newRefusedEstate(t)
	tenant := func(role string) string {
		return e.mustRun("", "flux", "create", "tenant", "dev", "--with-namespace", e.ns, "--cluster-role", role, "--export")
	}
	alert := monitoringFluxAlert(t)
	alert.SetNamespace(e.home.ns)
	paging := alert.DeepCopy()
	unstructured.RemoveNestedField(paging.Object, "spec", "exclusionList")
	e.apply(paging, &rbacv1.RoleBinding{
		ObjectMeta: e.meta("approvers"), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "fluxwave-approver"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "sre"}},
	})
	e.mustRun(tenant("cluster-admin"), "kubectl", "apply", "--server-side", "-f", "-")
	e.home.apply(e.home.checkDeployment("fluxwave-watcher", "dev", "watcher", "--leader-elect"), e.home.checkLease(time.Now()))
	e.home.bindFluxwavesRoles()
	results := e.checkHere(0, "--fluxwave-namespace", e.home.ns)
	assert.Contains(t, results["controls warning"], "ServiceAccount "+e.ns+"/dev may edit the Namespace", results)
	assert.NotContains(t, results["controls ok"], "guards")
	assert.Contains(t, results["alerts warning"], e.home.ns+"/"+alert.GetName(), results)

	e.apply(alert)
	e.mustRun("", "kubectl", "delete", "rolebinding", "dev-reconciler")
	e.mustRun(tenant("admin"), "kubectl", "apply", "--server-side", "-f", "-")
	results = e.checkHere(0, "--fluxwave-namespace", e.home.ns)
	assert.Contains(t, results["controls ok"], "guards the controls of "+e.ns, results)
	assert.Contains(t, results["controls ok"], "gives the verb approve to Group sre ", results)
	assert.Contains(t, results, "alerts ok")
}

func TestCheckReachesTheWebhookBeforeAnyNamespaceIsEnabled(t *testing.T) {
	t.Parallel()
	s := newPlainStory(t)
	results := s.checkHere(0)
	assert.Contains(t, results["webhook ok"], s.ns, results)
	assert.Contains(t, results["namespaces warning"], "kubectl label", results)
	assert.Empty(t, s.mustRun("", "kubectl", "get", "helmreleases", "-o", "name"), "a dry run stores nothing")
}

func TestCheckSaysWhatATenantMayNotRead(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	results := s.checkHere(0, s.asTenant("list"))
	assert.Contains(t, results, "kubernetes ok")
	for _, name := range []string{"flux", "webhook", "certificate", "leader", "rights", "namespaces", "workers", "cross-namespace-refs"} {
		assert.Contains(t, results[name+" unknown"], "couldn't check: you may not", results)
	}
	assert.Contains(t, s.checkHere(0, s.asTenant("list", "create")), "webhook ok")
}

func checkFindsTheWebhookDown(t *testing.T, whileDown outage) {
	s := newStory(t)
	whileDown(func() {
		assert.Contains(t, s.checkHere(1)["webhook failed"], "the API server can't reach it")
	})
}
