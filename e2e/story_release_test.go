//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/internal/hold"
)

// values are the probe chart's. Its values.yaml says what each does.
type values struct {
	Value    string                       `json:"value,omitempty"`
	Broken   bool                         `json:"broken,omitempty"`
	Requires string                       `json:"requires,omitempty"`
	Random   bool                         `json:"random,omitempty"`
	Workload bool                         `json:"workload,omitempty"`
	Test     string                       `json:"test,omitempty"`
	Objects  []*unstructured.Unstructured `json:"objects,omitempty"`
}

type option func(*helmv2.HelmRelease)

// release returns a release of the probe chart at 1.0.0.
func (s *story) release(name string, options ...option) *helmv2.HelmRelease {
	release := &helmv2.HelmRelease{ObjectMeta: s.meta(name), Spec: helmv2.HelmReleaseSpec{
		Interval: hour,
		Chart: &helmv2.HelmChartTemplate{Spec: helmv2.HelmChartTemplateSpec{
			Chart: "probe", Version: "1.0.0",
			SourceRef: helmv2.CrossNamespaceObjectReference{Kind: sourcev1.HelmRepositoryKind, Name: s.ns},
		}},
	}}
	release.Labels = maps.Clone(s.releaseLabels)
	for _, option := range options {
		option(release)
	}
	return release
}

// waves returns releases w0, w1, … in the waves that their names say, the last first.
func (s *story) waves(count int, options ...option) []*helmv2.HelmRelease {
	var releases []*helmv2.HelmRelease
	for n, name := range slices.Backward(waveNames(count)) {
		releases = append(releases, s.release(name, append([]option{wave(n)}, options...)...))
	}
	return releases
}

func waveNames(count int) []string {
	names := make([]string, count)
	for n := range names {
		names[n] = fmt.Sprintf("w%d", n)
	}
	return names
}

func wave(n int) option { return annotated(hold.KeyWave, strconv.Itoa(n)) }

func annotated(key, value string) option {
	return func(r *helmv2.HelmRelease) { metav1.SetMetaDataAnnotation(&r.ObjectMeta, key, value) }
}

func optedOut(r *helmv2.HelmRelease) {
	metav1.SetMetaDataLabel(&r.ObjectMeta, hold.KeyEnabled, "false")
}

func with(v values) option {
	return func(r *helmv2.HelmRelease) {
		raw, err := json.Marshal(v)
		if err != nil {
			panic(err)
		}
		r.Spec.Values = &apiextensionsv1.JSON{Raw: raw}
	}
}

func value(v string) option { return with(values{Value: v}) }

// dependsOn takes "name" or "namespace/name".
func dependsOn(name string) option {
	return func(r *helmv2.HelmRelease) {
		key := (&story{}).key(name)
		r.Spec.DependsOn = append(r.Spec.DependsOn, helmv2.DependencyReference{Namespace: key.Namespace, Name: key.Name})
	}
}

func chart(name, version string) option {
	return func(r *helmv2.HelmRelease) { r.Spec.Chart.Spec.Chart, r.Spec.Chart.Spec.Version = name, version }
}

func from(kind, name string) option {
	return func(r *helmv2.HelmRelease) {
		key := (&story{}).key(name)
		r.Spec.Chart.Spec.SourceRef = helmv2.CrossNamespaceObjectReference{Kind: kind, Namespace: key.Namespace, Name: key.Name}
	}
}

func chartRef(kind, name string) option {
	return func(r *helmv2.HelmRelease) {
		r.Spec.Chart, r.Spec.ChartRef = nil, &helmv2.CrossNamespaceSourceReference{Kind: kind, Name: name}
	}
}

func valuesFrom(kind, name string) option {
	return func(r *helmv2.HelmRelease) {
		r.Spec.ValuesFrom = append(r.Spec.ValuesFrom, helmv2.ValuesReference{Kind: kind, Name: name})
	}
}

func disableWait(r *helmv2.HelmRelease) {
	r.Spec.Install, r.Spec.Upgrade = &helmv2.Install{DisableWait: true}, &helmv2.Upgrade{DisableWait: true}
}

func (s *story) manifest(obj client.Object) *unstructured.Unstructured {
	s.Helper()
	manifest, err := cluster.Manifest(obj)
	require.NoError(s, err)
	return manifest
}

// yaml returns the objects as their author would keep them in a file.
func (s *story) yaml(objects ...client.Object) []byte {
	s.Helper()
	stream, err := cluster.YAML(objects...)
	require.NoError(s, err)
	return stream
}
