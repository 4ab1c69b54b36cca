//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

var five = []string{"a", "b", "c", "d", "e"}

func (s *story) each(names []string, options ...option) (releases []client.Object) {
	for _, name := range names {
		releases = append(releases, s.release(name, options...))
	}
	return releases
}

// having returns those of the releases that Helm has begun a revision of.
func (s *story) having(revision int, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(records.Of(s.key(name).String()), func(r plane.Record) bool { return r.Revision == revision })
	})
}

// twoAtATime has each Helm action last until the story reports its workload healthy.
func twoAtATime(t *testing.T, restart outage) {
	s, names := newStory(t, hold.KeyMaxParallel, "2"), five[:3]
	s.apply(s.each(names, with(values{Workload: true}))...)
	s.await("two have begun", func() bool { return len(s.having(1, names)) == 2 })

	restart.pass()
	begun := s.having(1, names)
	last := names[slices.IndexFunc(names, func(name string) bool { return !slices.Contains(begun, name) })]
	s.awaitControl(last, "slot")
	assert.Contains(t, s.cli(0, "why", last).stdout.String(), "2 at a time, taken by "+s.ns+"/"+begun[0]+", "+s.ns+"/"+begun[1])
	for _, name := range append(begun, last) {
		s.reportHealthy(name)
	}
	s.awaitRevision(1, names...)
	assert.Equal(t, 2, s.mostAtOnce(names...))
}

func aBadChangeReachesOne(t *testing.T, restart outage) {
	s := newStory(t, hold.KeyMaxParallel, "1")
	s.apply(s.each(five)...)
	s.awaitRevision(1, five...)
	s.apply(s.each(five, with(values{Broken: true}))...)
	s.await("one has begun", func() bool { return len(s.having(2, five)) > 0 })
	failed := s.having(2, five)[0]
	s.awaitStalled(failed)
	others := slices.DeleteFunc(slices.Clone(five), func(name string) bool { return name == failed })

	restart.pass()
	for _, name := range others {
		s.awaitControl(name, "slot")
	}
	assert.Contains(t, s.cli(0, "status").stdout.String(), "1 at a time, taken by "+s.ns+"/"+failed+" (failed)")
	assert.Equal(t, []string{failed}, s.having(2, five))

	s.apply(s.each(five, value("fixed"))...)
	s.awaitRevision(3, failed)
	s.awaitRevision(2, others...)
	assert.Equal(t, 1, s.mostAtOnce(five...))
}

func anUmbrellaNeedsNoSlot(t *testing.T, restart outage) {
	s, children := newStory(t, hold.KeyMaxParallel, "1"), five[:2]
	waiting := func(v string) *helmv2.HelmRelease {
		umbrella := s.umbrella(s.each(children, value(v))...)
		umbrella.Spec.Install, umbrella.Spec.Upgrade = nil, nil
		return umbrella
	}
	s.apply(waiting("old"))
	s.awaitRevision(1, "a", "b", "umbrella")

	restart.pass()
	s.apply(waiting("new"))
	s.awaitRevision(2, "a", "b", "umbrella")
	assert.Equal(t, 1, s.mostAtOnce(children...))
}

// whoKeepsNoSlot has its limit from another namespace of the group.
func whoKeepsNoSlot(t *testing.T, restart outage) {
	newStory(t, hold.KeyGroup, "slots", hold.KeyMaxParallel, "1")
	s := newStory(t, hold.KeyGroup, "slots", hold.KeyMaxParallel, "5")
	s.apply(s.release("optional", annotated(hold.KeyOptional, "true"), with(values{Broken: true})), s.release("orphan", dependsOn("missing")))
	s.awaitStalled("optional")
	s.awaitLift("orphan")

	restart.pass()
	s.apply(s.release("a", disableWait, with(values{Workload: true})), s.release("b", annotated(hold.KeyGroup, "own"), annotated(hold.KeyFreeze, "true")))
	s.awaitRevision(1, "a")
	s.apply(s.release("b", annotated(hold.KeyGroup, "own")))
	s.awaitControl("b", "slot")
	s.assertActions("b", 0)
	s.reportHealthy("a")
	s.awaitRevision(1, "b")
}

func aPredecessorMendsAFailure(t *testing.T, restart outage) {
	s := newStory(t, hold.KeyMaxParallel, "1")
	s.apply(s.release("app", wave(1), with(values{Requires: "db"})))
	s.awaitMessage("app", "install failed")
	s.apply(s.release("other"))

	restart.pass()
	s.awaitControl("other", "slot")
	s.apply(s.release("db", wave(0)))
	s.assertOrder(1, "db", "app", "other")
}

func aLateWatchOpensNoFurtherSlot(t *testing.T, relay *plane.Relay, awaitTurn func()) {
	s, elsewhere := newStory(t, hold.KeyMaxParallel, "2"), newStory(t)
	names := five[:3]
	awaitTurn()
	elsewhere.apply(elsewhere.release("soaks", annotated(hold.KeySoak, "5s")))
	elsewhere.awaitRevision(1, "soaks")

	// The first by name gets its turn by the clock, while the lifts of the others are unseen.
	resume := relay.Stall("helmreleases", `,lift,`, `"namespace":"`+s.ns+`"`)
	defer resume()
	s.apply(s.release("a", dependsOn(elsewhere.ns+"/soaks"), with(values{Workload: true})))
	s.apply(s.each(names[1:], with(values{Workload: true}))...)
	s.await("one waits for a slot, or none has", func() bool {
		return len(s.having(1, names)) == 3 || len(s.having(1, names)) == 2 && len(s.series(cluster.Watcher, "fluxwave_awaiting", "group", s.ns)) > 0
	})
	resume()
	begun := s.having(1, names)
	for _, name := range append(begun, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(begun, name) })...) {
		s.reportHealthy(name)
	}
	s.awaitRevision(1, names...)
	assert.Equal(t, 2, s.mostAtOnce(names...))
}

func TestTheCanaryExample(t *testing.T) {
	t.Parallel()
	content, err := os.ReadFile(filepath.Join(plane.Root(), "examples", "canary.yaml"))
	require.NoError(t, err)
	objects, err := plane.Decode([]byte(strings.Replace(string(content), `soak: 10m`, `soak: 2s`, 1)))
	require.NoError(t, err)
	s := newStory(t, hold.KeyMaxParallel, objects[0].GetAnnotations()[hold.KeyMaxParallel])
	var rest []string
	apply := func(v values) {
		rest = nil
		for _, obj := range objects[1:] {
			release := &helmv2.HelmRelease{}
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, release))
			release.Namespace, release.Spec.Chart.Spec.Chart, release.Spec.Chart.Spec.SourceRef.Name = s.ns, "probe", s.ns
			with(v)(release)
			if s.apply(release); release.Name != "canary" {
				rest = append(rest, release.Name)
			}
		}
	}
	apply(values{Test: "fail"})
	s.awaitEvent(rest[0], "Blocked", "canary (wave 0): Helm tests failed")
	assert.Empty(t, s.having(1, rest))

	apply(values{Test: "pass"})
	s.awaitRevision(1, rest...)
	for _, name := range rest {
		assert.GreaterOrEqual(t, s.begun(name, 1).Seen.Sub(s.deployed("canary", 2).Seen), 2*time.Second)
	}
	assert.LessOrEqual(t, s.mostAtOnce(rest...), 2)
}
