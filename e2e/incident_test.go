//go:build e2e

package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

// platform is shaped like Big Bang's: 17 releases with 37 dependsOn entries, and 11 behind istiod.
var platform = map[string]string{
	"kyverno": "", "prometheus-crds": "", "policies": "kyverno", "istio-crds": "policies", "metrics-server": "policies",
	"istiod":         "istio-crds policies",
	"public-gateway": "istiod policies", "passthrough-gateway": "istiod policies", "monitoring": "istiod policies prometheus-crds",
	"loki": "istiod policies monitoring", "tempo": "istiod policies monitoring", "kiali": "istiod policies monitoring",
	"neuvector": "istiod policies monitoring", "reporter": "istiod kyverno monitoring", "bbctl": "monitoring loki",
	"grafana": "istiod policies monitoring loki", "alloy": "istiod policies monitoring loki",
}

// platformReleases returns them in the order of their names. istiod gets three retries and a rollback, and further options.
func (s *story) platformReleases(v string, istiod ...option) (releases []client.Object) {
	for _, name := range slices.Sorted(maps.Keys(platform)) {
		options := []option{value(v)}
		for dep := range strings.FieldsSeq(platform[name]) {
			options = append(options, dependsOn(dep))
		}
		if name == "istiod" {
			options = append(append(options, func(r *helmv2.HelmRelease) {
				r.Spec.Upgrade, r.Spec.Rollback = &helmv2.Upgrade{Remediation: &helmv2.UpgradeRemediation{Retries: 3}}, &helmv2.Rollback{DisableWait: true}
			}), istiod...)
		}
		releases = append(releases, s.release(name, options...))
	}
	return releases
}

func TestAnIncidentIsToldOnceAndWell(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s, start := newStory(t), time.Now()
	s.apply(s.platformReleases("one")...)
	healthy := s.cli(0, "wait").stdout.String()
	assert.Contains(t, healthy, "17 of 17 releases current")
	assert.NotContains(t, healthy, "ready to be let go")
	// A busy machine can make a few waits last long enough for a line of their own.
	assert.LessOrEqual(t, strings.Count(healthy, "\n"), 3*len(platform)+12)

	// No kubelet runs, so its Deployment never gets ready.
	neverReady := func(r *helmv2.HelmRelease) {
		with(values{Workload: true, Value: "two"})(r)
		r.Spec.Timeout = &metav1.Duration{Duration: 4 * time.Second}
	}
	s.apply(s.platformReleases("two", neverReady)...)
	wait := s.cliStart("wait")
	assert.Contains(t, s.cli(2, "wait", "--fail-fast").stderr.String(), "Flux is still trying")
	why := s.cli(0, "why", "hr/grafana").stdout.String()
	assert.Regexp(t, `Failing: +since \S+ \(\d+s ago\); attempt [1-4] of 4 `, why)
	assert.NotContains(t, why, "--reset")

	out := wait.exits(2).stdout.String()
	assert.LessOrEqual(t, strings.Count(out, "\n"), 3*len(platform)+12)
	assert.Equal(t, 2, strings.Count(out, "/istiod failed: "), "once when it fails, and once when Flux gives up")
	why = s.cli(0, "why").stdout.String()
	assert.Regexp(t, `^\S+/istiod: failed for \S+ \(group \S+, step 4\)\n\nCause: +\S+/istiod: upgrade failed and was rolled back\n`+
		`Failing: +since \S+ \(\S+ ago\); Flux has given up after 4 attempts\n`, why)
	assert.Regexp(t, "Waiting: +11 releases\nCure: +Apply a fix, or try again with `flux reconcile helmrelease istiod -n \\S+ --reset`.\n$", why)
	if plane.RealHelmController() {
		assert.Contains(t, why, "Workload: Deployment "+s.ns+"/istiod didn't get ready in time\n", "the rollback has removed it, and Flux's messages name it")
	}
	assert.Contains(t, s.cli(0, "status").stderr.String(), "`fluxwave why istiod -n "+s.ns+"`")
	listed := s.mustRun("", "flux", "get", "helmreleases")
	t.Log(listed)
	assert.Regexp(t, `public-gateway.*dependency '\S+/istiod' is not ready`, listed)
	assert.NotContains(t, listed, hold.Gate)

	warnings := s.warnings()
	assert.Len(t, warnings, 12)
	for name, messages := range warnings {
		t.Log(name, ": ", messages)
		if assert.Len(t, messages, 1, name); name == "istiod" {
			assert.Contains(t, messages[0], "11 releases wait for it")
		} else {
			assert.Regexp(t, "^\\S+ waits for \\S+/istiod: upgrade failed[a-z ]*. See `fluxwave why \\S+ -n \\S+`.$", messages[0])
		}
	}

	incident := time.Since(s.begun("istiod", 2).Seen)
	s.apply(s.platformReleases("one")...)
	s.cli(0, "wait")
	s.await("the install and the revert are timed", func() bool {
		return s.series(cluster.Watcher, "fluxwave_rollout_duration_seconds", "group", s.ns)[0].GetHistogram().GetSampleCount() == 2
	})
	total := time.Since(start)
	assert.Less(t, s.series(cluster.Watcher, "fluxwave_rollout_duration_seconds", "group", s.ns)[0].GetHistogram().GetSampleSum(), (total - incident).Seconds(),
		"the incident is in neither")
}

