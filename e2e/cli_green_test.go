//go:build e2e

package e2e

import (
	"os/exec"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxwave/fluxwave/internal/hold"
)

func TestWaitCoversPlainManifestsFromAnotherNamespace(t *testing.T) {
	t.Parallel()
	s, fluxSystem := newStory(t), newPlainStory(t)
	content := s.plainFolders("one", "config")
	content["app/release.yaml"] = s.yaml(s.release("app"))
	git := fluxSystem.newGit("git", content)
	fluxSystem.apply(git.kustomization("app"), noWait(git.kustomization("config")))
	fluxSystem.awaitApplied("", "app", "config")
	assert.Contains(t, s.cli(0, "wait").stdout.String(), "1 of 1 release current, and 2 of 2 Kustomizations")

	broken := git.deliver(files{"config/values.yaml": unbuildable})
	assert.Contains(t, s.cli(2, "wait", "--revision", broken).stderr.String(), "Kustomization "+fluxSystem.ns+"/config can't apply")
	s.cli(0, "wait", "--revision", git.deliver(s.plainFolders("two", "config")))

	// Every Kustomization stays Ready at the artifact that the source still has.
	fluxSystem.patch(&sourcev1.GitRepository{ObjectMeta: fluxSystem.meta("git")}, `{"spec": {"ref": {"branch": "misspelt"}}}`)
	assert.Contains(t, s.cli(2, "wait", "--fail-fast").stderr.String(), "GitRepository "+fluxSystem.ns+"/git has failed")
}

func TestWaitTakesALaterCommitThatContainsItsOwn(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	git := s.newGit("git", s.plainFolders("one", "config"))
	s.apply(noWait(git.kustomization("config")))
	ours, checkout := git.commit(s.plainFolders("ours", "config")), t.TempDir()
	out, err := exec.CommandContext(s.ctx, "git", "clone", "--depth=1", git.server.Repository(), checkout).CombinedOutput()
	require.NoError(t, err, string(out))
	s.awaitApplied(git.deliver(s.plainFolders("a bot's", "config")), "config")

	s.cliCommand("wait", "-n", s.ns, "--revision", ours).in(checkout).start().exits(0)
	s.cliCommand("wait", "-n", s.ns, "--revision", ours).in(t.TempDir()).start().awaitOutput("Can't tell whether GitRepository " + s.ns + "/git has gone past")
}

func TestAFailureShowsWhileItsRevertIsHeld(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	manifest := func(o option) files { return files{"apps/db.yaml": s.yaml(s.release("db", o))} }
	git := s.newGit("git", manifest(value("good")))
	s.apply(noWait(git.kustomization("apps")))
	s.awaitRevision(1, "db")
	git.deliver(manifest(with(values{Broken: true})))
	s.awaitStalled("db")
	s.cli(0, "freeze")
	git.deliver(manifest(value("good")))
	s.awaitRelease("db", "has met the gate", isStoppedByItsHold)
	hidden := func() int { return len(s.series(cluster.Watcher, "fluxwave_held_failed", "release", s.ns+"/db")) }

	s.await("the metric shows the failure", func() bool { return hidden() == 1 })
	assert.Regexp(t, `/db +held .*frozen.*The held change may fix its last attempt: upgrade failed: .*not a valid key`, s.cli(0, "status").stdout.String())
	assert.Regexp(t, `Failed: +\S+/db: upgrade failed: .*not a valid key.*\n +The change that is held may be its fix`, s.cli(0, "why").stdout.String())

	s.control(hold.KeyFreeze, "")
	s.cli(0, "wait")
	s.await("the metric is gone", func() bool { return hidden() == 0 })
}
