//go:build e2e

package e2e

import (
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

func newOrderedStory(t *testing.T) *story { return newStory(t, hold.KeyTeardown, "ordered") }

// assertUninstalled checks by Helm's records that each release was gone before the next began to go.
func (s *story) assertUninstalled(names ...string) {
	s.Helper()
	s.awaitGone(names...)
	status := func(name, status string) int64 {
		return s.record(name, status, func(r plane.Record) bool { return r.Status == status }).Sequence
	}
	for i := range names[1:] {
		assert.Less(s, status(names[i], "purged"), status(names[i+1], "uninstalling"), "%s went before %s", names[i], names[i+1])
	}
}

func TestThreeWavesGoLastToFirst(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*story, *gitRepository){
		"by a commit": func(s *story, git *gitRepository) {
			s.awaitApplied(git.deliver(files{"apps/releases.yaml": nil}), "apps")
		},
		"with their Kustomization": func(s *story, git *gitRepository) {
			require.NoError(s, cluster.Client.Delete(s.ctx, git.kustomization("apps")))
		},
		// The namespace controller repeats this until nothing is left.
		"by a deletecollection": func(s *story, _ *gitRepository) {
			s.await("no release is left", func() bool {
				require.NoError(s, cluster.Client.DeleteAllOf(s.ctx, &helmv2.HelmRelease{}, client.InNamespace(s.ns)))
				var left helmv2.HelmReleaseList
				require.NoError(s, cluster.Client.List(s.ctx, &left, client.InNamespace(s.ns)))
				return len(left.Items) == 0
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newOrderedStory(t)
			releases := s.waves(3)
			git := s.newGit("git", files{
				"apps/releases.yaml": s.yaml(releases[0], releases[1], releases[2]),
				"apps/kept.yaml":     s.yaml(s.valuesMap("kept", "")),
			})
			s.apply(noWait(git.kustomization("apps")))
			s.awaitRevision(1, waveNames(3)...)

			remove(s, git)
			s.assertUninstalled("w2", "w1", "w0")
		})
	}
}

func TestKustomizationsGoLastToFirst(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	e.control(hold.KeyTeardown, "ordered")
	e.git = e.home.newGit("fleet", files{
		"operator/all.yaml": e.yaml(e.release("operator"), e.release("spare")), "store/all.yaml": e.yaml(e.release("store")), "web/all.yaml": e.yaml(e.release("web")),
	})
	level := func(name string, dependsOn ...string) *kustomizev1.Kustomization {
		return noWait(e.git.kustomization(name, dependsOn...))
	}
	// With an enabled target it is woken, and doesn't wait for Flux's poll.
	woken := func(k *kustomizev1.Kustomization) *kustomizev1.Kustomization {
		k.Spec.TargetNamespace = e.ns
		return k
	}
	// Another Kustomization prunes the last level.
	revision := e.git.deliver(files{
		"infra/all.yaml": e.yaml(level("operator"), woken(level("store", "operator"))), "apps/all.yaml": e.yaml(woken(level("web", "store"))),
		"infra/kept.yaml": e.yaml(e.plain("infra", "")), "apps/kept.yaml": e.yaml(e.plain("apps", "")),
	})
	e.apply(level("infra"), level("apps"))
	e.home.awaitApplied(revision, "infra", "apps", "operator", "store", "web")
	e.awaitCurrent("operator", "spare", "store", "web")

	order, _ := e.cliCommand("teardown", e.ns, "--dry-run").run(0)
	assert.Regexp(t, `1 +- +\S+/web\n +2 +- +\S+/store\n +3 +- +\S+/operator\n`, order)
	require.ErrorContains(t, cluster.Client.Delete(e.ctx, level("operator"), client.DryRunAll), "can't be deleted before Kustomization "+e.home.ns+"/store")
	e.git.deliver(files{"operator/all.yaml": e.yaml(e.release("operator"))})
	e.awaitGone("spare")

	obstacle := &corev1.ConfigMap{ObjectMeta: e.meta("web")}
	e.patch(obstacle, `{"metadata": {"finalizers": ["example.com/slow"]}}`)
	revision = e.git.deliver(files{"infra/all.yaml": nil, "apps/all.yaml": nil})
	e.await("store waits for the uninstall of web, which has outlived its Kustomization", func() bool {
		err := cluster.Client.Delete(e.ctx, level("store"), client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), "store can't be deleted before HelmRelease "+e.ns+"/web")
	})
	e.patch(obstacle, `{"metadata": {"finalizers": null}}`)
	e.assertUninstalled("web", "store", "operator")
	e.home.awaitApplied(revision, "infra", "apps")
}

func TestWhyGivesTheCureOfATeardownThatCantEnd(t *testing.T) {
	t.Parallel()
	s := newOrderedStory(t)
	git := s.newGit("git", files{
		"infra/db.yaml": s.yaml(s.release("db", wave(0))), "apps/app.yaml": s.yaml(s.release("app", wave(1))),
		"infra/kept.yaml": s.yaml(s.valuesMap("infra", "")), "apps/kept.yaml": s.yaml(s.valuesMap("apps", "")),
	})
	s.apply(noWait(git.kustomization("infra")), noWait(git.kustomization("apps", "infra")))
	s.awaitCurrent("db", "app")
	s.awaitApplied("", "infra", "apps")

	revision := git.deliver(files{"infra/db.yaml": nil, "apps/app.yaml": nil})
	s.await("why gives the cure", func() bool {
		why := s.cliStart("why", "ks/apps")
		_ = awaitExit(why.cmd) // Its words are what counts.
		return strings.Contains(strings.Join(strings.Fields(why.stdout.String()), " "), "delete that by hand")
	})
	s.delete("app")
	s.assertUninstalled("app", "db")
	s.awaitApplied(revision, "infra", "apps")
}

func TestDeletingALowerReleaseIsRefused(t *testing.T) {
	t.Parallel()
	s := newOrderedStory(t)
	s.apply(s.release("operator", wave(0)), s.release("app", wave(1)), s.release("plain", dependsOn("app")))
	s.awaitRevision(1, "plain")

	err := cluster.Client.Delete(s.ctx, s.named("operator"))
	require.ErrorContains(t, err, s.ns+"/operator can't be deleted before "+s.ns+"/app, "+s.ns+"/plain")
	require.ErrorContains(t, err, "fluxwave.dev/teardown=alone")

	s.apply(s.release("operator", wave(0), annotated(hold.KeyTeardown, "alone")))
	s.delete("operator")
	s.awaitGone("operator")
	s.assertActions("app", 1)
}

func TestNothingBecomesUndeletable(t *testing.T) {
	t.Parallel()
	s, tenant := newOrderedStory(t), newOrderedStory(t)
	children := with(values{Objects: []*unstructured.Unstructured{
		s.manifest(s.release("first", wave(1))), s.manifest(s.release("second", wave(2), dependsOn("umbrella"))),
	}})
	s.apply(s.release("a", dependsOn("b")), s.release("b", dependsOn("a")), s.release("pinned"),
		s.release("umbrella", wave(0), disableWait, children), tenant.release("app", dependsOn(s.ns+"/pinned")))
	s.awaitRevision(1, "second", tenant.ns+"/app")

	for _, name := range []string{"a", "b", "pinned", "umbrella"} {
		s.delete(name)
	}
	s.awaitGone("a", "b", "pinned", "umbrella", "first", "second")
}

func TestWithoutTheAnnotationNoDeletionIsRefused(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.applyEach(s.waves(2)...)
	s.awaitRevision(1, "w0", "w1")
	s.delete("w0")
	s.awaitGone("w0")
	s.assertActions("w1", 1)
}
