//go:build e2e

package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

// valuesSecret is a Secret for `valuesFrom`.
func (s *story) valuesSecret(name, value string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: s.meta(name), Data: map[string][]byte{"values.yaml": []byte("value: " + value)}}
}

// secretsSeen counts the writes to Secrets that the webhook has been shown, in any namespace.
func (s *story) secretsSeen() (count float64) {
	for _, series := range s.series(cluster.Webhook, "fluxwave_admissions_total", "kind", "Secret") {
		count += series.GetCounter().GetValue()
	}
	return count
}

// showsSecrets reports whether the webhook is called for a write to a Secret in the story's namespace.
func (s *story) showsSecrets() bool {
	before := s.secretsSeen()
	_, err := cluster.Apply(s.ctx, s.valuesSecret("probe", ""), client.DryRunAll)
	require.NoError(s, err)
	return s.secretsSeen() > before
}

// turnSecretsOff sets `webhook.secrets=false`, and any more values, until the story ends, which must run alone.
func (s *story) turnSecretsOff(more ...string) {
	s.Helper()
	needsLocalPlane(s.T)
	require.NoError(s, cluster.ApplyChart(s.ctx, append(more, "webhook.secrets=false")...))
	s.Cleanup(func() {
		s.ctx = context.Background() // The story's own has ended.
		require.NoError(s, cluster.ApplyChart(s.ctx))
		s.await("the rule is back", s.showsSecrets)
	})
	s.await("the rule is gone", func() bool { return !s.showsSecrets() })
}

func TestOneCommitChangesAChartAndItsValuesInASecret(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	commit := func(version, password string) files {
		return files{"apps/all.yaml": s.yaml(
			s.valuesSecret("db-values", password), s.release("db", wave(0), chart("probe", version), valuesFrom("Secret", "db-values")),
			s.valuesSecret("app-values", password), s.release("app", wave(1), chart("probe", version), valuesFrom("Secret", "app-values")))}
	}
	git := s.newGitWithNamespace("git", commit("1.0.0", "hunter1"))
	s.apply(noWait(git.kustomization("apps")))
	s.awaitRevision(1, "db", "app")

	s.push("probe", "1.1.0")
	git.deliver(commit("1.1.0", "hunter2"))
	s.assertOrder(2, "db", "app")
	s.assertDeployed("db", "1.1.0", "hunter2")
	s.assertDeployed("app", "1.1.0", "hunter2")
	s.assertNoWarning()
}

func TestASecretThatIsRotatedByHandIsDeployedInOrder(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.valuesSecret("values", "hunter1"), s.release("db", wave(0), valuesFrom("Secret", "values")), s.release("app", wave(1), valuesFrom("Secret", "values")))
	s.awaitRevision(1, "db", "app")

	s.apply(s.valuesSecret("values", "hunter2"))
	s.assertOrder(2, "db", "app")
	s.assertDeployed("app", "1.0.0", "hunter2")
	s.assertNoWarning()
}

// stallSecret returns once db waits for a write to its Secret, and has outlasted another release's hold.
func (s *story) stallSecret(write func()) (resume func()) {
	resume = s.stallUpdate("secrets", "values", func() error {
		return cluster.Client.Update(s.ctx, s.valuesSecret("values", "dry"), client.DryRunAll)
	}, write)
	s.awaitRelease("db", "is held", isStoppedByItsHold)
	newStory(s.T).letTheWatcherDecide("probe")
	assert.True(s, isHeld(s.get("db")))
	return resume
}

func TestASecretFromGitIsWaitedForInAnotherWebhook(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	commit := func(v string) files {
		return files{
			"secrets/values.yaml": s.yaml(s.valuesSecret("values", v)),
			"apps/all.yaml":       s.yaml(s.release("db", wave(0), valuesFrom("Secret", "values")), s.release("app", wave(1), value(v))),
		}
	}
	git := s.newGitWithNamespace("git", commit("hunter1"))
	s.apply(noWait(git.kustomization("secrets")), noWait(git.kustomization("apps")))
	s.awaitRevision(1, "db", "app")

	resume := s.stallSecret(func() { git.deliver(commit("hunter2")) })
	assert.Regexp(t, `^Secret/values=\d+@`+s.ns+`/secrets$`, s.get("db").Annotations[hold.KeyAwaitsValues])
	resume()
	s.assertOrder(2, "db", "app")
	s.assertDeployed("db", "1.0.0", "hunter2")
	s.assertNoWarning()
}

// Nothing shows the end of this write, so it gets all of the other webhook's 30 s.
func TestASecretByHandIsWaitedForInAnotherWebhook(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.valuesSecret("values", "hunter1"), s.release("db", wave(0), valuesFrom("Secret", "values")), s.release("app", wave(1)))
	s.awaitRevision(1, "db", "app")

	var writing errgroup.Group
	resume := s.stallSecret(func() {
		writing.Go(func() error { return cluster.Client.Update(s.ctx, s.valuesSecret("values", "hunter2")) })
	})
	s.apply(s.release("app", wave(1), value("new")))
	s.awaitEvent("db", "Waiting", "Secret "+s.ns+"/values has yet to be stored")
	resume()
	require.NoError(t, writing.Wait())
	s.assertOrder(2, "db", "app")
	s.assertDeployed("db", "1.0.0", "hunter2")
	s.assertNoWarning()
}

func whatFluxwaveLearnsOfSecrets(t *testing.T) {
	needsLocalPlane(t)
	s, plain := newStory(t), newPlainStory(t)
	for _, account := range []string{"fluxwave-webhook", "fluxwave-watcher"} {
		rights := s.mustRun("", "kubectl", "auth", "can-i", "--list", "--as=system:serviceaccount:"+plane.Namespace+":"+account)
		assert.Contains(t, rights, "helmreleases")
		assert.NotContains(t, rights, "secrets")
	}
	assert.True(t, s.showsSecrets())
	assert.False(t, plain.showsSecrets(), "its namespace isn't enabled")

	s.apply(s.valuesSecret("values", "hunter1"))
	before := s.secretsSeen()
	s.apply(s.release("db", valuesFrom("Secret", "values")))
	s.awaitRevision(1, "db")
	assert.InDelta(t, before, s.secretsSeen(), 0, "Helm's storage was shown")
	assert.Empty(t, s.requests("secrets"))
}

func aSecretThatWasNeverHeldIsReported(t *testing.T) {
	s := newStory(t)
	values := valuesFrom("Secret", "values")
	s.apply(s.valuesSecret("values", "hunter1"), s.release("db", wave(0), values), s.release("app", wave(1), values),
		s.release("alone", values), s.release("checksum", wave(1), values, annotated(hold.KeyHold, "sha256-1")))
	s.awaitRevision(1, "db", "app", "alone", "checksum")

	fed := s.ns + "/app, " + s.ns + "/db"
	assert.Contains(t, s.cli(0, "plan").stderr.String(), fed+". "+model.SecretsCure)
	check := s.cliStart("check")
	_ = awaitExit(check.cmd) // The local control plane has no Deployments, which fails other checks.
	assert.Contains(t, check.stdout.String(), "reaches these in no order: "+fed+"\n")

	s.apply(s.valuesSecret("values", "hunter2"))
	s.reconcile("db")
	s.reconcile("app")
	assert.NotContains(t, s.awaitEvent("app", "OrderNotGuaranteed", "webhook.secrets"), "hunter")
	assert.Empty(t, s.events("db", "OrderNotGuaranteed"), "it has no predecessor")
}
