//go:build e2e

package install

import (
	"regexp"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/e2e/upstream"
)

func TestHelmInstallsUpgradesAndLeavesNothing(t *testing.T) {
	c := newCluster(t)
	c.kubectl("apply", "-f", "manifests/base/namespace.yaml")
	helm := func(args ...string) func() {
		return c.begin("helm", append(args, "--namespace", plane.Namespace, "--wait", "--timeout=1m")...)
	}

	installed := helm("install", "fluxwave", "manifests/chart")
	c.route()
	c.start("webhook", "watcher")
	c.reportAvailable()
	installed()
	bundles := c.caBundles(t)
	require.Len(t, bundles, 1, "every entry has the same caBundle")
	var ca, caAfter corev1.Secret
	c.await(ours("fluxwave-webhook-ca"), &ca)
	leader := c.leader()

	// The webhook would repair a wiped caBundle, but that would make a generation.
	generations := c.configurationGenerations()
	stop := c.streamAdmissions()
	upgraded := helm("upgrade", "fluxwave", "manifests/chart", "--set", "watcher.quietPeriod=2s,networkPolicy.enabled=true")
	c.eventually(func(t *assert.CollectT) {
		var watcher appsv1.Deployment
		require.NoError(t, c.Client.Get(c.t.Context(), ours("fluxwave-watcher"), &watcher))
		assert.Contains(t, watcher.Spec.Template.Spec.Containers[0].Args, "--quiet-period=2s")
	})
	c.reportAvailable()
	upgraded()
	stop()
	assert.Equal(t, bundles, c.caBundles(t))
	assert.Equal(t, generations, c.configurationGenerations())
	c.await(ours("fluxwave-webhook-ca"), &caAfter)
	assert.Equal(t, ca.ResourceVersion, caAfter.ResourceVersion)
	assert.Equal(t, leader, c.leader())

	// An upgrade undoes a drain, with no restart.
	c.run(program, "drain")
	helm("upgrade", "fluxwave", "manifests/chart", "--reuse-values")()
	c.route()
	require.NoError(t, c.WaitForAdmission(t.Context()))
	require.Contains(t, c.traces(), "ClusterRoleBinding fluxwave-watcher")

	// The Secret that the webhook puts back must still be Helm's to delete.
	require.NoError(t, c.Client.Delete(t.Context(), &ca))
	c.await(ours("fluxwave-webhook-ca"), &caAfter)

	c.enable(shop)
	db, app := release("db", "0"), release("app", "1", "db")
	c.hold(db, app)
	require.Subset(t, c.traces(), []string{"Secret fluxwave-webhook-ca", "Lease fluxwave-watcher", "NetworkPolicy fluxwave-webhook"})
	c.freezeWithARecord()
	uninstalled := helm("uninstall", "fluxwave")
	assert.Contains(t, c.runDrainJob(), "gave back HelmRelease shop/app")
	uninstalled()
	c.assertGivenBack(db, app)
	c.assertNoControlIsLeft()
	assert.Empty(t, c.traces(), "with both processes still running")
}

func TestFluxInstallsItAsTheManualSays(t *testing.T) {
	c := newCluster(t)
	require.NoError(t, c.StartFlux(t.Context()))
	git, err := upstream.NewGit(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(git.Close)
	files, err := plane.ChartFiles()
	require.NoError(t, err)
	_, err = git.Commit(files)
	require.NoError(t, err)

	c.kubectl("create", "namespace", "flux-system")
	manifests := docBlock(t, "getting-started/install.md", "With Flux")
	c.applyYAML(regexp.MustCompile(`(?m)url: .*$`).ReplaceAllString(manifests, "url: "+git.Repository()))
	c.route()
	c.start("webhook", "watcher")
	c.reportAvailable()
	self := &helmv2.HelmRelease{}
	key := client.ObjectKey{Namespace: "flux-system", Name: "fluxwave"}
	c.eventually(func(t *assert.CollectT) {
		require.NoError(t, c.Client.Get(c.t.Context(), key, self))
		assert.True(t, apimeta.IsStatusConditionTrue(self.Status.Conditions, meta.ReadyCondition), "%v", self.Status.Conditions)
	})

	require.NoError(t, c.Client.Delete(t.Context(), self))
	c.runDrainJob()
	c.eventually(func(t *assert.CollectT) { assert.True(t, apierrors.IsNotFound(c.Client.Get(c.t.Context(), key, self))) })
	assert.Subset(t, []string{"GitRepository fluxwave", "HelmChart flux-system-fluxwave"}, c.traces())
}

func (c *cluster) configurationGenerations() (generations []int64) {
	for _, configuration := range configurations() {
		c.await(configurationKey, configuration)
		generations = append(generations, configuration.GetGeneration())
	}
	return generations
}

func (c *cluster) traces() []string {
	c.t.Helper()
	found, err := c.Traces(c.t.Context())
	require.NoError(c.t, err)
	return found
}
