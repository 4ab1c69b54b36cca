//go:build e2e

package e2e

import (
	"slices"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// folders puts each release in a folder of its name.
func (s *story) folders(releases ...*helmv2.HelmRelease) files {
	content := files{}
	for _, release := range releases {
		content[release.Name+"/release.yaml"] = s.yaml(release)
	}
	return content
}

// install applies the Kustomizations without health checks, which poll every
// 5 s, and turns those on once the releases are current.
func (s *story) install(releases []string, kustomizations ...*kustomizev1.Kustomization) {
	s.Helper()
	for _, k := range kustomizations {
		first := noWait(k.DeepCopy())
		if !s.enabled {
			first.Spec.DependsOn = nil // Or each level would wait for its poll.
		}
		s.apply(first)
	}
	s.awaitCurrent(releases...)
	for _, k := range kustomizations {
		s.apply(k)
		s.awaitReady(k)
	}
}

func TestOneCommitMakesOneUpgrade(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	registry := s.newRegistry()
	commit := func(version, newValue string) files {
		return files{"apps/all.yaml": s.yaml(
			registry.source("probe", sourcev1.OCIRepositoryRef{Tag: version}),
			s.release("oci", chartRef(sourcev1.OCIRepositoryKind, "probe"), value(newValue)),
			s.valuesMap("values", newValue),
			s.release("pinned", chart("probe", version), valuesFrom("ConfigMap", "values")))}
	}
	git := s.newGit("git", commit("1.0.0", "old"))
	s.apply(noWait(git.kustomization("apps")))
	s.awaitRevision(1, "oci", "pinned")

	registry.push("probe", "1.1.0")
	s.push("probe", "1.1.0")
	git.deliver(commit("1.1.0", "new"))
	for _, name := range []string{"oci", "pinned"} {
		s.awaitRevision(2, name)
		s.assertDeployed(name, "1.1.0", "new")
	}
}

func TestOneCommitToAKustomizationPerApp(t *testing.T) {
	keepsWorkers(t)
	s := newStory(t)
	names := waveNames(3)
	git := s.newGit("git", s.folders(s.waves(3)...))
	s.install(names, git.kustomization("w2"), git.kustomization("w1"), git.kustomization("w0"))
	s.assertOrder(1, names...)

	revision := git.deliver(s.folders(s.waves(3, value("new"))...))
	s.assertOrder(2, names...)
	s.awaitApplied(revision, names...)
	assert.Empty(t, s.events("", "OrderNotGuaranteed"))

	for _, name := range names {
		version := s.written(name)
		s.mustRun("", "flux", "reconcile", "kustomization", name)
		assert.Equal(t, version, s.written(name), "kustomize-controller saw drift")
	}
}

func TestAPredecessorsKustomizationHasADependency(t *testing.T) {
	tellTwice(t, keepsWorkers, func(s *story) {
		commit := func(v string) files {
			return s.folders(s.release("infra", value(v)), s.release("db", wave(0), value(v)), s.release("app", wave(1), value(v)))
		}
		git := s.newGit("git", commit("old"))
		// Without a health check, infra could be Ready before db has looked.
		db := git.kustomization("db", "infra")
		s.install([]string{"infra", "db", "app"}, git.kustomization("infra"), noWait(db), noWait(git.kustomization("app")))

		revision := git.deliver(commit("new"))
		if !s.enabled {
			s.awaitApplied(revision, "infra")
			s.request(db) // In place of the 30 s poll.
		}
		s.assertOrder(2, "db", "app")
		if s.enabled {
			assert.NotEmpty(s, s.requests("kustomizations"), "db was re-triggered")
			assert.Empty(s, s.events("", "OrderNotGuaranteed"))
		}
	})
}

func TestAKustomizationChainAgainstTheWavesDeliversAFix(t *testing.T) {
	keepsWorkers(t)
	s := newStory(t)
	git := s.newGit("git", s.folders(s.waves(2)...))
	s.install(waveNames(2), git.kustomization("w1"), git.kustomization("w0", "w1"))

	git.deliver(s.folders(s.release("w0", wave(0), with(values{Broken: true}))))
	s.awaitStalled("w0")
	s.awaitEvent("w0", "WaveSetAside", s.ns+"/w1")

	revision := git.deliver(s.folders(s.waves(2, value("fixed"))...))
	s.awaitRevision(2, "w1")
	s.awaitApplied(revision, "w1")
	s.awaitRevision(3, "w0")
	s.awaitApplied(revision, "w0")
}

func moreKustomizationsWaitThanThereAreWorkers(t *testing.T, whileDown outage) {
	s := newStory(t)
	s.useKustomizeShard()
	names := waveNames(5)
	git := s.newGit("git", s.folders(s.waves(5)...))
	// The lowest wave's has a dependency, so that it is the one left without a worker.
	git.commit(files{"first/values.yaml": s.yaml(s.valuesMap("values", ""))})
	s.awaitApplied(git.deliver(nil))
	kustomizations := []*kustomizev1.Kustomization{git.kustomization("first"), git.kustomization("w0", "first")}
	for _, name := range names[1:] {
		kustomizations = append(kustomizations, git.kustomization(name))
	}
	s.install(names, kustomizations...)
	first := kustomizations[0]
	s.patch(first, `{"spec": {"suspend": true}}`)

	var revision string
	whileDown(func() {
		revision = git.deliver(s.folders(s.waves(5, value("new"))...))
		s.await("four releases are held", func() bool {
			return !slices.ContainsFunc(names[1:], func(name string) bool { return !isHeld(s.get(name)) })
		})
		s.patch(first, `{"spec": {"suspend": false}}`)
	})
	s.awaitEvent("w1", "OrderNotGuaranteed", "--concurrent")
	s.awaitRevision(2, names...)
	s.awaitApplied(revision, names...)
}

func TestAKindThatAppearsLaterIsPickedUp(t *testing.T) {
	needsLocalPlane(t)
	s := newStory(t)
	crd := &apiextensionsv1.CustomResourceDefinition{}
	key := client.ObjectKey{Name: "kustomizations.kustomize.toolkit.fluxcd.io"}
	require.NoError(t, cluster.Client.Get(s.ctx, key, crd))
	require.NoError(t, cluster.Client.Delete(s.ctx, crd.DeepCopy()))
	s.await("the CRD is gone", func() bool { return apierrors.IsNotFound(cluster.Client.Get(s.ctx, key, crd.DeepCopy())) })

	s.restart(cluster.KustomizeController, func() {
		s.restart(cluster.Watcher, func() {})
		s.applyEach(s.waves(2)...)
		s.assertOrder(1, "w0", "w1")

		crd.ObjectMeta = metav1.ObjectMeta{Name: key.Name}
		require.NoError(t, cluster.Client.Create(s.ctx, crd))
		s.mustRun("", "kubectl", "wait", "--for=condition=Established", "crd/"+key.Name)

		// With its controller still down, a Kustomization stays queued, and the watcher says so.
		git := s.newGit("git", s.folders(s.release("other")))
		s.apply(noWait(git.kustomization("other")))
		owned := s.release("w1", wave(1), value("new"))
		owned.Labels = map[string]string{"kustomize.toolkit.fluxcd.io/namespace": s.ns, "kustomize.toolkit.fluxcd.io/name": "other"}
		s.apply(owned)
		s.awaitEvent("w1", "OrderNotGuaranteed", "Kustomization "+s.ns+"/other has yet to apply")
	})
	s.awaitApplied("", "other")
}
