//go:build e2e

package install

import (
	"fmt"
	"os"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

// There is no kubelet. What follows plays it, with the arguments and the
// ServiceAccounts that the stored workloads name.

type pod struct {
	*plane.Process
	// addr is where a webhook listens.
	addr string
}

func (p *pod) log() string {
	log, _ := os.ReadFile(p.LogPath)
	return string(log)
}

func ours(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: plane.Namespace, Name: name}
}

// await reads an object once it exists.
func (c *cluster) await(key client.ObjectKey, object client.Object) {
	c.t.Helper()
	c.eventually(func(t *assert.CollectT) { assert.NoError(t, c.Client.Get(c.t.Context(), key, object)) })
}

// admit has the API server check a pod, against Pod Security among the rest,
// and returns its kubeconfig.
func (c *cluster) admit(template corev1.PodTemplateSpec) string {
	c.t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: plane.Namespace, Name: "pod"}, Spec: template.Spec}
	c.eventually(func(t *assert.CollectT) { assert.NoError(t, c.Client.Create(c.t.Context(), pod, client.DryRunAll)) })
	kubeconfig, err := c.KubeconfigFor(serviceAccount(template.Spec.ServiceAccountName))
	require.NoError(c.t, err)
	return kubeconfig
}

func serviceAccount(name string) string {
	return "system:serviceaccount:" + plane.Namespace + ":" + name
}

// launch starts a replica of "webhook" or "watcher".
func (c *cluster) launch(component string, args ...string) *pod {
	c.t.Helper()
	var deployment appsv1.Deployment
	c.await(ours("fluxwave-"+component), &deployment)
	template := deployment.Spec.Template
	p := &pod{Process: c.NewProcess(fmt.Sprintf("%s-%s-%d", c.t.Name(), component, c.pods), program, c.admit(template))}
	p.Args = append(p.Args, template.Spec.Containers[0].Args...)
	p.Args = append(p.Args, "--metrics-bind-address="+p.MetricsAddr, "--health-probe-bind-address="+p.HealthAddr)
	if component == "webhook" {
		p.addr = plane.FreeAddr()
		p.Args = append(p.Args, "--webhook-bind-address="+p.addr)
	}
	p.Args = append(p.Args, args...)
	c.pods++
	require.NoError(c.t, p.Launch())
	return p
}

// ready waits for each pod's readiness, and then lets the Service use it.
func (c *cluster) ready(pods ...*pod) {
	c.t.Helper()
	for _, p := range pods {
		require.NoError(c.t, p.WaitReady(c.t.Context()))
		if p.addr != "" {
			c.service.add(p.addr)
		}
	}
}

// start launches a replica of each component, and waits until admission works.
func (c *cluster) start(components ...string) (pods []*pod) {
	c.t.Helper()
	for _, component := range components {
		pods = append(pods, c.launch(component))
	}
	c.ready(pods...)
	require.NoError(c.t, c.WaitForAdmission(c.t.Context()))
	return pods
}

func (c *cluster) isReady(p *pod) bool {
	_, err := plane.Get(c.t.Context(), "http://"+p.HealthAddr+"/readyz")
	return err == nil
}

// evict ends a pod as Kubernetes does: the signal comes before the Service lets go.
func (c *cluster) evict(p *pod) {
	c.t.Helper()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		p.Terminate()
	}()
	defer func() { <-ended }()
	c.eventually(func(t *assert.CollectT) { assert.False(t, c.isReady(p)) })
	c.service.remove(p.addr)
}

func (c *cluster) reportAvailable() {
	c.t.Helper()
	for _, name := range []string{"fluxwave-webhook", "fluxwave-watcher"} {
		var d appsv1.Deployment
		c.await(ours(name), &d)
		before, n := client.MergeFrom(d.DeepCopy()), *d.Spec.Replicas
		d.Status = appsv1.DeploymentStatus{
			ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
			Conditions: []appsv1.DeploymentCondition{
				{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
				{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
			},
		}
		require.NoError(c.t, c.Client.Status().Patch(c.t.Context(), &d, before))
	}
}

// runDrainJob runs the hook's Job once it exists, and returns what it printed.
func (c *cluster) runDrainJob() string {
	c.t.Helper()
	var job batchv1.Job
	c.await(ours("fluxwave-drain"), &job)
	out := c.run(program, append(job.Spec.Template.Spec.Containers[0].Args, "--kubeconfig="+c.admit(job.Spec.Template))...)
	before, now := client.MergeFrom(job.DeepCopy()), metav1.Now()
	job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue},
		{Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	require.NoError(c.t, c.Client.Status().Patch(c.t.Context(), &job, before))
	return out
}

// gauge returns the value of a metric with no labels.
func (c *cluster) gauge(t require.TestingT, p *pod, name string) float64 {
	families, err := p.Metrics(c.t.Context())
	require.NoError(t, err)
	require.Contains(t, families, name)
	return families[name].GetMetric()[0].GetGauge().GetValue()
}
