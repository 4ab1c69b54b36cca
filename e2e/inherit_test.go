//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"

	"github.com/fluxwave/fluxwave/internal/hold"
)

// ociApps has db and app each in a folder, with a chart from a registry of its own.
type ociApps struct {
	s       *story
	db, app *ociRegistry
}

func (s *story) newOCIApps() ociApps {
	a := ociApps{s, s.newRegistry(), s.newRegistry()}
	a.push("1.0.0")
	return a
}

func (a ociApps) push(version string) {
	a.db.push("db", version)
	a.app.push("app", version)
}

func (a ociApps) files(ref sourcev1.OCIRepositoryRef) files {
	content := files{}
	for name, registry := range map[string]*ociRegistry{"db": a.db, "app": a.app} {
		content[name+"/all.yaml"] = a.s.yaml(registry.source(name, ref), a.s.release(name, chartRef(sourcev1.OCIRepositoryKind, name)))
	}
	return content
}

func TestOnlyTagsMoveAndHealthChecksNameTheReleases(t *testing.T) {
	withAndWithout(t, func(s *story) {
		apps := s.newOCIApps()
		git := s.newGit("git", apps.files(sourcev1.OCIRepositoryRef{Tag: "1.0.0"}))
		app := noWait(git.kustomization("app", "db"))
		s.install([]string{"db", "app"}, byName(git.kustomization("db")), app)

		apps.push("1.1.0")
		resume := apps.db.Stall()
		defer resume()
		revision := git.deliver(apps.files(sourcev1.OCIRepositoryRef{Tag: "1.1.0"}))
		if s.enabled {
			s.awaitWaiting("app", 2, s.ns+"/db has yet to catch up")
		} else {
			s.awaitApplied(revision, "db")
			s.request(app) // In place of the 30 s poll.
			s.deployed("app", 2)
		}
		resume()
		s.assertOrder(2, "db", "app")
		assert.Empty(s, s.events("", "OrderNotGuaranteed"))
		assert.Empty(s, s.get("app").Spec.DependsOn, "inherited order adds no entry")
		if s.enabled {
			s.await("the inherited step is timed", func() bool {
				series := s.series(cluster.Watcher, "fluxwave_wave_duration_seconds", "group", s.ns, "wave", "depth-1")
				return len(series) == 1 && series[0].GetHistogram().GetSampleCount() > 0
			})
		}
	})
}

func TestRangesMoveWithNoCommit(t *testing.T) {
	withAndWithout(t, func(s *story) {
		apps, ranged := s.newOCIApps(), sourcev1.OCIRepositoryRef{SemVer: "1.x"}
		git := s.newGit("git", apps.files(ranged))
		s.install([]string{"db", "app"}, git.kustomization("db"), noWait(git.kustomization("app", "db")))

		apps.push("1.1.0")
		s.request(apps.app.source("app", ranged))
		if !s.enabled {
			s.awaitRevision(2, "app")
			s.request(apps.db.source("db", ranged)) // In place of its interval.
		}
		s.assertOrder(2, "db", "app")
	})
}

func TestAFailureHoldsOnlyTheChangesThatInheritIt(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	names := []string{"db", "app", "untouched", "plain", "unchecked"}
	var releases []*helmv2.HelmRelease
	for _, name := range names {
		releases = append(releases, s.release(name, valuesFrom("ConfigMap", name+"-values")))
		s.apply(s.valuesMap(name+"-values", "old"))
	}
	git := s.newGit("git", s.folders(releases...))
	s.install(names, git.kustomization("db"), noWait(git.kustomization("app", "db")), noWait(git.kustomization("untouched", "db")),
		noWait(git.kustomization("plain")), noWait(git.kustomization("unchecked", "plain")))

	for _, name := range []string{"db", "plain"} {
		s.patch(s.valuesMap(name+"-values", ""), `{"data": {"values.yaml": "broken: true"}}`)
		s.awaitStalled(name)
	}
	s.apply(s.valuesMap("app-values", "new"), s.valuesMap("unchecked-values", "new"))
	s.awaitRevision(2, "unchecked")
	s.awaitEvent("app", "Blocked", s.ns+"/db")
	s.assertActions("app", 1)
	s.reconcile("untouched")
	assert.True(t, isCurrent(s.get("untouched")))

	s.patch(s.valuesMap("db-values", ""), `{"data": {"values.yaml": "value: fixed"}}`)
	s.awaitRevision(2, "app")
}

func TestTwentyHealthChecksShareFourWorkers(t *testing.T) {
	keepsWorkers(t)
	s := newStory(t)
	s.useKustomizeShard()
	var names []string
	commit := func(v string) files {
		var releases []*helmv2.HelmRelease
		for _, name := range names {
			releases = append(releases, s.release(name, value(v)))
		}
		return s.folders(releases...)
	}
	for i := range 20 {
		names = append(names, fmt.Sprintf("app%02d", 19-i))
	}
	git := s.newGit("git", commit("old"))
	var kustomizations []*kustomizev1.Kustomization
	for i, name := range names {
		kustomizations = append(kustomizations, git.kustomization(name, names[:i%2]...))
	}
	s.install(names, kustomizations...)

	s.awaitApplied(git.deliver(commit("new")), names...)
	for i := 1; i < len(names); i += 2 {
		s.assertOrder(2, names[0], names[i])
	}
	assert.Empty(t, s.events("", "OrderNotGuaranteed"))
	assert.Empty(t, s.events("", meta.HealthCheckFailedReason))
}

func TestAReleaseComesAfterAKustomization(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	git := s.newGit("git", files{"crds/values.yaml": unbuildable})
	s.apply(s.release("app", annotated(hold.KeyAfter, "Kustomization/crds")))
	s.awaitEvent("app", "Blocked", "Kustomization "+s.ns+"/crds, which doesn't exist")
	s.apply(noWait(git.kustomization("crds")))
	s.awaitEvent("app", "Blocked", "can't apply its source's revision")
	s.assertActions("app", 0)

	git.deliver(s.plainFolders("", "crds"))
	s.awaitRevision(1, "app")

	_, err := cluster.Apply(s.ctx, s.release("app", annotated(hold.KeyAfter, "crds")))
	assert.ErrorContains(t, err, "Kustomization/NAME")
}

func TestAReleaseThatNamesItsOwnKustomizationGoes(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	git := s.newGit("git", s.folders(s.release("app", annotated(hold.KeyAfter, "Kustomization/app"))))
	s.apply(git.kustomization("app"))
	s.awaitRevision(1, "app")
	s.awaitEvent("app", "OrderSetAside", "Kustomization "+s.ns+"/app")
	s.awaitApplied("", "app")
}
