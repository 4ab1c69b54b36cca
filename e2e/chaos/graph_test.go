//go:build e2e

package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/upstream"
	"github.com/fluxwave/fluxwave/internal/hold"
)

const releasesPerGraph = 7

var (
	hour   = metav1.Duration{Duration: time.Hour}
	second = metav1.Duration{Duration: time.Second}
	// folders has the folder of each Kustomization.
	folders = []string{"one", "two"}
)

// These folders have the Namespace, and what belongs to releases elsewhere. The last is no folder, but the umbrella's values.
const (
	namespaceFolder = "namespace"
	variablesFolder = "variables"
	valuesFolder    = "values"
	sourcesFolder   = "sources"
	umbrella        = "umbrella"
)

// input is one of the three things that a change can change.
type input int

const (
	spec input = iota
	values
	chart
)

func (i input) String() string { return [...]string{"spec", "values", "chart"}[i] }

// inputs counts the changes to each input. The counts are what is deployed, so
// Helm's record says which changes an action has.
type inputs [3]int

type release struct {
	name string
	wave int
	// folder is where it lies in Git, or "" if it is applied directly.
	folder string
	// apart is true if its values and its pinned HelmChart come by Kustomizations of their own.
	apart bool
	// secret is true if its values are in a Secret, and not in a ConfigMap.
	secret bool
	// substituted is true if the count in its spec is a variable, which another Kustomization applies.
	substituted bool
	// check is how its Kustomization checks its health, if the order is written on those.
	check healthCheck
	// broken is true while its spec makes Helm fail.
	broken       bool
	dependsOn    *release
	predecessors []*release
	inputs       inputs
}

// graph is a group of releases, with its chart repository and its Git repository.
type graph struct {
	*cluster
	namespace string
	random    *rand.Rand
	// byKustomization is true if a release's dependency is written on its Kustomization.
	byKustomization bool
	// controlled is true if its Namespace has the controls.
	controlled bool
	// byHand is true if kubectl sets the keys on its Namespace, which Git has without them.
	byHand    bool
	approvals []approval
	freezes   []closing
	// releases has predecessors first.
	releases []*release
	changes  []change
	charts   *upstream.ChartRepository
	git      *upstream.Git
}

// newGraph draws a graph whose order is written on its releases, or else on a Kustomization for each.
func (c *cluster) newGraph(namespace string, random *rand.Rand, byKustomization bool) (*graph, error) {
	g := &graph{cluster: c, namespace: namespace, random: random, byKustomization: byKustomization}
	g.draw()
	dir, err := os.MkdirTemp(c.Dir, "git")
	if err != nil {
		return nil, err
	}
	if g.git, err = upstream.NewGit(dir); err != nil {
		return nil, err
	}
	g.charts = upstream.NewChartRepository()
	return g, nil
}

// draw has releases in waves be applied directly, from Git with an umbrella, or some of each.
func (g *graph) draw() {
	inGit := append([]string{umbrella}, folders...)
	owners := [][]string{{""}, inGit, append([]string{""}, inGit...)}[g.random.IntN(3)]
	// Flux applies by name, which must say nothing of the order.
	for i, n := range g.random.Perm(releasesPerGraph) {
		r := &release{name: fmt.Sprintf("r%d", n), folder: owners[g.random.IntN(len(owners))]}
		switch {
		case g.byKustomization:
			if r.folder, r.check = r.name, healthChecks[n%len(healthChecks)]; i > 0 {
				r.dependsOn = g.releases[g.random.IntN(i)]
			}
		case i > 0:
			r.wave = g.releases[i-1].wave + g.random.IntN(2)
			if g.random.IntN(2) == 0 {
				r.dependsOn = g.releases[g.random.IntN(i)]
			}
		}
		r.apart = r.folder != "" && g.random.IntN(3) == 0
		r.secret = g.random.IntN(3) == 0
		r.substituted = r.folder != "" && r.folder != umbrella && g.random.IntN(3) == 0
		for _, earlier := range g.releases {
			if earlier.wave < r.wave || earlier == r.dependsOn || r.dependsOn != nil && slices.Contains(r.dependsOn.predecessors, earlier) {
				r.predecessors = append(r.predecessors, earlier)
			}
		}
		g.releases = append(g.releases, r)
	}
}

func (g *graph) close() {
	g.charts.Close()
	g.git.Close()
}

func (g *graph) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: g.namespace, Name: name}
}

