//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxwave/fluxwave/internal/hold"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

func newObservedStory(t *testing.T) *story {
	s := newPlainStory(t)
	s.observe()
	return s
}

func (s *story) observe() {
	s.Helper()
	s.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns}}, fmt.Sprintf(`{"metadata": {"labels": {%q: "observe"}}}`, hold.KeyEnabled))
}

// installChain installs db, app and web, each of which depends on the one before.
func (s *story) installChain() {
	s.Helper()
	s.applyEach(s.release("db", value("old")), s.release("app", dependsOn("db")), s.release("web", dependsOn("app"), value("old")))
}

// upgradeOutOfOrder follows installChain. app's upgrade begins before db's, and web's follows both.
func (s *story) upgradeOutOfOrder() {
	s.Helper()
	s.apply(s.release("app", dependsOn("db"), with(values{Workload: true})))
	s.awaitDeployment("app")
	s.apply(s.release("db", value("new")))
	s.awaitRevision(2, "db")
	s.reportHealthy("app")
	s.awaitRevision(2, "app")
	s.apply(s.release("web", dependsOn("app"), value("new")))
	s.awaitRevision(2, "web")
}

// waitForAPoll has a release wait after its dependency has come, and then stands in for the poll.
func (s *story) waitForAPoll() {
	s.Helper()
	s.apply(s.release("late", dependsOn("early")))
	s.awaitMessage("late", "early")
	s.apply(s.release("early"))
	s.awaitCurrent("early")
	passed := time.Now()
	s.await("the wait is long enough to be told", func() bool { return time.Since(passed) > 2*time.Second })
	s.reconcile("late")
	s.awaitEvent("late", string(model.TopicWaitedForPoll), "for Flux's poll")
}

func anObservedNamespaceIsOnlyWatched(t *testing.T, whileDown outage) {
	s := newObservedStory(t)
	s.installChain()
	whileDown(func() {
		s.upgradeOutOfOrder()
		s.waitForAPoll()
	})

	byHelm := 0
	for name, predecessors := range map[string][]string{"app": {"db"}, "web": {"app", "db"}} {
		if slices.ContainsFunc(predecessors, func(pred string) bool { return s.begun(name, 2).Sequence < s.deployed(pred, 2).Sequence }) {
			byHelm++
		}
	}
	require.Equal(t, 1, byHelm)
	s.awaitEvent("app", string(model.TopicOutOfOrder), "its predecessor "+s.ns+"/db")
	assert.InDelta(t, byHelm, s.series(cluster.Watcher, "fluxwave_observed_out_of_order_total", "group", s.ns)[0].GetCounter().GetValue(), 0)
	assert.Positive(t, s.series(cluster.Watcher, "fluxwave_observed_polling_seconds_total", "group", s.ns, "kind", "HelmRelease")[0].GetCounter().GetValue())
	assert.Positive(t, s.series(cluster.Watcher, "fluxwave_wave_duration_seconds", "group", s.ns, "wave", "depth-2")[0].GetHistogram().GetSampleCount())
	assert.Regexp(t, `is only observed. .* 1 upgrade ran out of order, and [1-9]\d* s went to polling.`, s.cli(0, "status").stderr.String())
	for _, request := range s.requests("") {
		assert.Equal(t, "events", request.Object.Resource, "%+v", request)
	}
}

func TestOneCommitInAnObservedNamespace(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newObservedStory(t)
	manifests := func(v option) files {
		return files{"apps/all.yaml": s.yaml(s.release("app", wave(1), v)), "data/all.yaml": s.yaml(s.release("db", wave(0), v))}
	}
	git := s.newGit("git", manifests(value("old")))
	data := noWait(git.kustomization("data", "apps"))
	s.apply(noWait(git.kustomization("apps")))
	s.awaitApplied("", "apps")
	s.apply(data)
	s.awaitRevision(1, "app", "db")

	// db's change comes once app's has ended, and only the commit ties the two.
	s.patch(data, `{"spec": {"suspend": true}}`)
	git.deliver(manifests(value("new")))
	s.awaitRevision(2, "app")
	s.patch(data, `{"spec": {"suspend": false}}`)
	s.awaitEvent("app", string(model.TopicOutOfOrder), s.ns+"/db")
}

func TestGoingFromEnabledToObservedIsDisabling(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.block(s.release("app", wave(0)))
	s.observe()
	s.awaitRevision(1, "app")
	assert.Empty(t, s.get("app").Spec.DependsOn)
	assert.Equal(t, map[string]string{hold.KeyWave: "0"}, s.get("app").Annotations)
}
