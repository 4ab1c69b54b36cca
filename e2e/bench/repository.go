package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/e2e/upstream"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// fluxSystem has the GitRepository and the root Kustomization, and is not enabled.
const fluxSystem = "flux-system"

// repository is a layout in Git, with its charts in a registry.
type repository struct {
	*trial
	*plane.Plane
	git      *upstream.Git
	registry *upstream.Registry
	ready    *readiness[model.Kustomization]
	// chart is how each app names its chart, and values what it sets.
	chart  sourcev1.OCIRepositoryRef
	values map[*app]string
}

// newRepository leaves a root Kustomization that has nothing to apply yet.
func newRepository(ctx context.Context, t *trial, p *plane.Plane) (r *repository, err error) {
	r = &repository{trial: t, Plane: p, registry: upstream.NewRegistry(), values: map[*app]string{}}
	dir, err := os.MkdirTemp(p.Dir, "git")
	if err != nil {
		return nil, err
	}
	if r.git, err = upstream.NewGit(dir); err != nil {
		return nil, err
	}
	if _, err := r.git.Commit(map[string][]byte{"cluster/README": []byte("The Kustomizations go here.\n")}); err != nil {
		return nil, err
	}
	objects := []client.Object{namespace(fluxSystem, false)}
	for _, a := range t.apps {
		objects = append(objects, namespace(a.namespace, t.fluxwave))
	}
	for _, obj := range append(objects, r.gitRepository(), fromGit(fluxSystem, "cluster", "cluster")) {
		if _, err := p.Apply(ctx, obj); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *repository) close() {
	r.git.Close()
	r.registry.Close()
}

func (r *repository) gitRepository() *sourcev1.GitRepository {
	return &sourcev1.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: fluxSystem, Name: "git"}, Spec: sourcev1.GitRepositorySpec{
		URL: r.git.Repository(), Interval: hour, Reference: &sourcev1.GitRepositoryRef{Branch: "main"},
	}}
}

func fromGit(namespace, name, path string) *kustomizev1.Kustomization {
	return &kustomizev1.Kustomization{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: kustomizev1.KustomizationSpec{
		Interval: hour, Path: path, Prune: true,
		SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Namespace: fluxSystem, Name: "git"},
	}}
}

func (r *repository) kustomization(a *app) *kustomizev1.Kustomization {
	ks := fromGit(a.namespace, a.name, "apps/"+a.name)
	if ks.Spec.TargetNamespace = a.namespace; r.contender == noOrder {
		return ks
	}
	ks.Spec.Wait = a.checked && r.checks == byWait
	for _, dep := range a.dependsOn {
		ks.Spec.DependsOn = append(ks.Spec.DependsOn, kustomizev1.DependencyReference{Namespace: dep.namespace, Name: dep.name})
	}
	if a.checked && r.checks == byHealthChecks {
		for _, name := range a.releaseNames() {
			ks.Spec.HealthChecks = append(ks.Spec.HealthChecks, meta.NamespacedObjectKindReference{
				APIVersion: helmv2.GroupVersion.String(), Kind: helmv2.HelmReleaseKind, Namespace: a.namespace, Name: name,
			})
		}
	}
	return ks
}

// objects are an app's releases with their sources, or else one ConfigMap.
func (r *repository) objects(a *app) (objects []client.Object) {
	for _, name := range a.releaseNames() {
		release := probeRelease(client.ObjectKey{Namespace: a.namespace, Name: name}, "", r.values[a])
		release.Spec.Chart, release.Spec.ChartRef = nil, &helmv2.CrossNamespaceSourceReference{Kind: sourcev1.OCIRepositoryKind, Name: name}
		objects = append(objects, release, &sourcev1.OCIRepository{ObjectMeta: release.ObjectMeta, Spec: r.registry.Source("probe", r.chart)})
	}
	if len(objects) == 0 {
		objects = append(objects, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: a.name}})
	}
	return objects
}

func (r *repository) publish(version string) error {
	chart, err := upstream.Package(plane.Root()+"/e2e/testdata/probe", "probe", version)
	if err != nil {
		return err
	}
	return r.registry.Push(chart)
}

// commit writes the repository as it stands, and tells Flux, as a Receiver does.
func (r *repository) commit(ctx context.Context) (revision string, at time.Time, err error) {
	files := map[string][]byte{}
	for _, a := range r.apps {
		for path, objects := range map[string][]client.Object{"cluster/" + a.name: {r.kustomization(a)}, "apps/" + a.name + "/all": r.objects(a)} {
			if files[path+".yaml"], err = r.YAML(objects...); err != nil {
				return "", at, err
			}
		}
	}
	if revision, err = r.git.Commit(files); err != nil {
		return "", at, err
	}
	at = time.Now()
	_, err = r.Reconcile(ctx, r.gitRepository())
	return revision, at, err
}

// pollCharts asks every source to look upstream, the deepest first and a level each second.
func (r *repository) pollCharts(ctx context.Context) error {
	for depth := r.apps[len(r.apps)-1].depth(); depth >= 0; depth-- {
		for _, a := range slices.DeleteFunc(slices.Clone(r.apps), func(a *app) bool { return a.depth() != depth }) {
			for _, name := range a.releaseNames() {
				if _, err := r.Reconcile(ctx, &sourcev1.OCIRepository{ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: name}}); err != nil {
					return fmt.Errorf("asking %s: %w", name, err)
				}
			}
		}
		time.Sleep(time.Second)
	}
	return nil
}