func (g *graph) helmRelease(r *release) *helmv2.HelmRelease {
	count := strconv.Itoa(r.inputs[spec])
	if r.substituted {
		count = `"${` + r.name + `}"`
	}
	hr := &helmv2.HelmRelease{ObjectMeta: g.meta(r.name), Spec: helmv2.HelmReleaseSpec{
		Interval: hour, MaxHistory: new(1000),
		Values:     &apiextensionsv1.JSON{Raw: fmt.Appendf(nil, `{"spec": %s, "workload": %t, "broken": %t}`, count, r.check == namesDeployment, r.broken)},
		ValuesFrom: []helmv2.ValuesReference{{Kind: r.valuesKind(), Name: r.name + "-values"}},
		Chart: &helmv2.HelmChartTemplate{Spec: helmv2.HelmChartTemplateSpec{
			Chart: r.name, Version: "1.x", SourceRef: helmv2.CrossNamespaceObjectReference{Kind: sourcev1.HelmRepositoryKind, Name: g.namespace},
		}},
		// An action that a fault cuts short has failed, and by default stays so.
		Install: &helmv2.Install{Strategy: &helmv2.InstallStrategy{Name: "RetryOnFailure", RetryInterval: &second}},
		Upgrade: &helmv2.Upgrade{Strategy: &helmv2.UpgradeStrategy{Name: "RetryOnFailure", RetryInterval: &second}},
	}}
	if r.apart {
		hr.Spec.Chart, hr.Spec.ChartRef = nil, &helmv2.CrossNamespaceSourceReference{Kind: sourcev1.HelmChartKind, Name: r.name}
	}
	if r.broken {
		// With retries it would fail every second.
		hr.Spec.Install.Strategy, hr.Spec.Upgrade.Strategy = &helmv2.InstallStrategy{Name: "RemediateOnFailure"}, &helmv2.UpgradeStrategy{Name: "RemediateOnFailure"}
	}
	if r.check == namesDeployment {
		hr.Spec.Install.DisableWait, hr.Spec.Upgrade.DisableWait = true, true
	}
	if g.byKustomization {
		return hr
	}
	hr.Annotations = map[string]string{hold.KeyWave: strconv.Itoa(r.wave)}
	if r.dependsOn != nil {
		hr.Spec.DependsOn = []helmv2.DependencyReference{{Name: r.dependsOn.name}}
	}
	return hr
}

// umbrellaRelease renders the releases that lie in it, and doesn't wait for them.
func (g *graph) umbrellaRelease() (*helmv2.HelmRelease, error) {
	var content struct {
		Objects []*unstructured.Unstructured `json:"objects"`
	}
	for _, r := range g.releases {
		if r.folder == umbrella {
			manifest, err := g.Manifest(g.helmRelease(r))
			if err != nil {
				return nil, err
			}
			content.Objects = append(content.Objects, manifest)
		}
	}
	raw, err := json.Marshal(content)
	hr := g.helmRelease(&release{name: umbrella})
	hr.Annotations, hr.Spec.ValuesFrom, hr.Spec.Values.Raw, hr.Spec.Chart.Spec.Version = nil, nil, raw, "1.0.0"
	hr.Spec.Install.DisableWait, hr.Spec.Upgrade.DisableWait = true, true
	return hr, err
}

func (r *release) version() string { return fmt.Sprintf("1.%d.0", r.inputs[chart]) }

func (g *graph) helmChart(r *release) *sourcev1.HelmChart {
	return &sourcev1.HelmChart{ObjectMeta: g.meta(r.name), Spec: sourcev1.HelmChartSpec{
		Chart: r.name, Version: r.version(), Interval: hour,
		SourceRef: sourcev1.LocalHelmChartSourceReference{Kind: sourcev1.HelmRepositoryKind, Name: g.namespace},
	}}
}

func (r *release) valuesKind() string {
	if r.secret {
		return "Secret"
	}
	return "ConfigMap"
}

func (g *graph) valuesObject(r *release) client.Object {
	name, content := g.meta(r.name+"-values"), fmt.Sprint("values: ", r.inputs[values])
	if r.secret {
		return &corev1.Secret{ObjectMeta: name, Data: map[string][]byte{"values.yaml": []byte(content)}}
	}
	return &corev1.ConfigMap{ObjectMeta: name, Data: map[string]string{"values.yaml": content}}
}

// variables has the count in the spec of each release that takes it from there.
func (g *graph) variables() *corev1.ConfigMap {
	variables := &corev1.ConfigMap{ObjectMeta: g.meta(variablesFolder), Data: map[string]string{}}
	for _, r := range g.releases {
		if r.substituted {
			variables.Data[r.name] = strconv.Itoa(r.inputs[spec])
		}
	}
	return variables
}

func (g *graph) helmRepository() *sourcev1.HelmRepository {
	return &sourcev1.HelmRepository{ObjectMeta: g.meta(g.namespace), Spec: sourcev1.HelmRepositorySpec{URL: g.charts.URL, Interval: hour}}
}

func (g *graph) gitRepository() *sourcev1.GitRepository {
	return &sourcev1.GitRepository{ObjectMeta: g.meta("git"), Spec: sourcev1.GitRepositorySpec{
		URL: g.git.Repository(), Interval: hour, Reference: &sourcev1.GitRepositoryRef{Branch: "main"},
	}}
}

func (g *graph) kustomization(folder string) *kustomizev1.Kustomization {
	k := &kustomizev1.Kustomization{ObjectMeta: g.meta(folder), Spec: kustomizev1.KustomizationSpec{
		Interval: hour, RetryInterval: &second, Path: folder, Prune: true,
		SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: "git"},
	}}
	if slices.ContainsFunc(g.releases, func(r *release) bool { return r.substituted && r.folder == folder }) {
		k.Spec.PostBuild = &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "ConfigMap", Name: variablesFolder}}}
	}
	return k
}

func (g *graph) kustomizations() (all []*kustomizev1.Kustomization) {
	all = append(all, g.kustomization(namespaceFolder), g.kustomization(variablesFolder), g.kustomization(valuesFolder), g.kustomization(sourcesFolder))
	if !g.byKustomization {
		return append(all, g.kustomization(folders[0]), g.kustomization(folders[1]))
	}
	for _, r := range g.releases {
		k := g.kustomization(r.folder)
		k.Spec.Timeout = &metav1.Duration{Duration: time.Minute}
		r.check.setOn(k)
		if r.dependsOn != nil {
			k.Spec.DependsOn = []kustomizev1.DependencyReference{{Name: r.dependsOn.folder}}
		}
		all = append(all, k)
	}
	return all
}
