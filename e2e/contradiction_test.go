//go:build e2e

package e2e

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestDependsOnWinsOverTheWaves(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.applyEach(s.release("last", wave(3)), s.release("low", wave(0), dependsOn("high")), s.release("high", wave(2)), s.release("middle", wave(1)))
	s.assertOrder(1, "middle", "high", "low", "last")
	s.awaitEvent("low", "WaveSetAside", s.ns+"/high")
}

func TestTwoReleasesSwapWaves(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.applyEach(s.release("a", wave(0)), s.release("b", wave(1)))
	s.assertOrder(1, "a", "b")

	s.applyEach(s.release("a", wave(1), value("2")), s.release("b", wave(0), value("2")))
	s.assertOrder(2, "b", "a")

	// Now only the annotations swap back, so each keeps its stale edges until it changes.
	s.applyEach(s.release("a", wave(0), value("2")), s.release("b", wave(1), value("2")))
	s.applyEach(s.release("b", wave(1), value("3")), s.release("a", wave(0), value("3")))
	s.assertOrder(3, "a", "b")
}

func TestAnUmbrellaFinishesInAnyWave(t *testing.T) {
	t.Parallel()
	for name, umbrellaWave := range map[string]int{"below its children": 0, "above its children": 5} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			umbrella := func(childValue string) option {
				return with(values{Objects: []*unstructured.Unstructured{
					s.manifest(s.release("second", wave(2), value(childValue))), s.manifest(s.release("first", wave(1), value(childValue))),
				}})
			}
			for revision, childValue := range []string{"old", "new"} {
				s.apply(s.release("umbrella", wave(umbrellaWave), umbrella(childValue)))
				s.assertOrder(revision+1, "first", "second")
				s.awaitRevision(revision+1, "umbrella")
			}
			s.awaitEvent("umbrella", "WaveSetAside", "set aside")
		})
	}
}

func TestACycleIsNamedAndLeftToFlux(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("a", dependsOn("b")), s.release("b", dependsOn("a")))
	s.awaitEvent("a", "DependencyCycle", s.ns+"/b")
	s.awaitLift("a")
	s.awaitMessage("a", s.ns+"/b")

	s.apply(s.release("b"))
	s.assertOrder(1, "b", "a")
}
