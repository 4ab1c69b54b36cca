//go:build e2e

package e2e

import (
	"maps"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/internal/hold"
)

// stallConfigMap keeps the next update of a ConfigMap in admission. A release's
// upgrade updates the one of its own name.
func (s *story) stallConfigMap(name string, begin func()) (resume func()) {
	s.Helper()
	return s.stallUpdate("configmaps", name, func() error {
		return cluster.Client.Update(s.ctx, &corev1.ConfigMap{ObjectMeta: s.meta(name)}, client.DryRunAll)
	}, begin)
}

func TestVersionsComeBySubstitution(t *testing.T) {
	t.Parallel()
	building := func(stale ...string) func(*testing.T) {
		return func(t *testing.T) {
			s := newStory(t)
			versions := func(version string) files {
				return files{"settings/versions.yaml": s.yaml(&corev1.ConfigMap{ObjectMeta: s.meta("versions"), Data: map[string]string{"DB": version, "APP": version}})}
			}
			content := s.folders(s.release("db", wave(0), chart("probe", "${DB}")), s.release("app", wave(1), chart("probe", "${APP}")))
			maps.Copy(content, versions("1.0.0"))
			git := s.newGitWithNamespace("git", content)
			s.apply(noWait(git.kustomization("settings")))
			s.awaitApplied("", "settings")
			db, app := noWait(git.kustomization("db")), noWait(git.kustomization("app", "settings"))
			if len(stale) == 2 {
				app.Spec.DependsOn = nil
			}
			for _, k := range []*kustomizev1.Kustomization{db, app} {
				k.Spec.PostBuild = &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "ConfigMap", Name: "versions"}}}
				s.apply(k)
			}
			s.awaitRevision(1, "db", "app")

			s.push("probe", "1.1.0")
			var revision string
			resume := s.stallConfigMap("versions", func() { revision = git.deliver(versions("1.1.0")) })
			s.awaitApplied(revision, stale...)
			resume()
			s.assertOrder(2, "db", "app")
			s.assertDeployed("db", "1.1.0", "")
			s.assertNoWarning()
		}
	}
	sideBySide(t, map[string]func(*testing.T){"db builds too early": building("db"), "both build too early": building("db", "app")})
}

func TestAPredecessorsKustomizationDoesNotBuild(t *testing.T) {
	t.Parallel()
	blocked := func(t *testing.T) (*story, *gitRepository) {
		s := newStory(t)
		commit := func(v string) files {
			return s.folders(s.release("db", wave(0), value(v)), s.release("app", wave(1), value(v)))
		}
		git := s.newGitWithNamespace("git", commit("old"))
		s.apply(noWait(git.kustomization("db")), noWait(git.kustomization("app")))
		s.awaitRevision(1, "db", "app")

		content := commit("new")
		content["db/broken.yaml"] = unbuildable
		git.deliver(content)
		s.awaitEvent("app", "Blocked", "Kustomization "+s.ns+"/db")
		assert.Contains(t, s.cli(0, "why", "helmrelease/app").stdout.String(), "Kustomization "+s.ns+"/db")
		s.assertActions("app", 1)
		return s, git
	}
	sideBySide(t, map[string]func(*testing.T){
		"mended": func(t *testing.T) {
			s, git := blocked(t)
			git.deliver(files{"db/broken.yaml": nil})
			s.assertOrder(2, "db", "app")
			s.assertNoWarning()
		},
		"skipped": func(t *testing.T) {
			s, _ := blocked(t)
			s.cli(0, "skip", "helmrelease/app")
			s.awaitRevision(2, "app")
			s.assertActions("db", 1)
		},
	})
}

func TestAPredecessorComesByAnIncludedRepository(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	commit := func(v string) files {
		return s.folders(s.release("db", wave(0), value(v)), s.release("app", wave(1), value(v)))
	}
	shared, platform := s.newGitWithNamespace("shared", commit("old")), s.newGit("platform", s.plainFolders("", "own"))
	source := &sourcev1.GitRepository{ObjectMeta: s.meta("platform")}
	s.patch(source, `{"spec": {"include": [{"repository": {"name": "shared"}, "fromPath": "db", "toPath": "db"}]}}`)
	s.awaitReady(source)
	s.apply(noWait(platform.kustomization("db")), noWait(shared.kustomization("app")))
	s.awaitRevision(1, "db", "app")

	// source-controller would look at what "platform" includes only at its interval.
	shared.deliver(commit("new"))
	s.assertOrder(2, "db", "app")
	s.assertNoWarning()
}

func TestACycleOfKustomizationsIsNamedAndMendedByTheRoot(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	git := s.newGitWithNamespace("git", s.plainFolders("old", "a", "b", "other", "unwoken"))
	root := func(beforeA ...string) files {
		return files{"root/all.yaml": s.yaml(noWait(git.kustomization("a", beforeA...)), noWait(git.kustomization("b", "a")), noWait(git.kustomization("other")))}
	}
	revision := git.deliver(root())
	s.awaitApplied(revision, "namespace")
	unwoken := noWait(git.kustomization("unwoken"))
	unwoken.Labels = map[string]string{hold.KeyEnabled: "false"}
	s.apply(noWait(git.kustomization("root")), unwoken)
	s.awaitApplied(revision, "root", "a", "b", "other", "unwoken")

	// If a and b applied the commit before the root did, the cycle would stop neither.
	a := git.kustomization("a")
	s.patch(a, `{"spec": {"suspend": true}}`)
	s.awaitApplied(git.deliver(root("b")), "root")
	s.patch(a, `{"spec": {"suspend": false}}`)
	s.awaitReason(meta.DependencyNotReadyReason, "a")
	revision = git.deliver(s.plainFolders("newer", "other"))
	s.await("the source has the commit", func() bool {
		source := &sourcev1.GitRepository{}
		return cluster.Client.Get(s.ctx, s.key("git"), source) == nil && source.GetArtifact().HasRevision(revision)
	})
	for _, name := range []string{"b", "unwoken"} {
		why := s.cli(0, "why", "kustomization/"+name).stdout.String()
		assert.Contains(t, why, "cycle", name)
		assert.NotContains(t, why, "--concurrent", name)
	}
	s.awaitApplied(revision, "root", "other")

	s.awaitApplied(git.deliver(root()), "root", "a", "b", "other", "namespace")
}
