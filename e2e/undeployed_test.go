//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/fluxwave/fluxwave/internal/cli/rollout"
	"github.com/fluxwave/fluxwave/internal/order/model"
)

func TestASuspendedReleaseIsNotCurrent(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	apply := func(v string) {
		s.apply(s.release("db", value(v)), s.release("app", dependsOn("db"), value(v)), s.release("other", value(v)))
	}
	apply("old")
	s.awaitRevision(1, "db", "app", "other")
	s.patch(s.named("db"), `{"spec": {"suspend": true}}`)
	apply("new")
	s.awaitRevision(2, "app", "other")

	pending := s.ns + "/db is suspended, and a change is pending: new values. These went past it: " + s.ns + "/app."
	out := s.cli(0, "wait").stdout.String()
	assert.Contains(t, out, "2 of 3 releases current, 1 suspended ("+s.ns+"/db).")
	assert.Contains(t, out, pending)
	assert.Contains(t, s.cli(0, "why", "helmrelease/db").stdout.String(), pending)
	assert.Contains(t, s.cli(2, "wait", "--strict").stderr.String(), "flux resume helmrelease db")
	assert.Contains(t, s.cli(2, "wait", "hr/app", "--strict").stderr.String(), "1 of 2 releases current")
	assert.Contains(t, s.cli(0, "wait", "hr/other", "--strict").stdout.String(), "1 of 1 release current")
	asReader := s.asTenant("get", "list", "watch") // Any Kustomization that it could see at work might yet bring the release.
	assert.Contains(t, s.cli(1, "wait", "hr/othre", asReader).stderr.String(), s.ns+"/other")
}

func (s *story) assertAChangedSecretIsNotCurrent() {
	secrets := func(v string) {
		for _, name := range []string{"app", "db"} {
			s.apply(&corev1.Secret{ObjectMeta: s.meta(name), Data: map[string][]byte{"values.yaml": []byte("value: " + v)}})
		}
	}
	secrets("old-hunter2")
	s.apply(s.release("db", valuesFrom("Secret", "db")))
	s.awaitCurrent("db")
	s.apply(s.release("app", dependsOn("db"), valuesFrom("Secret", "app")))
	s.awaitRevision(1, "app")
	s.cli(0, "wait")

	secrets("new-hunter2")
	status := s.cli(0, "status", "-o", "json")
	document, releases := status.document()
	assert.Equal(s, rollout.Progressing, document.Outcome)
	assert.Equal(s, model.ReasonValuesNotAttempted, releases["db"].Cause.Reason)
	assert.NotContains(s, status.stdout.String(), "hunter2")
	assert.Contains(s, s.cli(3, "wait", "--timeout", "3s").stderr.String(), "fluxwave reconcile -n "+s.ns)

	assert.Contains(s, s.cli(0, "reconcile").stdout.String(), "2 of 2 releases current")
	s.awaitRevision(2, "db", "app")
	assert.Less(s, s.deployed("db", 2).Sequence, s.begun("app", 2).Sequence)
	s.assertDeployed("app", "1.0.0", "new-hunter2")
}

func TestASecretThatCannotBeCheckedIsNamed(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.valuesSecret("values", "hunter2"), s.release("db", valuesFrom("Secret", "values")))
	s.awaitRevision(1, "db")
	asReader := s.asTenant("get", "list", "watch")

	assert.Contains(t, s.cli(0, "wait", asReader).stdout.String(), "you may not read Secret "+s.ns+"/values")
}
