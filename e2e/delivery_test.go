//go:build e2e

package e2e

import (
	"maps"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// lateRepository has the Kustomizations "app" and "late". That one depends on
// "slow", which a commit keeps in its health check until the story says so.
type lateRepository struct {
	*gitRepository
}

func (s *story) newLateRepository(content files) lateRepository {
	s.Helper()
	maps.Copy(content, s.plainFolders("", "slow"))
	git := s.newGit("git", content)
	s.apply(git.kustomization("slow"), noWait(git.kustomization("late", "slow")), noWait(git.kustomization("app")))
	s.awaitApplied("", "slow", "late", "app")
	return lateRepository{git}
}

// deliverSlowly returns once app is held and waits for "late", and then lets that go.
func (r lateRepository) deliverSlowly(content files) {
	s, labels := r.s, map[string]string{"app": "slow"}
	s.Helper()
	content["slow/workload.yaml"] = s.yaml(&appsv1.Deployment{ObjectMeta: s.meta("slow"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "pause", Image: "pause"}}},
		},
	}})
	r.deliver(content)
	s.awaitWaiting("app", 2, "Kustomization "+s.ns+"/late has yet to apply")
	s.reportHealthy("slow")
}

// umbrella renders the objects, and doesn't wait for them.
func (s *story) umbrella(objects ...client.Object) *helmv2.HelmRelease {
	var manifests []*unstructured.Unstructured
	for _, obj := range objects {
		manifests = append(manifests, s.manifest(obj))
	}
	return s.release("umbrella", disableWait, with(values{Objects: manifests}))
}

func (s *story) assertNoWarning() {
	s.Helper()
	assert.Empty(s, s.events("", "OrderNotGuaranteed"))
}

func TestALateKustomizationAddsAPredecessor(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t)
	content := s.folders(s.release("app", wave(1)))
	maps.Copy(content, s.plainFolders("", "late"))
	repository := s.newLateRepository(content)
	s.awaitRevision(1, "app")

	repository.deliverSlowly(files{"app/release.yaml": s.yaml(s.release("app", wave(1), value("new"))), "late/db.yaml": s.yaml(s.release("db", wave(0)))})
	assert.Less(t, s.deployed("db", 1).Sequence, s.begun("app", 2).Sequence)
	s.assertNoWarning()
}

// "late" has db's values and waits for "first", which therefore can't wait for them. "second" can.
func TestOnlyWhatAKustomizationWaitsForGoesBeforeIt(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	commit := func(v string) files {
		return files{
			"base/all.yaml":    s.yaml(s.release("db", valuesFrom("ConfigMap", "db-values")), s.release("second", dependsOn("db"), value(v))),
			"first/all.yaml":   s.yaml(s.release("first", dependsOn("db"), value(v))),
			"late/values.yaml": s.yaml(s.valuesMap("db-values", v)),
		}
	}
	git := s.newGitWithNamespace("git", commit("old"))
	s.install([]string{"db", "first", "second"}, noWait(git.kustomization("base")), git.kustomization("first"), noWait(git.kustomization("late", "first")))

	git.deliver(commit("new"))
	s.assertOrder(2, "first", "db", "second")
	s.awaitEvent("first", "OrderNotGuaranteed", "it began before its predecessor")
	assert.Empty(t, s.events("second", "OrderNotGuaranteed"))
}

func TestALateKustomizationHasAPredecessorsValues(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t)
	commit := func(v string) files {
		return files{
			"app/all.yaml":     s.yaml(s.release("db", valuesFrom("ConfigMap", "db-values")), s.release("app", dependsOn("db"), value(v))),
			"late/values.yaml": s.yaml(s.valuesMap("db-values", v)),
		}
	}
	repository := s.newLateRepository(commit("old"))
	s.awaitRevision(1, "db", "app")

	repository.deliverSlowly(commit("new"))
	s.assertOrder(2, "db", "app")
	s.assertNoWarning()
}

func TestAnUmbrellaRendersAPredecessor(t *testing.T) {
	keepsWorkers(t)
	for name, order := range map[string][2]option{"waves": {wave(0), wave(1)}, "dependsOn": {value(""), dependsOn("db")}} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			commit := func(version string) files {
				umbrella := s.umbrella(s.release("db", order[0], value(version)))
				chart("probe", version)(umbrella)
				return files{"apps/all.yaml": s.yaml(umbrella, s.release("app", order[1], value(version)))}
			}
			git := s.newGitWithNamespace("git", commit("1.0.0"))
			s.apply(noWait(git.kustomization("apps")))
			s.awaitRevision(1, "umbrella", "db", "app")

			s.push("probe", "1.1.0")
			resume := s.charts.Stall("probe", "1.1.0")
			defer resume()
			git.deliver(commit("1.1.0"))
			s.awaitWaiting("app", 2, "umbrella has yet to apply its chart")
			resume()
			s.assertOrder(2, "db", "app")
		})
	}
}

func TestAPredecessorThatNothingForetoldIsReportedAfterwards(t *testing.T) {
	keepsWorkers(t)
	s := newStory(t)
	git := s.newGit("git", files{"apps/all.yaml": s.yaml(s.release("app", wave(1)), s.release("umbrella"))})
	s.apply(noWait(git.kustomization("apps")))
	s.awaitRevision(1, "app", "umbrella")

	s.push("probe", "1.1.0")
	resume := s.charts.Stall("probe", "1.1.0")
	defer resume()
	umbrella := s.umbrella(s.release("db", wave(0)))
	chart("probe", "1.1.0")(umbrella)
	git.deliver(files{"apps/all.yaml": s.yaml(s.release("app", wave(1), value("new")), umbrella)})
	s.awaitRevision(2, "app")
	resume()
	s.awaitEvent("app", "OrderNotGuaranteed", "before its predecessor HelmRelease "+s.ns+"/db")
}

func TestAKustomizationFailsOnAFirstInstall(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	content := s.folders(s.release("db", wave(0)), s.release("app", wave(1)))
	content["db/broken.yaml"] = unbuildable
	git := s.newGit("git", content)
	s.apply(noWait(git.kustomization("db")))
	s.awaitReason(meta.BuildFailedReason, "db")
	s.apply(noWait(git.kustomization("app")))
	s.awaitEvent("app", "OrderNotGuaranteed", "Kustomization "+s.ns+"/db can't apply")
}
