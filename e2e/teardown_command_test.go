//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fluxwave/fluxwave/e2e/plane"
	"github.com/fluxwave/fluxwave/internal/hold"
)

// assertTornDown checks by Helm's records that each release's uninstall began after that of the one before it had ended.
func (s *story) assertTornDown(names ...string) {
	s.Helper()
	status := func(name, status string) int64 {
		return s.record(name, status, func(r plane.Record) bool { return r.Status == status }).Sequence
	}
	for i := range names[1:] {
		assert.Less(s, status(names[i], "purged"), status(names[i+1], "uninstalling"), "%s goes before %s", names[i], names[i+1])
	}
}

func TestTeardownCommandTakesASharedGroupDown(t *testing.T) {
	t.Parallel()
	const group = "teardown-command"
	s := newStory(t, hold.KeyGroup, group, hold.KeyTeardown, "ordered")
	other := newStory(t, hold.KeyGroup, group, hold.KeyTeardown, "ordered")
	db := other.ns + "/db"
	other.apply(other.release("db", wave(0)))
	s.apply(s.release("app", wave(1)), s.release("job", dependsOn("app")), s.release("apart", annotated(hold.KeyGroup, "apart"), dependsOn(db)))
	s.awaitCurrent(db, "app", "job", "apart")

	order, warnings := s.cliCommand("teardown", group, "--dry-run").run(0)
	assert.Regexp(t, `^Group @`+group+` .*\n.*\n +1 +- +\S+/job\n +2 +1 +\S+/app\n +3 +0 +\S+/db\n$`, order)
	assert.Contains(t, warnings, s.ns+"/apart, in group "+s.ns+"/apart, depends on "+db)
	_, refusal := s.cliCommand("teardown", "@"+group).reading("yes\n").run(1)
	assert.Contains(t, refusal, "pass --yes")
	_, refusal = s.cliCommand("teardown", s.ns, "--yes").run(1)
	assert.Contains(t, refusal, "a part of @"+group)
	assert.Nil(t, s.get("job").DeletionTimestamp)

	progress, _ := s.cliCommand("teardown", "@"+group, "--yes").run(0)
	assert.Contains(t, progress, "Step 3 of 3: deleting "+db+"\n  "+db+" is gone")
	s.assertTornDown("job", "app", db)
	assert.Nil(t, s.get("apart").DeletionTimestamp)

	again, _ := s.cliCommand("teardown", "@"+group, "--yes").run(0)
	assert.Contains(t, again, "has no releases")
}

// Nothing but the command keeps the order here: the namespace doesn't ask the webhook to.
func TestTeardownCommandCanBeInterruptedAndRunAgain(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.apply(s.release("db", wave(0)), s.release("app", wave(1)))
	s.awaitCurrent("db", "app")
	obstacle := &corev1.ConfigMap{ObjectMeta: s.meta("app")}
	s.patch(obstacle, `{"metadata": {"finalizers": ["example.com/slow"]}}`)

	first := s.cliCommand("teardown", s.ns, "--yes").start()
	s.await("it says what the uninstall waits for", func() bool {
		return strings.Contains(first.stdout.String(), "waits for ConfigMap "+s.ns+"/app (finalizer example.com/slow)")
	})
	require.NoError(t, first.cmd.Process.Signal(os.Interrupt))
	assert.Contains(t, first.exits(130).stderr.String(), "in step 1 of 2")

	out, message := s.cliCommand("teardown", s.ns, "--yes", "--timeout=500ms").run(1)
	assert.Contains(t, out, "already being uninstalled")
	assert.Contains(t, message, "timed out after 500ms in step 1 of 2")
	assert.Nil(t, s.get("db").DeletionTimestamp)

	last := s.cliCommand("teardown", s.ns, "--yes", s.asTenant("get", "list", "watch", "delete")).start()
	s.await("it has begun", func() bool { return strings.Contains(last.stdout.String(), "Step 1 of 2") })
	s.patch(obstacle, `{"metadata": {"finalizers": null}}`)
	last.exits(0)
	s.assertTornDown("app", "db")
}
