//go:build e2e

package e2e

import (
	"maps"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/upstream"
)

// pack packages the probe chart under a name and a version.
func (s *story) pack(name, version string) upstream.Chart {
	s.Helper()
	packed, err := upstream.Package("testdata/probe", name, version)
	require.NoError(s, err)
	return packed
}

// push publishes the probe chart in the story's repository.
func (s *story) push(name, version string) {
	s.Helper()
	require.NoError(s, s.charts.Push(s.pack(name, version)))
}

// chartFiles is the probe chart in the folder "probe".
func (s *story) chartFiles(version string) files {
	s.Helper()
	content, err := s.pack("probe", version).Files("probe")
	require.NoError(s, err)
	return content
}

func (s *story) repository() *sourcev1.HelmRepository {
	return &sourcev1.HelmRepository{ObjectMeta: s.meta(s.ns), Spec: sourcev1.HelmRepositorySpec{URL: s.charts.URL, Interval: hour}}
}

// repositoryKey names it for a release in another namespace.
func (s *story) repositoryKey() string { return client.ObjectKeyFromObject(s.repository()).String() }

// files maps a path to its content, or to nil to remove it.
type files = map[string][]byte

// gitRepository is a Git server with its GitRepository.
type gitRepository struct {
	s      *story
	server *upstream.Git
	name   string
}

func (s *story) newGit(name string, content files) *gitRepository {
	s.Helper()
	server, err := upstream.NewGit(s.TempDir())
	require.NoError(s, err)
	s.Cleanup(server.Close)
	g := &gitRepository{s, server, name}
	g.commit(content)
	source := &sourcev1.GitRepository{ObjectMeta: s.meta(name), Spec: sourcev1.GitRepositorySpec{
		URL: server.Repository(), Interval: hour, Reference: &sourcev1.GitRepositoryRef{Branch: "main"},
	}}
	s.apply(source)
	s.awaitReady(source)
	return g
}

// commit changes the repository, unnoticed by Flux.
func (g *gitRepository) commit(content files) (revision string) {
	g.s.Helper()
	revision, err := g.server.Commit(content)
	require.NoError(g.s, err)
	return revision
}

// deliver commits and tells Flux, as a Receiver does.
func (g *gitRepository) deliver(content files) (revision string) {
	g.s.Helper()
	revision = g.commit(content)
	g.s.request(&sourcev1.GitRepository{ObjectMeta: g.s.meta(g.name)})
	return revision
}

// kustomization applies the folder of its name, and waits for what it applied.
func (g *gitRepository) kustomization(name string, dependsOn ...string) *kustomizev1.Kustomization {
	k := &kustomizev1.Kustomization{ObjectMeta: g.s.meta(name), Spec: kustomizev1.KustomizationSpec{
		Interval: hour, Path: name, Prune: true, Wait: true,
		SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: g.name},
	}}
	k.Labels = maps.Clone(g.s.kustomizationLabels)
	for _, dep := range dependsOn {
		k.Spec.DependsOn = append(k.Spec.DependsOn, kustomizev1.DependencyReference{Name: dep})
	}
	return k
}

// awaitApplied waits until the Kustomizations are Ready at a revision, or for "" at any.
func (s *story) awaitApplied(revision string, names ...string) {
	s.Helper()
	for _, name := range names {
		k := &kustomizev1.Kustomization{ObjectMeta: s.meta(name)}
		s.await(name+" has applied "+revision, func() bool {
			return cluster.Client.Get(s.ctx, s.key(name), k) == nil && (revision == "" || k.Status.LastAppliedRevision == revision)
		})
		s.awaitReady(k)
	}
}

// ociRegistry is an OCI registry that has the probe chart at 1.0.0.
type ociRegistry struct {
	s *story
	*upstream.Registry
}

func (s *story) newRegistry() *ociRegistry {
	s.Helper()
	r := &ociRegistry{s, upstream.NewRegistry()}
	s.Cleanup(r.Close)
	r.push("probe", "1.0.0")
	return r
}

func (r *ociRegistry) push(name, version string) {
	r.s.Helper()
	require.NoError(r.s, r.Push(r.s.pack(name, version)))
}

// source is an OCIRepository named for its chart.
func (r *ociRegistry) source(chart string, ref sourcev1.OCIRepositoryRef) *sourcev1.OCIRepository {
	return &sourcev1.OCIRepository{ObjectMeta: r.s.meta(chart), Spec: r.Source(chart, ref)}
}

// valuesMap is a ConfigMap for `valuesFrom`.
func (s *story) valuesMap(name, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: s.meta(name), Data: map[string]string{"values.yaml": "value: " + value}}
}

// helmChart is the HelmChart that helm-controller makes for a release.
func (s *story) helmChart(release string) *sourcev1.HelmChart {
	return &sourcev1.HelmChart{ObjectMeta: s.meta(s.ns + "-" + release)}
}
