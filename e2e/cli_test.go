//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fluxwave/fluxwave/internal/cli/rollout"
	"github.com/fluxwave/fluxwave/internal/hold"
	"github.com/fluxwave/fluxwave/internal/order"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

func TestCLIWatchesARolloutToItsTimeline(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	watch := s.cliStart("status", "--watch")
	watch.awaitOutput("Waiting for a rollout")

	s.apply(s.release("db", wave(0)), s.release("schema", wave(0), dependsOn("db")), s.release("app", wave(1)))
	out := watch.exits(0).stdout.String()
	assert.Contains(t, out, s.ns+"/app held: ")
	assert.Contains(t, out, s.ns+"/app current\n")
	assert.Contains(t, out, fmt.Sprintf("Critical path (*): %s/db -> %[1]s/schema -> %[1]s/app\n", s.ns))
	assert.NotContains(t, out, "\x1b")
	assert.True(t, isCurrent(s.get("app")))
}

func TestCLIExplainsAHoldAndSkipsIt(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.block(s.release("api", wave(0)), s.release("app", wave(1)), s.release("web", wave(1), dependsOn("api")))

	document, releases := s.cli(0, "status", "-o", "json").document()
	assert.Equal(t, rollout.Blocked, document.Outcome)
	assert.Equal(t, order.StateFailed, releases["blocker"].State)
	assert.Equal(t, order.StateHeld, releases["app"].State)
	assert.Equal(t, "blocker", releases["app"].Cause.Release.Name)

	why := s.cli(0, "why", "web").stdout.String()
	assert.Contains(t, why, "waits for "+s.ns+"/api by dependsOn (held)\n  which waits for "+s.ns+"/blocker in wave -1 (failed)")
	assert.Contains(t, why, "not a valid key")
	assert.Contains(t, why, "flux reconcile helmrelease blocker -n "+s.ns+" --reset")
	assert.Contains(t, why, "fluxwave skip web -n "+s.ns+" --past-dependencies", "a plain skip won't get it past its own dependsOn")
	assert.Contains(t, s.cli(2, "wait").stderr.String(), s.ns+"/blocker: install failed")

	assert.Contains(t, s.cli(0, "skip", "app").stdout.String(), "Skipped")
	s.awaitRevision(1, "app")
	s.awaitEvent("app", "Skipped", "let this change to "+s.ns+"/app go ahead")
	assert.Contains(t, s.cli(0, "skip", "app").stdout.String(), "nothing to skip")
	assert.Contains(t, s.cli(2, "skip", "web").stdout.String(), "its own dependsOn names "+s.ns+"/api, which is not Ready")
	s.assertActions("api", 0)

	assert.Contains(t, s.cli(1, "why", "apq").stderr.String(), "there is no HelmRelease "+s.ns+"/apq: did you mean ")
}

func TestCLIWaitsForWorkloadsAndReportsOnInterrupt(t *testing.T) {
	t.Parallel()
	needsLocalPlane(t)
	s := newStory(t)
	const secret = "hunter2-canary"
	// A client-side apply keeps a copy of the values in an annotation.
	s.mustRun(string(s.yaml(
		s.release("app", disableWait, with(values{Workload: true, Value: secret})),
		s.release("extra", annotated(hold.KeyOptional, "true"), with(values{Broken: true})),
	)), "kubectl", "apply", "-f", "-")
	s.awaitCurrent("app")
	s.awaitStalled("extra")
	// A busy controller drops its Events, so the story records one.
	require.NoError(t, cluster.Client.Create(s.ctx, &corev1.Event{ObjectMeta: s.meta("seen"), Reason: "SeenByTheStory", InvolvedObject: corev1.ObjectReference{
		APIVersion: sourcev1.GroupVersion.String(), Kind: sourcev1.HelmRepositoryKind, Namespace: s.ns, Name: s.ns,
	}}))

	dir := filepath.Join(t.TempDir(), "report")
	interrupted := s.cliStart("wait", "--report", dir)
	interrupted.awaitOutput("Deployment " + s.ns + "/app is not healthy")
	require.NoError(t, interrupted.cmd.Process.Signal(os.Interrupt))
	interrupted.exits(130)
	for name, want := range map[string]string{
		"summary.txt": "Result: interrupted", "status.json": `"Unhealthy"`, "objects.yaml": "kind: HelmChart", "events.txt": "SeenByTheStory",
	} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Contains(t, string(content), want, name)
		assert.NotContains(t, string(content), secret, name)
	}
	assert.Contains(t, s.cli(3, "wait", "--timeout", "2s").stderr.String(), "timed out")

	waiting := s.cliStart("wait")
	waiting.awaitOutput("is not healthy")
	s.reportHealthy("app")
	assert.Contains(t, waiting.exits(0).stdout.String(), "as it is optional: "+s.ns+"/extra")
}

