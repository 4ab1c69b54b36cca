//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
)

// monitoringChart is the chart, rendered with all of `monitoring` on.
type monitoringChart struct {
	// objects are the PodMonitor, the PrometheusRule and the dashboard's ConfigMap.
	objects     []*unstructured.Unstructured
	deployments []appsv1.Deployment
	selector    metav1.LabelSelector
	endpoint    monitoringEndpoint
	rules       json.RawMessage
	panels      []monitoringPanel
}

type monitoringEndpoint struct {
	Port        string
	Interval    string
	Relabelings []struct {
		SourceLabels             []string
		TargetLabel, Replacement string
	}
}

type monitoringPanel struct {
	Type, Title string
	Targets     []monitoringQuery
}

type monitoringQuery struct {
	Expr    string
	Instant bool
}

func renderMonitoring(t *testing.T, set ...string) (chart monitoringChart) {
	t.Helper()
	objects, err := plane.RenderChart(append(set,
		"monitoring.podMonitor.enabled=true", "monitoring.rules.enabled=true", "monitoring.dashboard.enabled=true")...)
	require.NoError(t, err)
	for _, obj := range objects {
		switch obj.GetKind() + "/" + obj.GetName() {
		case "Deployment/fluxwave-webhook", "Deployment/fluxwave-watcher":
			chart.deployments = append(chart.deployments, monitoringObject[appsv1.Deployment](t, obj))
			continue
		case "PodMonitor/fluxwave":
			spec := monitoringObject[struct {
				Spec struct {
					Selector            metav1.LabelSelector
					PodMetricsEndpoints []monitoringEndpoint
				}
			}](t, obj).Spec
			require.Len(t, spec.PodMetricsEndpoints, 1)
			chart.selector, chart.endpoint = spec.Selector, spec.PodMetricsEndpoints[0]
		case "PrometheusRule/fluxwave":
			chart.rules = monitoringObject[struct{ Spec json.RawMessage }](t, obj).Spec
		case "ConfigMap/fluxwave-dashboard":
			var dashboard struct{ Panels []monitoringPanel }
			require.NoError(t, json.Unmarshal([]byte(monitoringObject[corev1.ConfigMap](t, obj).Data["fluxwave.json"]), &dashboard))
			chart.panels = slices.DeleteFunc(dashboard.Panels, func(p monitoringPanel) bool { return p.Type == "row" })
		default:
			continue
		}
		chart.objects = append(chart.objects, obj)
	}
	require.Len(t, chart.objects, 3)
	require.Len(t, chart.deployments, 2)
	require.NotEmpty(t, chart.panels)
	return chart
}

func monitoringObject[T any](t *testing.T, obj *unstructured.Unstructured) (typed T) {
	t.Helper()
	raw, err := obj.MarshalJSON()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(raw, &typed))
	return typed
}

func readMonitoringObjects(t *testing.T, path ...string) []*unstructured.Unstructured {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	objects, err := plane.Decode(content)
	require.NoError(t, err)
	return objects
}

// monitoringFluxAlert is the Alert that the docs quote.
func monitoringFluxAlert(t *testing.T) *unstructured.Unstructured {
	return readMonitoringObjects(t, plane.Root(), "manifests", "alerts", "flux-alert.yaml")[0]
}

func TestMonitoringObjectsFitTheirTypesAndThePods(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newPlainStory(t)
	chart := renderMonitoring(t, "monitoring.podMonitor.interval=15s",
		"monitoring.podMonitor.labels.team=ops", "monitoring.rules.labels.team=ops", "monitoring.dashboard.labels.team=ops")

	assert.Equal(t, "15s", chart.endpoint.Interval)
	selector, err := metav1.LabelSelectorAsSelector(&chart.selector)
	require.NoError(t, err)
	for _, deployment := range chart.deployments {
		pod := deployment.Spec.Template
		assert.True(t, selector.Matches(labels.Set(pod.Labels)), "the PodMonitor selects %s", deployment.Name)
		assert.Contains(t, pod.Spec.Containers[0].Ports, corev1.ContainerPort{Name: chart.endpoint.Port, ContainerPort: 8080})
	}
	for _, obj := range chart.objects {
		assert.Equal(t, "ops", obj.GetLabels()["team"], obj.GetKind())
	}

	alert := monitoringFluxAlert(t)
	alert.SetNamespace(s.ns)
	operatorTypes := map[string]runtime.Object{"PodMonitor": &monitoringv1.PodMonitor{}, "PrometheusRule": &monitoringv1.PrometheusRule{}}
	for _, obj := range append(chart.objects, alert) {
		if typed, ok := operatorTypes[obj.GetKind()]; ok {
			assert.Equal(t, monitoringv1.SchemeGroupVersion.String(), obj.GetAPIVersion())
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(obj.Object, typed, true), obj.GetKind())
			continue
		}
		_, err := cluster.Apply(s.ctx, obj, client.DryRunAll) // An apply refuses unknown fields.
		assert.NoError(t, err, obj.GetKind())
	}
}

func TestMonitoringRulesPassPromtool(t *testing.T) { withoutFluxwave(t, rulesPassPromtool) }

func rulesPassPromtool(t *testing.T) {
	for _, args := range [][]string{
		{"check", "rules", "--lint-fatal", "../chart/files/rules.yaml", "not-ready.yaml"},
		{"test", "rules", "rules_test.yaml", "not-ready_test.yaml"},
	} {
		cmd := exec.CommandContext(t.Context(), plane.Tool("promtool"), args...)
		cmd.Dir = filepath.Join(plane.Root(), "manifests", "alerts")
		out, err := cmd.CombinedOutput()
		assert.NoError(t, err, "%s", out)
	}
}