// warnings returns the watcher's by the name of their object, as often as each was given.
func (s *story) warnings() map[string][]string {
	s.Helper()
	var events corev1.EventList
	require.NoError(s, cluster.Client.List(s.ctx, &events, client.InNamespace(s.ns), client.MatchingFields{"source": "fluxwave-watcher", "type": corev1.EventTypeWarning}))
	warnings := map[string][]string{}
	for _, e := range events.Items {
		warnings[e.InvolvedObject.Name] = append(warnings[e.InvolvedObject.Name], slices.Repeat([]string{e.Message}, int(e.Count))...)
	}
	return warnings
}

func TestAHotfixGoesPastItsFailedDependencyOnce(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	manifests := func(db option, app string) files {
		return files{"apps/all.yaml": s.yaml(s.release("db", db), s.release("app", dependsOn("db"), value(app)))}
	}
	git := s.newGit("git", manifests(value("old"), "old"))
	s.apply(noWait(git.kustomization("apps")))
	s.awaitRevision(1, "db", "app")
	broken := with(values{Broken: true})
	s.awaitApplied(git.deliver(manifests(broken, "hotfix")), "apps")
	s.awaitStalled("db")

	assert.Contains(t, s.cli(2, "skip", "app").stdout.String(), "Nothing was skipped")
	assert.True(t, isHeld(s.get("app")))
	assert.Empty(t, s.events("app", "Skipped"))

	s.cli(0, "skip", "hr/app", "--past-dependencies")
	s.deployed("app", 2)
	s.awaitEvent("app", "Skipped", "and past its own dependsOn")
	s.awaitMessage("app", s.ns+"/db")
	assert.Equal(t, []helmv2.DependencyReference{{Name: "db"}}, s.get("app").Spec.DependsOn)
	assert.NotContains(t, s.get("app").Annotations, hold.KeyPassed)
	s.assertDeployed("app", "1.0.0", "hotfix")

	s.awaitApplied(git.deliver(manifests(broken, "next")), "apps")
	s.awaitRelease("app", "is held again", isStoppedByItsHold)
	s.assertActions("app", 2)
}

func TestAChangeThatIsPassingItsDependenciesIsNoDrift(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t)
	s.apply(s.release("db", with(values{Broken: true})))
	s.awaitStalled("db")
	app := s.release("app", dependsOn("db"), with(values{Workload: true}))
	s.apply(app)
	s.cli(0, "skip", "app", "--past-dependencies")
	s.begun("app", 1)

	before := s.written("app")
	s.apply(s.release("app", dependsOn("db"), with(values{Workload: true})))
	assert.Equal(t, before, s.written("app"))
	assert.Contains(t, s.cli(0, "plan").stdout.String(), "depends on db")

	s.setEnabled(false)
	s.awaitDeployment("app")
	s.reportHealthy("app")
	s.awaitRelease("app", "is given back", func(r *helmv2.HelmRelease) bool { return r.Annotations[hold.KeyPassed] == "" })
	assert.Equal(t, []helmv2.DependencyReference{{Name: "db"}}, s.get("app").Spec.DependsOn)
}