func TestCLIReconcilesFromTheTop(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	manifests := func(v string) files {
		return files{"apps/releases.yaml": s.yaml(s.release("db", wave(0), chart("probe", "1.x"), value(v)), s.release("app", wave(1), value(v)))}
	}
	git := s.newGit("git", manifests("old"))
	s.apply(git.kustomization("apps"))
	s.cli(0, "wait") // There is no release yet, but the Kustomization will bring some.
	assert.True(t, isCurrent(s.get("app")))

	git.commit(manifests("new"))
	s.push("probe", "1.1.0")
	assert.Equal(t, fmt.Sprintf(`refresh GitRepository %[1]s/git
refresh Kustomization %[1]s/apps
refresh HelmRepository %[1]s/%[1]s
refresh HelmChart %[1]s/%[1]s-app
refresh HelmChart %[1]s/%[1]s-db
wait for the releases in namespace %[1]s (2 so far)
`, s.ns), s.cli(0, "reconcile", "--dry-run").stdout.String())
	s.assertDeployed("app", "1.0.0", "old")

	document, _ := s.cli(0, "reconcile", "-o", "json").document()
	assert.Equal(t, rollout.Current, document.Outcome)
	s.assertDeployed("db", "1.1.0", "new")
	s.assertDeployed("app", "1.0.0", "new")
	s.assertOrder(2, "db", "app")
}

func TestCLIReconcileFailsWithItsSource(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("app"))
	s.awaitCurrent("app")
	s.charts.Close()
	assert.Contains(t, s.cli(2, "reconcile").stderr.String(), "HelmRepository "+s.repositoryKey()+" could not be refreshed")
}

func TestCLIAnswersAUserWhoMayReadOneNamespace(t *testing.T) {
	t.Parallel()
	s, other := newStory(t), newStory(t)
	other.apply(other.release("db", with(values{Broken: true})))
	other.awaitStalled("db")
	s.apply(s.release("app", wave(1), dependsOn(other.ns+"/db")))
	asReader := s.asTenant("get", "list", "watch")
	s.awaitEvent("app", "Blocked", other.ns+"/db")

	status := s.cli(0, "status", "-A", "-o", "json", asReader)
	document, releases := status.document()
	assert.Len(t, releases, 1)
	assert.Equal(t, new(int32(1)), releases["app"].Wave)
	assert.Equal(t, model.ReasonUnseen, releases["app"].Cause.Reason)
	assert.Empty(t, document.Warnings, "a release that is unseen is not missing")
	assert.Contains(t, status.stderr.String(), "You may read only namespace "+s.ns)
	assert.NotContains(t, status.stderr.String(), "seems to be down")

	assert.Contains(t, s.cli(1, "skip", "app", asReader).stderr.String(), "was not skipped")
	assert.Contains(t, other.cli(1, "status", asReader).stderr.String(), "you may not list HelmReleases in namespace "+other.ns)
}

func theCLIWorksWhileTheWatcherIsDown(t *testing.T, withoutWatcher outage) {
	s := newStory(t)
	withoutWatcher(func() {
		s.apply(s.release("app", wave(0)))
		watch := s.cliStart("status", "--watch")
		watch.awaitOutput("the watcher or the webhook seems to be down")
		why := s.cli(0, "why", "app")
		assert.Contains(t, why.stdout.String(), "ready to be let go")
		assert.Contains(t, why.stderr.String(), "seems to be down. Run", "no doubt is left once the watcher's options are read")
		s.cli(0, "skip", "app")
		watch.exits(0)
		s.assertActions("app", 1)
	})
}

func aSkipNeedsTheWebhook(t *testing.T, withoutBoth outage) {
	s := newStory(t)
	s.block(s.release("app", wave(0)))
	withoutBoth(func() {
		assert.Contains(t, s.cli(1, "skip", "app").stderr.String(), "only fluxwave's webhook can let it go")
	})
	s.cli(0, "skip", "app")
	s.awaitRevision(1, "app")
}
